"""Lists the files of a stored checkpoint, and detects checkpoints that the store has lost."""

from jobtape_archive.format.checkpoints.naming import MOST_LINES, line_of
from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.format.files.summary import OutputsSummary, PartSummary
from jobtape_reader.query.files.stored import StoredFile, outputs_summary
from jobtape_reader.query.pods import PodRecord


def files_to_restore(checkpoint: Checkpoint, replica: str | None) -> list[StoredFile]:
    """Return what a replica needs to resume: every shard, and the pointers."""
    entries = [*checkpoint.files(replica), *checkpoint.pointers()]
    return [StoredFile(entry.path, part.key(entry), entry) for part, entry in entries]


def checkpoint_files(checkpoint: Checkpoint) -> list[StoredFile]:
    """Return all the files of a checkpoint, from every replica.

    If replicas stored different contents at one path, the first replica's copy keeps the path and
    the others go under .replicas/.
    """
    files = files_to_restore(checkpoint, checkpoint.parts[0].summary.replica)
    given = {(file.path, file.entry.sha256) for file in files}
    return files + [
        StoredFile(to_path(f".replicas/{part.summary.replica}/{to_name(e.path)}"), part.key(e), e)
        for part in checkpoint.parts
        for e in part.files
        if e.sha256 and (e.path, e.sha256) not in given
    ]


def pointer_files(part: Part) -> list[StoredFile]:
    return [StoredFile(entry.path, part.key(entry), entry) for entry in part.pointers]


def lost_parts(pod: PodRecord, parts: list[Part], found: list[Checkpoint]) -> list[str]:
    """Describe the checkpoint parts that a pod published and that are now missing.

    A part that a later save replaced, or that --keep-checkpoints deleted, is not reported.
    """
    if not (summary := outputs_summary(pod)):
        return []
    own = [part.summary for part in parts if part.pod == pod.info.folder]
    published = {part.generation for part in own}
    whole = [checkpoint for checkpoint in found if checkpoint.whole]
    gone = [part for part in summary.checkpoints if part.generation not in published]
    lost = [
        f"the manifest of the checkpoint {part.name} is missing from the store"
        for part in gone
        if not _was_superseded(part, own) and not _was_removed_by_retention(part, summary, whole)
    ]
    unnamed = summary.checkpoint_count - len(own) - len(gone)
    if summary.keep == 0 and unnamed > 0:
        lost.append(f"{unnamed} of the pod's older checkpoints are missing from the store")
    return lost


def _was_superseded(part: PartSummary, own: list[PartSummary]) -> bool:
    """Tell whether a part was uploaded too early, and later replaced by the finished save."""
    later = [other for other in own if other.id == part.id and other.order > part.order]
    return any(part.basis != "marker" or (o.saved and not o.rewrites) for o in later)


def _was_removed_by_retention(
    part: PartSummary, summary: OutputsSummary, whole: list[Checkpoint]
) -> bool:
    """Tell whether --keep-checkpoints may have deleted a part."""
    if summary.keep is None:  # the recorder did not say how many it kept
        return bool(whole) and part.modified <= whole[0].modified

    def is_later(checkpoint: Checkpoint) -> bool:
        same = [p.summary.order for p in checkpoint.parts if p.summary.replica == part.replica]
        return max([checkpoint.order, *same]) >= part.order

    lines = [line_of(checkpoint.name) for checkpoint in whole if is_later(checkpoint)]
    is_passed = lines.count(line_of(part.name)) >= summary.keep or len(set(lines)) >= MOST_LINES
    return bool(summary.keep) and is_passed
