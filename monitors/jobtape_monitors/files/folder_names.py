"""Holds the names in one folder compressed, since there may be very many."""

import os
import zlib
from collections.abc import Iterator, Set
from itertools import chain, filterfalse, islice

_NAMES_AT_ONCE = 1000
_PLAIN = 10  # this many groups of names are kept uncompressed


class FolderNames:
    """The names in one folder. Unlike os.scandir, it can be iterated many times."""

    def __init__(self, joined: list[str | bytes], left_out: Set[str] = frozenset()) -> None:
        self._joined, self._left_out = joined, left_out

    @classmethod
    def of(cls, descriptor: int) -> "FolderNames":
        """List an open folder."""
        with os.scandir(descriptor) as entries:
            names = (entry.name for entry in entries)
            texts = iter(lambda: "/".join(islice(names, _NAMES_AT_ONCE)), "")
            return cls([*islice(texts, _PLAIN), *(zlib.compress(os.fsencode(t), 1) for t in texts)])

    def __iter__(self) -> Iterator[str]:
        texts = (t if isinstance(t, str) else os.fsdecode(zlib.decompress(t)) for t in self._joined)
        names = chain.from_iterable(text.split("/") for text in texts)
        return filterfalse(self._left_out.__contains__, names) if self._left_out else names

    def __bool__(self) -> bool:
        return any(self)

    def without(self, names: Set[str]) -> "FolderNames":
        return FolderNames(self._joined, self._left_out | names)
