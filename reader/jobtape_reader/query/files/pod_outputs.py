"""All that one pod stored of its outputs: its mirror, its checkpoints and their pointers."""

from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.format.checkpoints.parts import Part, load_parts
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.files.checkpoints import pointer_files
from jobtape_reader.query.files.lineage import NamedPod
from jobtape_reader.query.files.stored import PodFiles, StoredFile, load_mirror, outputs_summary


class PodOutputs(NamedTuple):
    """What one pod stored of its replica's outputs."""

    pod: NamedPod
    mirror: PodFiles
    parts: list[Part]  # in the order of saving
    is_exhaustive: bool  # the mirror names every file that was on its disk

    def pointers(self, paths: set[str]) -> dict[str, StoredFile]:
        """Return the last version of each pointer file, from the mirror or a checkpoint part."""
        found = {file.path: file for part in self.parts for file in pointer_files(part)}
        copies = [file for file in self.mirror.files if file.entry.path in paths]
        for file in copies:
            is_final = self.is_exhaustive and [c.entry.path for c in copies].count(file.path) == 1
            other = found.get(file.path)
            if file.path == file.entry.path and (
                is_final or not other or file.entry.mtime_ns >= other.entry.mtime_ns
            ):
                found[file.path] = file
        return {path: file for path, file in found.items() if path not in self.mirror.deleted}

    def file_identities(self) -> set[tuple[str, int]]:
        """Return each file's path and stamp. Two pods share one only if they used one volume."""
        entries = [file.entry for file in self.mirror.files]
        entries += [entry for part in self.parts for entry in part.files]
        return {(entry.path, entry.stamp) for entry in entries if entry.stamp}


async def load_pod_outputs(
    store: Store, pod: NamedPod, damaged: list[DamagedObjectError]
) -> PodOutputs:
    own_damage: list[DamagedObjectError] = []
    mirror = await load_mirror(store, pod.record, own_damage)
    parts = await load_parts(store, [pod.record.info.folder], damaged)
    summary = outputs_summary(pod.record)
    has_scanned = summary is not None and bool(summary.complete or summary.files)
    is_exhaustive = has_scanned and not (own_damage or (summary and summary.missing_count))
    damaged += own_damage
    return PodOutputs(pod, mirror, sorted(parts, key=lambda p: p.summary.order), is_exhaustive)


def part_files(part: Part) -> list[StoredFile]:
    doubtful = part.summary.basis == "doubtful"
    entries = (replace(entry, state="doubtful") if doubtful else entry for entry in part.files)
    return [StoredFile(entry.path, part.key(entry), entry) for entry in entries]
