"""Sorts names naturally, suggests names for a typo, and recognizes other programs' files."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

_CLOSE_ENOUGH = 0.6
_LONGEST_NAME = 255
_FOREIGN = re.compile(r"(?:^|/)(?:\.|(?:__MACOSX|@eaDir|lost\+found)(?:/|$))")


def natural_key(name: str) -> list[str | int]:
    """Return a sort key that puts worker-2 before worker-10."""
    parts = re.split(r"([0-9]{1,100})", name)  # int() refuses thousands of digits
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def matches_glob(name: str, pattern: str) -> bool:
    """Tell whether a name matches a glob. A name always matches itself, even with [ or * in it."""
    return name == pattern or fnmatchcase(name, pattern)


def close_names(wanted: str, names: Iterable[str], cutoff: float = _CLOSE_ENOUGH) -> list[str]:
    """Return up to three names like `wanted`, the nearest first. A NAMESPACE/ only breaks ties."""
    from difflib import SequenceMatcher  # a sidecar loads this module, and never needs difflib

    namespace, _, typed = wanted.lower().rpartition("/")

    def likeness(name: str) -> float:
        its_namespace, _, known = name.lower().rpartition("/")
        score = SequenceMatcher(None, typed[:_LONGEST_NAME], known).ratio()
        if typed in known or typed.startswith(f"{known}-"):  # a part of it, or one of its pods
            score = max(score, _CLOSE_ENOUGH)
        return score + (0.01 if its_namespace == namespace else 0)

    scored = sorted((-likeness(name), name) for name in names)
    return [name for score, name in scored[:3] if -score >= cutoff]


def nearest(wanted: str, names: Iterable[str]) -> str:
    """Return the name most like `wanted`, however poor the match. `names` must not be empty."""
    return close_names(wanted, names, cutoff=0)[0]


def is_foreign(path: str) -> bool:
    """Tell whether another program left this file or folder in the store, as macOS leaves ._NAME.

    Do not call it on a job's outputs, which may have any name.
    """
    return bool(_FOREIGN.search(path))
