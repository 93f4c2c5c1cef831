"""Finds the values that the record has redacted in a manifest, and puts replacements in."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from jobtape.injection.fields import Path, spell
from jobtape_archive.common.names import nearest
from jobtape_archive.errors import UsageError
from jobtape_archive.model.credentials import REDACTED
from jobtape_archive.model.fields import Json

_NAME_BEFORE = re.compile(r"""(?:^|[\s"'{,;&?])(-{0,2}[A-Za-z_][\w.-]*)["']?(?:=|: *| +)["']?\Z""")
_EXPANDED_FIELDS = {"env", "args", "command"}
_CONTEXT = 30


class Redacted(NamedTuple):
    """One redacted value. Those with one name, as in several replicas, are one value."""

    name: str  # of its variable or flag, or else its path
    path: Path
    context: str  # the text around it, if it is only a part of a string


def redacted_in(manifest: Json) -> list[Redacted]:
    """Return the first of each name."""
    found = [each for path, parent in _places(manifest, ()) for each in _parts(path, parent)]
    return list({each.name: each for each in reversed(found)}.values())[::-1]


def replace_redacted(manifest: Json, values: Mapping[str, str]) -> None:
    """Put these values in, in place. Raises UsageError for a name that is not redacted."""
    names = [each.name for each in redacted_in(manifest)]
    for name in values.keys() - set(names):
        advice = f"Did you mean {nearest(name, names)}?" if names else "Leave it out."
        raise UsageError(f"--set {name}: no redacted value has that name. {advice}")
    for path, parent in list(_places(manifest, ())):
        text = parent[path[-1]]
        first, *rest = text.split(REDACTED)
        for each, after in zip(list(_parts(path, parent)), rest, strict=True):
            value = values.get(each.name)
            first += (REDACTED if value is None else _fitted(value, text, path)) + after
        parent[path[-1]] = first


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
    own_name = parent.get("name") if key == "value" else None
    flag = parent[key - 1] if isinstance(key, int) and key and not pieces[0] else None
    for number, before in enumerate(pieces[:-1], 1):
        if own_name and len(pieces) == 2:
            name = own_name
        elif named := _NAME_BEFORE.search(before):
            name = named[1] if re.match(r"-|.*[_A-Z]", named[1]) else f"{spell(path)}#{number}"
        elif number == 1 and str(flag).startswith("-"):
            name = flag
        else:
            name = own_name or spell(path)
            name += f"#{number}" if len(pieces) > 2 else ""
        is_whole = pieces == ["", ""]
        context = "" if is_whole else f"{before[-_CONTEXT:]}{REDACTED}{pieces[number][:_CONTEXT]}"
        yield Redacted(str(name), path, context)


def _fitted(value: str, text: str, path: Path) -> str:
    """Return the value as it must stand in this string."""
    before, _, after = text.partition(REDACTED)
    if before and value.startswith(before) and value.endswith(after):  # the whole string was given
        value = value.removeprefix(before).removesuffix(after)
    with suppress(ValueError, RecursionError):
        if isinstance(json.loads(text), dict | list):
            value = json.dumps(value)[1:-1]
    # The kubelet expands $(NAME) there, and reads $$ as $.
    return re.sub(r"\$(?=[$(])", "$$", value) if _EXPANDED_FIELDS & set(path) else value
