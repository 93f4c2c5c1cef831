"""Loads botocore's descriptions of AWS without the parts that a client never uses.

botocore would keep the manual of every S3 operation, and the endpoints of some 400 other services.
Every sidecar would pay for them in memory and in start-up time.
"""

import gzip
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from botocore.loaders import JSONFileLoader


class ModelFiles(JSONFileLoader):  # type: ignore[misc]
    """A file loader for botocore's `data_loader` component."""

    def load_file(self, file_path: str) -> Any:
        plain, zipped = Path(f"{file_path}.json"), Path(f"{file_path}.json.gz")
        if not self.exists(file_path):
            return None
        text = plain.read_bytes() if plain.is_file() else gzip.decompress(zipped.read_bytes())
        if plain.name == "endpoints.json":
            return _endpoints(text)
        return json.loads(text, object_hook=_without_documentation)


class _DecodedOnUse(Mapping[str, Any]):
    """A JSON object whose values stay text until somebody asks for one."""

    def __init__(self, text: msgspec.Raw) -> None:
        self._values = msgspec.json.decode(text, type=dict[str, msgspec.Raw])

    def __getitem__(self, name: str) -> Any:
        return msgspec.json.decode(self._values[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class _Endpoints(msgspec.Struct):
    version: int
    partitions: list[dict[str, msgspec.Raw]]


def _endpoints(text: bytes) -> dict[str, Any]:
    endpoints = msgspec.json.decode(text, type=_Endpoints)
    partitions = [
        {
            name: _DecodedOnUse(value) if name == "services" else msgspec.json.decode(value)
            for name, value in partition.items()
        }
        for partition in endpoints.partitions
    ]
    return {"version": endpoints.version, "partitions": partitions}


def _without_documentation(fields: dict[str, Any]) -> dict[str, Any]:
    if isinstance(fields.get("documentation"), str):
        fields["documentation"] = ""
    return fields
