"""The count of what was packed, of logs and of samples."""

from dataclasses import dataclass, field

from jobtape_archive.store.errors import DamagedObjectError


@dataclass
class Packing:
    packs: int = 0
    objects: int = 0  # that gave way to them
    damaged: list[DamagedObjectError] = field(default_factory=list)  # and left as they are
