"""Encodes and decodes the store's JSON objects, and checks their format version and values."""

from datetime import UTC, datetime
from typing import TypeVar

import msgspec
from msgspec.structs import astuple

from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, NewerFormatError

D = TypeVar("D", bound=Document)

# The limits are far wider than what a recorder writes. They keep a damaged value from overflowing a
# reader's arithmetic.
_YEARS = range(1000, 9000)
_ANY_NUMBER = (-(2**63), 2**63 - 1)
_LIMITS = {
    **dict.fromkeys(("interval", "flush_interval", "seconds", "limit", "longest_pause"), (0, 1e10)),
    **dict.fromkeys(("instance", "restarts", "batch_count"), (0, 1e6)),
    "gpus": (0, 2**40),
}
_TIMESTAMP_FIELDS = ("since", "until")
_NEED_NO_CHECK = frozenset((type(None), bool, str))
# These lists are too long to check item by item. They hold no datetime, or msgspec checks them
# through their types.
_LONG_LISTS = ("files", "unsettled", "runs", "segments")


def encode(document: Document) -> bytes:
    return msgspec.json.encode(document)


def decode(key: str, data: bytes, kind: type[D]) -> D:
    """Return the document in an object's bytes. Raises DamagedObjectError or NewerFormatError."""
    try:
        version = msgspec.json.decode(data, type=Document).format
        if version > kind.newest_format:
            raise NewerFormatError(key, version)
        document = msgspec.json.decode(data, type=kind)
        _check_value("", document)
    except (msgspec.DecodeError, ValueError) as error:
        raise DamagedObjectError(key, str(error)) from error
    except RecursionError:
        raise DamagedObjectError(key, "it is nested too deeply") from None
    return document


async def load(store: Store, key: str, kind: type[D]) -> D:
    """Read and decode a document. Raises MissingObjectError if there is none."""
    return decode(key, await store.get(key), kind)


def _check_value(field: str, value: object) -> None:
    """Raise ValueError for a time or a number, at any depth, that readers cannot compute with."""
    if isinstance(value, str):
        if field in _TIMESTAMP_FIELDS and value and datetime.fromisoformat(value).tzinfo != UTC:
            raise ValueError(f"`{field}` is not in UTC")
    elif isinstance(value, (int, float)):
        least, most = _LIMITS.get(field, _ANY_NUMBER)
        if not least <= value <= most:
            raise ValueError(f"`{field}` is out of range")
    elif isinstance(value, datetime):
        if not value.tzinfo or value.year not in _YEARS:
            raise ValueError(
                f"`{field}` {'is out of range' if value.tzinfo else 'has no time zone'}"
            )
    elif isinstance(value, msgspec.Struct):
        for name, item in zip(value.__struct_fields__, astuple(value), strict=True):
            # Skipping these saves time on a week's samples, or on a run with many pods.
            if type(item) not in _NEED_NO_CHECK or name in _TIMESTAMP_FIELDS:
                _check_value(name, item)
    elif isinstance(value, (list, tuple)) and field not in _LONG_LISTS:
        for item in value:
            _check_value(field, item)
