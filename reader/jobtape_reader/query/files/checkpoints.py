"""Turns a stored checkpoint into the files that a reader is given."""

from jobtape_archive.format.checkpoints.sets import Checkpoint
from jobtape_reader.query.files.stored import StoredFile


def checkpoint_files(checkpoint: Checkpoint) -> list[StoredFile]:
    return [StoredFile(entry.path, part.key(entry), entry) for part, entry in checkpoint.files()]
