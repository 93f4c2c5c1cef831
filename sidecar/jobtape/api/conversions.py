"""Converts between the readers' own types and the public ones."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any, TypeVar

import msgspec

from jobtape.results import Change, Event, Pod, StackGroup, Stats, Usage, Verdict

Result = TypeVar("Result", Pod, Event, Verdict, Usage, StackGroup, Change, Stats)


def as_result(kind: type[Result], values: Mapping[str, Any]) -> Result:
    return kind(**{field.name: values[field.name] for field in fields(kind)})


def as_dict(result: msgspec.Struct) -> dict[str, Any]:
    """Return its fields, with those that are structs as dicts."""
    plain: dict[str, Any] = msgspec.to_builtins(result, builtin_types=[datetime])
    return plain


def as_list(names: str | Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or ()
