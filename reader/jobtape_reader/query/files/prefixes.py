"""Tells which earlier copies of a file are only a prefix of its newest copy."""

import hashlib
from contextlib import aclosing

from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import MissingObjectError
from jobtape_reader.query.files.stored import StoredFile

_PROBE_BYTES = 4096
_PROBE_ABOVE_BYTES = 2**20


async def are_prefixes(store: Store, earlier: list[StoredFile], newest: StoredFile) -> list[bool]:
    """Tell for each earlier copy whether it is a prefix of the newest.

    The newest copy is read once, and only as far as necessary.
    """
    try:
        checksums = [await _checksum_if_possible(store, file, newest) for file in earlier]
        sizes = {file.entry.size for file, sha in zip(earlier, checksums, strict=True) if sha}
        starts = await _prefix_checksums(store, newest, sizes)
    except MissingObjectError:  # the download reports the missing object
        checksums, starts = [""] * len(earlier), {}
    return [
        _is_same(file, newest) or starts.get(file.entry.size) == sha256
        for file, sha256 in zip(earlier, checksums, strict=True)
    ]


def _is_same(file: StoredFile, newest: StoredFile) -> bool:
    one, other = file.entry, newest.entry
    return one.link == other.link and one.sha256 == other.sha256 and bool(one.link or one.sha256)


async def _checksum_if_possible(store: Store, file: StoredFile, newest: StoredFile) -> str:
    """Return an earlier copy's checksum, or "" if there is no need to read the newest copy."""
    size = file.entry.size
    if not (file.has_bytes and newest.has_bytes) or size > newest.entry.size:
        return ""
    if size == newest.entry.size and file.entry.sha256 and newest.entry.sha256:
        return ""
    if size > _PROBE_ABOVE_BYTES:  # a rewritten file usually differs in its first bytes
        starts = [await store.get(each.key, 0, _PROBE_BYTES) for each in (file, newest)]
        if any(one != other for one, other in zip(*starts, strict=False)):
            return ""
    return file.entry.sha256 or (await _prefix_checksums(store, file, {size})).get(size, "")


async def _prefix_checksums(store: Store, file: StoredFile, sizes: set[int]) -> dict[int, str]:
    """Return the SHA-256 of the file's first N bytes, for each N in `sizes`."""
    digest, offset = hashlib.sha256(), 0
    found, waiting = {0: digest.hexdigest()}, sorted(sizes - {0})
    if not waiting:
        return found
    async with aclosing(file.chunks(store)) as chunks:
        async for chunk in chunks:
            rest = memoryview(chunk)
            while waiting and (wanted := waiting[0] - offset) <= len(rest):
                digest.update(rest[:wanted])
                rest, offset = rest[wanted:], waiting.pop(0)
                found[offset] = digest.hexdigest()
            if not waiting:
                break
            digest.update(rest)
            offset += len(rest)
    return found
