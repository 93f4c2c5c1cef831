"""Decides which replicas' parts belong together, and whether they make a whole. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from jobtape_archive.common.names import natural_key
from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.files.manifest import FileEntry
from jobtape_archive.format.files.summary import PartSummary

_CLOCK_SKEW = timedelta(seconds=0.1)
_QUIET = timedelta(seconds=2)
_STANDS_ALONE = ("marker", "settled")


@dataclass(frozen=True)
class Checkpoint:
    """One save of a job, made of its replicas' parts."""

    name: str
    parts: list[Part]  # at most one for each replica
    lacks: list[str]  # in words; empty if it is whole
    guess: bool  # no marker vouches for all of it

    @property
    def whole(self) -> bool:
        return not self.lacks

    @property
    def modified(self) -> datetime:
        return max(part.summary.modified for part in self.parts)

    @property
    def size(self) -> int:
        return sum(part.summary.size for part in self.parts)

    def files(self) -> list[tuple[Part, FileEntry]]:
        """Return the files of all its parts. Where replicas wrote the same path, the later one."""
        entries = [(part, entry) for part in self.parts for entry in part.files]
        entries.sort(key=lambda found: found[1].mtime_ns)
        return list({entry.path: (part, entry) for part, entry in entries}.values())

    def __str__(self) -> str:
        return self.name if self.whole else f"{self.name} (lacks {', '.join(self.lacks)})"


def assemble(parts: Iterable[Part]) -> list[Checkpoint]:
    """Return the checkpoints that one attempt's parts make, the oldest first."""
    by_name: dict[str, dict[str, dict[str, Part]]] = {}
    marking = set()
    for part in parts:  # a pod that takes over a volume stores the same generation again
        summary = part.summary
        if summary.replica in summary.writers:
            replicas = by_name.setdefault(summary.name, {})
            replicas.setdefault(summary.replica, {})[summary.generation] = part
        if summary.basis == "marker":
            marking.add(summary.replica)
    found = [
        _to_checkpoint(group, marking)
        for replicas in by_name.values()
        for group in _group_by_save([list(versions.values()) for versions in replicas.values()])
    ]
    return sorted(found, key=lambda checkpoint: (checkpoint.modified, natural_key(checkpoint.name)))


def newest_whole(checkpoints: list[Checkpoint]) -> Checkpoint | None:
    return next((checkpoint for checkpoint in reversed(checkpoints) if checkpoint.whole), None)


def _group_by_save(replicas: list[list[Part]]) -> Iterable[list[Part]]:
    """Group the parts that are each other's nearest in time, as a name can be saved many times."""
    free = {id(part) for versions in replicas for part in versions}
    for anchors_stand_alone in (True, False):
        for own in replicas:
            for anchor in own:
                stands_alone = anchor.summary.basis in _STANDS_ALONE
                if id(anchor) not in free or stands_alone != anchors_stand_alone:
                    continue
                others = (_nearest(anchor, other) for other in replicas if other is not own)
                group = [anchor]
                group += [p for p in others if id(p) in free and _nearest(p, own) is anchor]
                free.difference_update(map(id, group))
                yield group


def _nearest(part: Part, others: list[Part]) -> Part:
    return min(others, key=lambda other: abs(other.summary.modified - part.summary.modified))


def _to_checkpoint(parts: list[Part], marking: set[str]) -> Checkpoint:
    anchor = parts[0].summary
    writers = anchor.writers
    parts = [part for part in parts if part.summary.replica in writers]
    summaries = [part.summary for part in parts]
    if anchor.basis in _STANDS_ALONE:
        good = {s.replica for s in summaries if _is_finished(s, anchor.modified, marking)}
        lacks = [f"the part of {writer}" for writer in writers if writer not in good]
    else:
        present = {summary.replica for summary in summaries}
        lacks = [f"the part of {writer}" for writer in writers if writer not in present]
        lacks.append("proof that it was finished" if anchor.basis == "doubtful" else "its marker")
    guess = any(s.basis == "settled" or _after_marker(s, anchor.modified) for s in summaries)
    return Checkpoint(anchor.name, parts, lacks, guess)


def _is_finished(part: PartSummary, marked: datetime, marking: set[str]) -> bool:
    if part.basis in _STANDS_ALONE:
        return True
    if part.basis == "doubtful" or part.replica in marking:
        return False
    if part.basis == "exit":
        return True
    return part.seen >= (part.modified + _QUIET if _after_marker(part, marked) else marked)


def _after_marker(part: PartSummary, marked: datetime) -> bool:
    return part.basis in ("shard", "exit") and part.modified > marked + _CLOCK_SKEW
