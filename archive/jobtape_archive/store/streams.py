"""Writes an object from a stream of chunks, and holds only one part of it at a time."""

from collections.abc import AsyncIterator
from io import BytesIO

from jobtape_archive.store.client import Store


async def put_chunks(store: Store, key: str, size: int, chunks: AsyncIterator[bytes]) -> None:
    """Store chunks that make `size` bytes. If their iterator raises, nothing is published."""
    if size <= store.limits.part_size:
        whole = BytesIO()
        async for chunk in chunks:
            whole.write(chunk)
        await store.put(key, whole.getvalue())
        return
    async with store.upload(key, size) as upload:
        index, part = 0, BytesIO()
        async for chunk in chunks:
            rest = memoryview(chunk)
            while len(rest) > (room := upload.part_size - part.tell()):
                part.write(rest[:room])
                await upload.add(index, part.getvalue())
                index, part, rest = index + 1, BytesIO(), rest[room:]
            part.write(rest)
        await upload.commit(index, part.getvalue())
