"""Documents that are stored as one zstd frame of JSON."""

import threading

import zstandard

from jobtape_archive.format.documents import D, decode, encode
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

SUFFIX = ".json.zst"

_LARGEST = 64 * 2**20


class _ThreadState(threading.local):
    def __init__(self) -> None:
        # Making one costs as much as using it on a small object, and threads cannot share one.
        self.decompressor = zstandard.ZstdDecompressor()


_of_this_thread = _ThreadState()


def decompress_frame(frame: bytes, largest: int = 0) -> bytes:
    """Decompress one zstd frame. `largest` limits a frame that does not state its own size."""
    return _of_this_thread.decompressor.decompress(frame, largest)


def compress(document: Document) -> bytes:
    return zstandard.ZstdCompressor(write_checksum=True).compress(encode(document) + b"\n")


def is_readable(data: bytes) -> bool:
    """Tell whether a compressed document is small enough for a reader to take."""
    return zstandard.frame_content_size(data) <= _LARGEST


def decompress(key: str, data: bytes, kind: type[D]) -> D:
    """Decompress and decode a document. Raises DamagedObjectError or NewerFormatError."""
    try:
        if not is_readable(data):
            raise DamagedObjectError(key, f"it would decompress to more than {_LARGEST >> 20} MiB")
        text = decompress_frame(data, _LARGEST)
    except zstandard.ZstdError as error:
        raise DamagedObjectError(key, str(error)) from error
    return decode(key, text, kind)


async def load_compressed(store: Store, key: str, kind: type[D]) -> D | DamagedObjectError:
    """Read a document that must exist. Damage is returned, not raised, so a caller can go on."""
    try:
        return decompress(key, await store.get(key), kind)
    except MissingObjectError as error:
        return DamagedObjectError(key, str(error))
    except DamagedObjectError as error:
        return error
