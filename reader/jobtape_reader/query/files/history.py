"""Merges the output files of a run's pods, by the rules in docs/outputs.md."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.checkpoints.parts import Part
from jobtape_archive.format.files.paths import below, parents
from jobtape_archive.format.files.summary import NotStored
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files.lineage import NamedPod, find_pod, pods_by_folder
from jobtape_reader.query.files.pod_outputs import PodOutputs, load_pod_outputs, part_files
from jobtape_reader.query.files.prefixes import are_prefixes
from jobtape_reader.query.files.stored import StoredFile

_Copy = tuple[NamedPod, StoredFile]


class History(NamedTuple):
    """One replica's files and the files that were not stored, each with the pod it comes from."""

    files: list[_Copy]
    left_out: list[tuple[NamedPod, NotStored]]


async def load_histories(
    run: RunRecord, damaged: list[DamagedObjectError], pod: str | None = None
) -> dict[str, History]:
    """Return each replica's history, or just one pod's, by the folder that it is pulled into."""
    lines = await pods_by_folder(run) if pod is None else {"": [await find_pod(run, pod)]}

    async def of_replica(pods: list[NamedPod]) -> History:
        outputs = await in_parallel(lambda p: load_pod_outputs(run.store, p, damaged), pods, 4)
        return await _merge(run.store, outputs[::-1])

    return dict(zip(lines, await in_parallel(of_replica, lines.values()), strict=True))


async def _merge(store: Store, pods: list[PodOutputs]) -> History:
    """Merge the outputs of a replica's pods. `pods` has the newest first."""
    pointers = {entry.path for pod in pods for part in pod.parts for entry in part.pointers}
    tree = _Tree()
    for pod, file in _checkpoint_files(pods):
        tree.add(pod, file)
    decided = pointers.union(tree.files)
    earlier: dict[str, list[_Copy]] = defaultdict(list)
    left_out: list[tuple[NamedPod, NotStored]] = []
    for own, deleted in zip(pods, _deleted_by_later_pods(pods), strict=True):
        for each in own.mirror.left_out:  # unless a later pod stored or deleted the file
            if own is pods[0] or not (each.path in tree.files or each.path in deleted):
                left_out.append((own.pod, each))
        for path, file in own.pointers(pointers).items():
            if path not in deleted and tree.has_room_for(path):
                tree.add(own.pod, file)
        # `entry.path` is the path on disk, which a pod's two copies of one file share.
        hidden = decided | deleted
        files = [file for file in own.mirror.files if file.entry.path not in hidden]
        fits = [tree.has_room_for(f.path) and tree.has_room_for(f.entry.path) for f in files]
        for file, has_room in zip(files, fits, strict=True):
            if has_room:
                tree.add(own.pod, file)
            else:
                earlier[file.entry.path].append((own.pod, file))
    for copies in await in_parallel(lambda item: _distinct(store, tree, *item), earlier.items()):
        for pod, file in copies:
            tree.set_aside(pod, file)
    return History(list(tree.files.values()), left_out)


class _Tree:
    """The files to download, by path. No path is both a file and another file's folder."""

    def __init__(self) -> None:
        self.files: dict[str, _Copy] = {}
        self._folders: set[str] = set()

    def has_room_for(self, path: str) -> bool:
        is_taken = path in self.files or path in self._folders
        return not is_taken and not any(self._is_file(folder) for folder in parents(path))

    def add(self, pod: NamedPod, file: StoredFile) -> None:
        self.files[file.path] = pod, file
        self._folders.update(parents(file.path))

    def set_aside(self, pod: NamedPod, file: StoredFile) -> None:
        # .earlier~ is used if the job's own outputs have that path, as after an earlier pull.
        paths = [below(f"{top}/{pod.name}", file.path) for top in (".earlier", ".earlier~")]
        self.add(pod, file._replace(path=next(filter(self.has_room_for, paths), paths[-1])))

    def _is_file(self, path: str) -> bool:
        return path in self.files and not self.files[path][1].entry.folder


async def _distinct(store: Store, tree: _Tree, path: str, copies: list[_Copy]) -> list[_Copy]:
    """Return the earlier copies of a file that are not just a prefix of its newest copy."""
    if path not in tree.files:
        return copies
    prefixes = await are_prefixes(store, [file for _, file in copies], tree.files[path][1])
    return [copy for copy, is_prefix in zip(copies, prefixes, strict=True) if not is_prefix]


def _deleted_by_later_pods(pods: list[PodOutputs]) -> Iterator[set[str]]:
    """Yield, for each pod, the paths that a later pod deleted.

    On a volume that outlives its pod, a job may delete a file before its recorder's first scan, so
    the deletion is not recorded. It is inferred when a later pod lacks the file, but has another
    file exactly as the earlier pod left it, which proves that they shared the volume.
    """
    deleted: set[str] = set()
    disks: list[tuple[set[tuple[str, int]], set[str]]] = []  # of each later pod: identities, paths
    for own in pods:
        identities = own.file_identities() if len(pods) > 1 else set()
        paths = {file.entry.path for file in own.mirror.files}
        for later_identities, later_paths in disks:
            if not identities.isdisjoint(later_identities):
                deleted = deleted | (paths - later_paths)
        yield deleted
        deleted = deleted | own.mirror.deleted
        if own.is_exhaustive:
            disks.append((identities, paths.union(each.path for each in own.mirror.left_out)))


def _checkpoint_files(pods: list[PodOutputs]) -> Iterator[_Copy]:
    """Yield the files of the last good save of each checkpoint, then of any later doubtful save."""
    good: dict[str, tuple[NamedPod, Part]] = {}
    last: dict[str, tuple[NamedPod, Part]] = {}
    for own in reversed(pods):
        for part in own.parts:
            last[part.summary.id] = own.pod, part
            if part.summary.basis != "doubtful":
                good.pop(part.summary.id, None)
                good[part.summary.id] = own.pod, part
    for pod, part in good.values():
        yield from ((pod, file) for file in part_files(part))
    for pod, part in last.values():
        if part.summary.basis == "doubtful":
            name, is_beside = part.summary.name, part.summary.id in good
            for file in part_files(part):
                yield pod, file._replace(path=_unsettled(name, file.path)) if is_beside else file


def _unsettled(name: str, path: str) -> str:
    """Add `.unsettled` to the path's component at the level of the checkpoint `name`."""
    start = name.rfind("/") + 1
    member, slash, rest = path[start:].partition("/")
    return f"{path[:start]}{member}.unsettled{slash}{rest}"
