"""What a manifest says of one file; docs/format-outputs.md explains the fields."""

from typing import Literal

import msgspec
from msgspec.structs import replace

State = Literal["whole", "partial", "doubtful"]
Relation = Literal["extends", "follows", "rivals"]


class Grown(msgspec.Struct, kw_only=True, omit_defaults=True, frozen=True, gc=False):
    """The size and checksum of a file that grew after its upload. The new bytes are in pieces."""

    size: int
    sha256: str
    pieces: tuple[int, ...]  # the offset in the file at which each piece begins
    sealed: int = 0  # how many of the first pieces are never merged again


class FileEntry(msgspec.Struct, kw_only=True, omit_defaults=True, frozen=True, gc=False):
    """One stored file, link or empty folder."""

    path: str
    size: int = 0
    sha256: str = ""  # empty for a link or a folder, which have no object
    mtime_ns: int = 0
    executable: bool = False
    link: str | None = None
    folder: bool = False
    state: State = "whole"
    relation: Relation | None = None
    stamp: int = 0
    grown: Grown | None = None

    @property
    def pieces(self) -> tuple[int, ...]:
        return self.grown.pieces if self.grown else ()

    @property
    def joined(self) -> "FileEntry":
        """The entry of the file that its object and its pieces make together."""
        grown = self.grown
        return replace(self, size=grown.size, sha256=grown.sha256, grown=None) if grown else self
