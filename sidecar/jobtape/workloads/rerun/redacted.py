"""Finds the values that the record has redacted in a manifest, and puts replacements in."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any, NamedTuple

from jobtape.injection.fields import Path, spell
from jobtape_archive.common.names import nearest
from jobtape_archive.errors import UsageError
from jobtape_archive.model.credentials import REDACTED
from jobtape_archive.model.fields import Json

_NAME_BEFORE = re.compile(
    r"""(?:^|[\s"'{,;&?])(-[\w.-]+|[\w.-]*[_A-Z][\w.-]*)["']?(?:=|: *| +)["']?\Z"""
)
_EXPANDED_FIELDS = {"env", "args", "command"}
_CONTEXT = 30


class Redacted(NamedTuple):
    """One redacted value."""

    label: str  # its variable or flag, or else its path
    path: Path
    before: str  # in its string, back to the start or to another redacted value
    after: str
    number: int = 0  # among those with one label, from 1; 0 if it is the only one

    @property
    def name(self) -> str:
        return f"{self.label}#{self.number}" if self.number else self.label

    @property
    def context(self) -> str:
        return f"{self.before[-_CONTEXT:]}{REDACTED}{self.after[:_CONTEXT]}"

    @property
    def may_have_taken_syntax(self) -> bool:
        """Whether redaction may have removed shell syntax too, as the `;echo` of `KEY=x;echo`."""
        is_argument = bool({"args", "command"} & set(self.path))
        return is_argument and bool(re.match(r"[ \t]+[^\s;&|\\-]", self.after))

    def __str__(self) -> str:
        context = f", in {self.context}" if self.before or self.after else ""
        return f"{self.name}{context}{f', at {spell(self.path)}' if self.number else ''}"


def redacted_in(manifest: Json) -> list[Redacted]:
    """Return each redacted value, in manifest order. The record cannot tell which were equal."""
    found = [each for path, parent in _places(manifest, ()) for each in _parts(path, parent)]
    totals, seen = Counter(each.label for each in found), Counter[str]()
    for index, each in enumerate(found):
        seen[each.label] += 1
        found[index] = each._replace(number=seen[each.label] if totals[each.label] > 1 else 0)
    return found


def replace_redacted(manifest: Json, values: Mapping[str, str]) -> list[Redacted]:
    """Replace redacted values in place, and return those that are still redacted.

    A name without #N applies to every value of that name. Raises UsageError for an unknown name.
    """
    found, left = redacted_in(manifest), []
    names = {name for each in found for name in (each.label, each.name)}
    for name in values.keys() - names:
        advice = f"Did you mean {nearest(name, names)}?" if names else "Leave it out."
        raise UsageError(f"--set {name}: no redacted value has that name. {advice}")
    remaining = iter(found)
    for path, parent in list(_places(manifest, ())):
        text = parent[path[-1]]
        filled, *rest = text.split(REDACTED)
        for after, each in zip(rest, remaining, strict=False):
            if (value := values.get(each.name, values.get(each.label))) is None:
                left.append(each)
            filled += (REDACTED if value is None else _escaped_for(value, each, text)) + after
        parent[path[-1]] = filled
    return left


def _places(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    """Yield the path of each string with a redaction in it, and the dict or list that holds it."""
    keys: Any = value if isinstance(value, dict) else range(len(value))
    for key in keys:
        if isinstance(value[key], dict | list):
            yield from _places(value[key], (*path, key))
        elif isinstance(value[key], str) and REDACTED in value[key]:
            yield (*path, key), value


def _parts(path: Path, parent: Any) -> Iterator[Redacted]:
    key = path[-1]
    pieces = parent[key].split(REDACTED)
    variable = parent.get("name") if key == "value" else None
    previous = str(parent[key - 1]) if isinstance(key, int) and key else ""
    flag = previous if previous.startswith("-") and pieces == ["", ""] else None
    for before, after in pairwise(pieces):
        named = _NAME_BEFORE.search(before[-200:])
        label = variable or flag or (named and named[1]) or spell(path)
        yield Redacted(str(label), path, before, after)


def _escaped_for(value: str, place: Redacted, text: str) -> str:
    """Return the value as it must stand in this string."""
    if place.before and value.startswith(place.before) and value.endswith(place.after):
        value = value.removeprefix(place.before).removesuffix(place.after)
    elif "://" in value and re.search(r"://\S*\Z", place.before):
        raise UsageError(f"--set {place.name}: give only the redacted part of {place.context}.")
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(text), dict | list):
            value = json.dumps(value)[1:-1]
    # The kubelet expands $(NAME) there, and reads $$ as $.
    return re.sub(r"\$(?=[$(])", "$$", value) if _EXPANDED_FIELDS & set(place.path) else value
