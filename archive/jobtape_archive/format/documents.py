"""Typed JSON objects in the store, and the check of their format version."""

from typing import TypeVar

import msgspec

from jobtape_archive.model.document import FORMAT, Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, NewerFormatError

D = TypeVar("D", bound=Document)


def encode(document: Document) -> bytes:
    return msgspec.json.encode(document)


def decode(key: str, data: bytes, kind: type[D]) -> D:
    try:
        version = msgspec.json.decode(data, type=Document).format
        if version > FORMAT:
            raise NewerFormatError(key, version)
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise DamagedObjectError(key, str(error)) from error


async def load(store: Store, key: str, kind: type[D]) -> D:
    return decode(key, await store.get(key), kind)
