"""Decides which replicas' parts belong together, and whether they make a whole. No I/O."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from jobtape_archive.common.names import natural_key
from jobtape_archive.format.checkpoints import pairing
from jobtape_archive.format.checkpoints.naming import MOST_LINES, line_of
from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.summary import PartSummary


@dataclass(frozen=True)
class Checkpoint:
    """One save of a job, made of its replicas' parts."""

    name: str
    parts: list[Part]  # at most one for each replica
    lacks: list[str]  # descriptions of what is missing; empty if it is whole
    guess: bool  # no marker proves that all of it was finished

    @property
    def whole(self) -> bool:
        return not self.lacks

    @property
    def modified(self) -> datetime:
        return max(part.summary.modified for part in self.parts)

    @property
    def order(self) -> datetime:
        """Its place in the order of saving. Clocks differ, so the first writer's part decides."""
        summaries = [part.summary for part in self.parts]
        return max(summaries, key=_is_of_first_writer).order

    @property
    def size(self) -> int:
        return sum(part.summary.size for part in self.parts)

    def files(self, replica: str | None = None) -> list[tuple[Part, FileEntry]]:
        """Return the files of all its parts.

        Where several parts have the same path, this replica's copy wins, or else the newest.
        """
        entries = [(part, entry) for part in self.parts for entry in part.files]
        entries.sort(key=lambda found: (found[0].summary.replica == replica, found[1].mtime_ns))
        return list({entry.path: (part, entry) for part, entry in entries}.values())

    def pointers(self) -> list[tuple[Part, FileEntry]]:
        """Return the pointer files, through which the trainer finds this checkpoint."""
        entries = ((part, entry) for part in reversed(self.parts) for entry in part.pointers)
        return list({entry.path: (part, entry) for part, entry in entries}.values())

    def __str__(self) -> str:
        return self.name if self.whole else f"{self.name} (lacks {', '.join(self.lacks)})"


def assemble(parts: Iterable[Part]) -> list[Checkpoint]:
    """Return the checkpoints that one attempt's parts make, in the order of saving."""
    by_id: dict[str, dict[str, dict[str, Part]]] = {}
    marking = set()
    for part in parts:  # a pod that takes over a volume stores the same generation again
        summary = part.summary
        if summary.replica in summary.writers:
            replicas = by_id.setdefault(summary.id, {})
            replicas.setdefault(summary.replica, {})[summary.generation] = part
        if summary.basis == "marker":
            marking.add(summary.replica)
    found = [
        _to_checkpoint(group, marking)
        for replicas in by_id.values()
        for group in _group_by_save([list(versions.values()) for versions in replicas.values()])
    ]
    return sorted(found, key=lambda checkpoint: (checkpoint.order, natural_key(checkpoint.name)))


def newest_whole(checkpoints: list[Checkpoint]) -> Checkpoint | None:
    return next((checkpoint for checkpoint in reversed(checkpoints) if checkpoint.whole), None)


def lines_among(checkpoints: list[Checkpoint]) -> list[list[Checkpoint]]:
    """Group checkpoints by `line_of`. The line that has the newest checkpoint comes first."""
    lines: dict[str, list[Checkpoint]] = {}
    for checkpoint in reversed(checkpoints):
        lines.setdefault(line_of(checkpoint.name), []).append(checkpoint)
    return [line[::-1] for line in lines.values()][:MOST_LINES]


def _group_by_save(replicas: list[list[Part]]) -> Iterable[list[Part]]:
    """Group the parts of one name into saves, by pairing those that are nearest in time.

    This is needed because a job can save under the same name many times.
    """
    free = {id(part) for versions in replicas for part in versions}
    is_reused = any(len({p.pod for p in versions}) < len(versions) for versions in replicas)

    def fits(part: Part, anchor: Part) -> bool:
        return pairing.is_same_save(part.summary, anchor.summary, name_is_reused=is_reused)

    def partner(anchor: Part, own: list[Part], other: list[Part]) -> Part | None:
        part = _nearest(anchor, [part for part in other if fits(part, anchor)])
        if not part or id(part) not in free:
            return None
        kind = pairing.stands_alone(anchor.summary)
        rivals = [p for p in own if pairing.stands_alone(p.summary) == kind and fits(part, p)]
        return part if _nearest(part, rivals) is anchor else None

    anchors = [(anchor, own) for own in replicas for anchor in own]
    for anchor, own in sorted(anchors, key=lambda pair: _rank_as_anchor(pair[0].summary)):
        if id(anchor) in free:
            partners = (partner(anchor, own, other) for other in replicas if other is not own)
            group = [anchor, *filter(None, partners)]
            free.difference_update(map(id, group))
            yield group


def _rank_as_anchor(part: PartSummary) -> tuple[bool, bool]:
    return not pairing.stands_alone(part), not _is_of_first_writer(part)


def _is_of_first_writer(part: PartSummary) -> bool:
    return part.writers[:1] == [part.replica]


def _nearest(part: Part, others: list[Part]) -> Part | None:
    time = part.summary.modified
    return min(others, key=lambda other: abs(other.summary.modified - time), default=None)


def _to_checkpoint(parts: list[Part], marking: set[str]) -> Checkpoint:
    anchor = parts[0].summary
    writers = anchor.writers
    parts = [part for part in parts if part.summary.replica in writers]
    summaries = [part.summary for part in parts]
    if pairing.stands_alone(anchor):
        good = {
            s.replica
            for s in summaries
            if pairing.is_finished(s, anchor, s.replica in marking or len(marking) > 1)
        }
        lacks = [f"the part of {writer}" for writer in writers if writer not in good]
    else:
        present = {summary.replica for summary in summaries}
        lacks = [f"the part of {writer}" for writer in writers if writer not in present]
        lacks.append("proof that it was finished" if anchor.basis == "doubtful" else "its marker")
    guess = any(s.basis == "settled" or pairing.is_after_marker(s, anchor) for s in summaries)
    return Checkpoint(anchor.name, parts, lacks, guess)
