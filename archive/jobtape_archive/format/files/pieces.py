"""Reads a file that is stored as one object and the pieces that follow it."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import NamedTuple

from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.paths import mirror_key, piece_key
from jobtape_archive.store.client import Store


class Span(NamedTuple):
    """An object, and the bytes of the file that it holds."""

    key: str
    start: int
    end: int


def spans_of(pod: str, entry: FileEntry, *, unsettled: bool) -> tuple[Span, ...]:
    """Return the objects of a mirrored file, in order."""
    keys = [mirror_key(pod, entry.path, unsettled=unsettled)]
    keys += [piece_key(pod, entry.path, start, unsettled=unsettled) for start in entry.pieces]
    return tuple(map(Span, keys, (0, *entry.pieces), (*entry.pieces, entry.joined.size)))


async def read_spans(
    store: Store, spans: tuple[Span, ...], start: int = 0
) -> AsyncGenerator[bytes, None]:
    """Yield the file's bytes from `start` on. Raises MissingObjectError."""
    for span in spans:
        if span.end <= start and span.start < start:
            continue
        offset, size = max(start - span.start, 0), span.end - span.start
        async with aclosing(store.chunks(span.key, offset, size)) as chunks:
            async for chunk in chunks:
                # A later merge or join may have made the object longer. Its start is unchanged.
                yield chunk[: size - offset]
                offset = min(offset + len(chunk), size)
