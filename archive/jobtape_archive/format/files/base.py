"""Writes and reads a manifest's base: its full list of entries, which may not fit in memory.

The base is one JSON object. Its first line has every field except the entries, and each further
line has a few entries.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from itertools import count

import msgspec

from jobtape_archive.format.documents import decode, encode
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.table import Snapshot
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_archive.store.streams import put_chunks

_OPENING, _CLOSING = b'"files":[\n', b"]}"


class _Base(Document, kw_only=True):
    deleted: list[str] = []
    files: list[FileEntry]


async def write_base(store: Store, key: str, files: Snapshot, deleted: list[str]) -> int:
    """Store a base, and return its size."""

    def lines() -> Iterator[bytes]:
        yield encode(_Base(deleted=deleted, files=[])).removesuffix(_CLOSING)
        for index, text in enumerate(files.texts()):
            yield (b",\n" if index else b"\n") + text
        yield b"\n" + _CLOSING

    async def chunks() -> AsyncIterator[bytes]:
        for line in lines():
            yield line

    size = await asyncio.to_thread(lambda: sum(map(len, lines())))
    await put_chunks(store, key, size, chunks())
    return size


async def read_base(store: Store, key: str, add: Callable[[FileEntry], None]) -> list[str]:
    """Call `add` with each entry, and return the deleted paths. Raises MissingObjectError."""
    lines = _lines(store, key)
    first = await anext(lines, b"")
    # An earlier release or another tool wrote it, without the line breaks.
    if not first.endswith(_OPENING):
        base = decode(key, b"".join([first, *[line async for line in lines]]), _Base)
        for entry in base.files:
            add(entry)
        return base.deleted
    deleted = decode(key, first + _CLOSING, _Base).deleted
    async for line in lines:
        if (text := line.strip()) == _CLOSING:
            return deleted
        try:
            entries = msgspec.json.decode(b"[%b]" % text.rstrip(b","), type=list[FileEntry])
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            raise DamagedObjectError(key, str(error)) from error
        for entry in entries:
            add(entry)
        await asyncio.sleep(0)  # let the log readers run, since a large base takes seconds
    raise DamagedObjectError(key, "it is truncated")


async def _lines(store: Store, key: str) -> AsyncIterator[bytes]:
    step, rest = store.limits.chunk_size, b""
    for offset in count(0, step):
        chunk = await store.get(key, offset, offset + step)
        start = 0
        while end := chunk.find(b"\n", start) + 1:
            yield rest + chunk[start:end]
            start, rest = end, b""
        rest += chunk[start:]
        if len(chunk) < step:
            break
    if rest:
        yield rest
