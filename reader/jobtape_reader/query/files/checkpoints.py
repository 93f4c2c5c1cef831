"""Turns a stored checkpoint into the files that a reader is given."""

from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_reader.query.files.stored import StoredFile, outputs_summary
from jobtape_reader.query.pods import PodRecord


def checkpoint_files(checkpoint: Checkpoint) -> list[StoredFile]:
    return [StoredFile(entry.path, part.key(entry), entry) for part, entry in checkpoint.files()]


def lost_manifests(pod: PodRecord, own: list[Part], found: list[Checkpoint]) -> list[str]:
    """Name the manifests that are gone, but for those that --keep-checkpoints may have deleted."""
    summary = outputs_summary(pod)
    published = {part.summary.generation for part in own}
    oldest = next((checkpoint for checkpoint in found if checkpoint.whole), None)
    return [
        f"the manifest of the checkpoint {part.name} is missing from the store"
        for part in (summary.checkpoints if summary else ())
        if part.generation not in published and not (oldest and part.modified <= oldest.modified)
    ]
