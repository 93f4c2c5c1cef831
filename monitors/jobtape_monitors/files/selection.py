"""Which local files are outputs, what they are called in the archive, and which are checkpoints."""

import os
import re
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase, translate
from typing import NamedTuple

from jobtape_archive.store.backends.base import TEMPORARY_SUFFIX

# The name that NFS gives to a file that is deleted while open.
_DELETED_ON_NFS = ".nfs" + "[0-9a-f]" * 8 + "*"
ALWAYS_EXCLUDED = (".git", f"*{TEMPORARY_SUFFIX}", _DELETED_ON_NFS)


class Root(NamedTuple):
    """One --outputs path."""

    local: str
    name: str  # in the archive; empty for the only folder


class Roots:
    """The --outputs paths. Names are relative to the one folder, or to their common parent."""

    def __init__(self, paths: Iterable[str]) -> None:
        every = list(dict.fromkeys(os.path.abspath(os.path.expanduser(path)) for path in paths))
        outer = [
            p for p in every if not any(p != o and _relative_to(p, o) is not None for o in every)
        ]
        self._base = os.path.commonpath(outer)
        self._outer = outer
        self.given = every

    def now(self) -> list[Root]:
        """Return the roots as they are now. One that turns out to be a file gets its own name."""
        if len(self._outer) == 1 and os.path.isfile(self._base):
            return [Root(self._base, os.path.basename(self._base))]
        return [Root(path, _relative_to(path, self._base) or "") for path in self._outer]

    def name_of(self, local: str) -> str | None:
        """Return a local path's name in the archive, or None if it is outside the outputs."""
        for root in self.now():
            for spelling in (root.local, os.path.realpath(root.local)):
                if (inner := _relative_to(local, spelling)) is not None:
                    return "/".join(filter(None, (root.name, inner)))
        return None


def local_path(roots: list[Root], name: str) -> str:
    """Return the local path of an archive name. A name under no root goes in the first root."""
    for root in roots:
        if root.name and (inner := _relative_to(name, root.name)) is not None:
            return os.path.join(root.local, inner) if inner else os.path.realpath(root.local)
    return os.path.join(roots[0].local, name)


class Globs:
    """Matches paths as .gitignore does: a pattern with no slash is a name at any depth.

    One with a slash starts at an outputs folder, or at / if absolute. `**` stands for any folders.
    """

    def __init__(self, patterns: Sequence[str], roots: Roots) -> None:
        self._patterns = [
            parts for pattern in patterns for parts in _anchored(pattern.rstrip("/"), roots)
        ]
        last = (translate(parts[-1]) for parts in self._patterns)
        self._match_name = re.compile("|".join(last) or "(?!)").match

    def match(self, local: str) -> bool:
        if not self._match_name(local.rpartition("/")[2]):  # a quick look that rules out most
            return False
        parts = local.split("/")
        return any(_matches(pattern, parts) for pattern in self._patterns)


def _anchored(pattern: str, roots: Roots) -> list[list[str]]:
    if "/" not in pattern:
        return [["**", pattern]]
    parts = [part for part in pattern.split("/") if part not in ("", ".")]
    starts = [*roots.given, os.getcwd()]
    anchors = [re.sub(r"[*?\[]", r"[\g<0>]", start.rstrip("/")).split("/") for start in starts]
    anchors += [[""]] if pattern.startswith("/") else []
    return [[*anchor, *parts] for anchor in anchors]


def _matches(pattern: list[str], parts: list[str]) -> bool:
    reached = {0}  # how many parts the pattern so far can have used up
    for index, glob in enumerate(pattern):
        if not reached:
            return False
        if glob == "**":
            at_least = index == len(pattern) - 1  # `a/**` is what is inside a, not a itself
            reached = set(range(min(reached) + at_least, len(parts) + 1))
        else:
            reached = {n + 1 for n in reached if n < len(parts) and fnmatchcase(parts[n], glob)}
    return len(parts) in reached


def _relative_to(path: str, folder: str) -> str | None:
    if path == folder:
        return ""
    prefix = f"{folder.rstrip('/')}/"
    return path[len(prefix) :] if path.startswith(prefix) else None
