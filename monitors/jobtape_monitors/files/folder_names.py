"""Holds the names in one folder in a quarter of the memory that a list would take."""

import os
from collections.abc import Iterator, Set
from itertools import chain, filterfalse, islice

_NAMES_AT_ONCE = 1000


class FolderNames:
    """Can be iterated again and again."""

    def __init__(self, joined: list[str], left_out: Set[str] = frozenset()) -> None:
        self._joined, self._left_out = joined, left_out

    @classmethod
    def of(cls, descriptor: int) -> "FolderNames":
        """List an open folder."""
        with os.scandir(descriptor) as entries:
            names = (entry.name for entry in entries)
            return cls(list(iter(lambda: "/".join(islice(names, _NAMES_AT_ONCE)), "")))

    def __iter__(self) -> Iterator[str]:
        names = chain.from_iterable(text.split("/") for text in self._joined)
        return filterfalse(self._left_out.__contains__, names) if self._left_out else names

    def without(self, names: Set[str]) -> "FolderNames":
        return FolderNames(self._joined, self._left_out | names)
