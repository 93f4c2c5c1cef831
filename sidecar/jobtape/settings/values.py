"""Parses and validates the value of a setting, which may be text or a Python value.

Each parser raises ValueError with what it expected. The caller adds the setting's name.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from jobtape_archive.common.durations import parse_duration
from jobtape_archive.errors import UsageError
from jobtape_archive.model.quantities import parse_quantity
from jobtape_archive.store.spelling import check_spelling

Parser = Callable[[Any], Any]

MAX_REPLICAS = 100_000
_SWITCHES = dict.fromkeys(["true", "yes", "y", "on"], True)
_SWITCHES |= dict.fromkeys(["false", "no", "n", "off"], False)


def text(value: Any) -> str:
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, str) or not value.strip() or re.search(r"[\0\r\n]", value):
        raise ValueError("one line of text")
    return str(value)


def store(value: Any) -> str:
    check_spelling(url := text(value))
    return url


def matching(pattern: str, expected: str) -> Parser:
    def parse(value: Any) -> str:
        word = str(value) if type(value) is int else value
        if not isinstance(word, str) or not re.fullmatch(pattern, word, re.ASCII):
            raise ValueError(expected)
        return str(word)

    return parse


def one_of(*choices: str) -> Parser:
    return matching("|".join(choices), f"one of {', '.join(choices)}")


def switch(value: Any) -> bool:
    if (state := _SWITCHES.get(str(value).strip().lower())) is None:
        raise ValueError("true or false")
    return state


def whole_number(least: int) -> Parser:
    def parse(value: Any) -> int:
        if not re.fullmatch(r"\d{1,10}", str(value).strip(), re.ASCII) or int(value) < least:
            raise ValueError(f"a whole number, at least {least}")
        return int(value)

    return parse


def seconds(value: Any) -> float:
    """Parse an interval. A bare number is seconds."""
    length = parse_duration(str(value), bare_seconds=True)
    if length is None or not 0.001 <= length <= 1e9:
        raise ValueError("a number of seconds above 0, or a time such as 30s, 5m or 1h30m")
    return length


def whole_seconds(value: Any) -> int:
    length = parse_duration(str(value), bare_seconds=True)
    if length is None or not 0 <= length <= 1e9 or length % 1:
        raise ValueError("a whole number of seconds, or a time such as 90s or 5m")
    return int(length)


def seconds_or_never(value: Any) -> float:
    if str(value).strip() in ("-1", "-1.0"):
        return -1.0
    try:
        return seconds(value)
    except UsageError:
        raise
    except ValueError as error:
        raise ValueError(f"{error}, or -1 to upload the outputs only at the end") from None


def auto_off_or_seconds(value: Any) -> str | float:
    """Parse --stall-after. YAML reads a bare `off` as false."""
    word = "off" if value is False else str(value).strip().lower()
    if word in ("auto", "off"):
        return word
    length = parse_duration(str(value), bare_seconds=True)
    if length is None or not 1 <= length <= 1e9:
        raise ValueError("auto, off, or a time of a second or more, such as 90s, 10m or 1h30m")
    return length


def several(parse: Parser) -> Parser:
    def parse_each(value: Any) -> tuple[Any, ...]:
        items = value if isinstance(value, list | tuple) else [value]
        return tuple(dict.fromkeys(map(parse, items)))

    return parse_each


def replica_names(value: Any) -> tuple[str, ...]:
    """Return the names in a list, or in text such as `master-0,worker-0..63`."""
    names: list[str] = []
    for part in value if isinstance(value, list | tuple) else text(value).split(","):
        name = text(part).strip()
        if span := re.fullmatch(r"([\w.-]+)-(\d{1,9})\.\.(\d{1,9})", name, re.ASCII):
            indexes = range(int(span[2]), int(span[3]) + 1)
            if not 0 < len(indexes) <= MAX_REPLICAS - len(names):
                raise ValueError(f"ascending ranges of at most {MAX_REPLICAS:,} replicas in all")
            names += (f"{span[1]}-{index}" for index in indexes)
        elif re.fullmatch(r"[\w.-]+", name, re.ASCII) and ".." not in name:
            names.append(name)
        else:
            raise ValueError("replica names, such as master-0,worker-0..63")
    return tuple(dict.fromkeys(names))


def compact_replicas(names: Iterable[str]) -> str:
    """Write the names with ranges, as `replica_names` reads them."""
    parts: list[str] = []
    first = successor = None
    for name in names:
        numbered = re.fullmatch(r"(.+)-(0|[1-9]\d{0,8})", name)
        if numbered and name == successor:
            parts[-1] = f"{first}..{numbered[2]}"
        else:
            parts.append(first := name)
        successor = numbered and f"{numbered[1]}-{int(numbered[2]) + 1}"
    return ",".join(parts)


def resources(value: Any) -> dict[str, dict[str, str]]:
    """Return a container's `resources`, from that mapping or from `cpu=1,limits.memory=1Gi`."""
    expected = "amounts such as memory=512Mi or requests.cpu=100m,limits.memory=1Gi"
    parsed: dict[str, dict[str, str]] = {}
    try:
        for key, amount in _amounts(value):
            side, _, name = key.strip().rpartition(".")
            known = side in ("", "requests", "limits") and name in ("cpu", "memory")
            if not known or parse_quantity(amount) is None:
                raise ValueError
            for each in [side] if side else ["requests", "limits"]:
                parsed.setdefault(each, {})[name] = str(amount).strip()
    except ValueError:
        raise ValueError(expected) from None
    return parsed


def _amounts(value: Any) -> Iterable[Sequence[Any]]:
    if not isinstance(value, Mapping):
        if not text(str(value).replace("\n", " ")).lstrip().startswith("{"):
            yield from (pair.split("=") for pair in str(value).split(","))
            return
        value = json.loads(value)
    for key, inner in value.items():
        if isinstance(inner, Mapping):
            yield from ((f"{key}.{name}", amount) for name, amount in inner.items())
        else:
            yield str(key), inner
