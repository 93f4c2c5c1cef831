"""The result of packing logs or samples."""

from dataclasses import dataclass, field

from jobtape_archive.store.errors import DamagedObjectError


@dataclass
class Packing:
    packs: int = 0
    objects: int = 0  # how many objects the packs replaced
    damaged: list[DamagedObjectError] = field(default_factory=list)  # these stay unpacked
