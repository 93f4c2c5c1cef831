"""Puts the files of a run's pods together."""

from msgspec.structs import replace

from jobtape_archive.format.checkpoints.parts import Part, load_parts
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files.stored import PodFiles, StoredFile, load_mirror, outputs_summary
from jobtape_reader.query.pods import PodRecord


def newest_pods(run: RunRecord) -> dict[str, PodRecord]:
    """Return each replica's newest pod with outputs, by the folder that it is pulled into."""
    chosen = [_newest_with_outputs(replica) for replica in run.replicas]
    sharing = [pod for pod in chosen if (summary := outputs_summary(pod)) and summary.shared]
    chosen = sharing[-1:] or chosen
    if len(chosen) == 1:
        return {"": chosen[0]}
    replicas = [pod.info.replica for pod in chosen]
    return {
        pod.info.name if replicas.count(pod.info.replica) > 1 else pod.info.replica: pod
        for pod in chosen
    }


async def load_pod_outputs(
    store: Store, pod: PodRecord, damaged: list[DamagedObjectError]
) -> PodFiles:
    """Return a pod's mirror, and the last generation of each of its checkpoints."""
    mirror = await load_mirror(store, pod, damaged)
    parts = await load_parts(store, [pod.info.folder], damaged)
    good = {part.summary.name: part for part in parts if part.summary.basis != "doubtful"}
    files = mirror.files + [file for part in good.values() for file in part_files(part)]
    for name, part in {part.summary.name: part for part in parts}.items():
        if part.summary.basis == "doubtful":
            folder = f"{name}.unsettled" if name in good else name
            files += [f._replace(path=folder + f.path[len(name) :]) for f in part_files(part)]
    return PodFiles(files, mirror.left_out)


def part_files(part: Part) -> list[StoredFile]:
    doubtful = part.summary.basis == "doubtful"
    entries = (replace(entry, state="doubtful") if doubtful else entry for entry in part.files)
    return [StoredFile(entry.path, part.key(entry), entry) for entry in entries]


def _newest_with_outputs(pods: list[PodRecord]) -> PodRecord:
    def has_outputs(pod: PodRecord) -> bool:
        summary = outputs_summary(pod)
        return bool(summary and (summary.files or summary.checkpoints or summary.complete))

    return next(filter(has_outputs, reversed(pods)), pods[-1])
