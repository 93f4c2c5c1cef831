"""Reads a pod's manifests, and lists the files that can be downloaded."""

import hashlib
from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.files.manifest import FileEntry, Manifest
from jobtape_archive.format.files.paths import mirror_key, mirror_sizes
from jobtape_archive.format.files.pieces import Span, read_spans, spans_of
from jobtape_archive.format.files.summary import NotStored, OutputsSummary, waiting
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError
from jobtape_reader.query.pods import PodRecord

_CAVEATS = {
    "partial": "it was still growing, and may lack its end",
    "doubtful": "it was still changing when the job ended, and may be cut short",
    "unchecked": "it was stored after the last manifest, so its checksum is not known",
}


class StoredFile(NamedTuple):
    """A file's entry in a manifest, and the object that holds its bytes."""

    path: str  # relative to the destination folder
    key: str
    entry: FileEntry
    pending: bool = False  # its object may be newer than its entry
    spans: tuple[Span, ...] = ()  # if it is in pieces: its object, and then each of them

    @property
    def state(self) -> str:
        return "unchecked" if self.pending and not self.entry.sha256 else self.entry.state

    @property
    def detail(self) -> str:
        return _CAVEATS.get(self.state, f"a link to {self.entry.link}" if self.entry.link else "")

    @property
    def has_bytes(self) -> bool:
        return self.entry.link is None and not self.entry.folder

    def chunks(self, store: Store, start: int = 0) -> AsyncGenerator[bytes, None]:
        """Yield its bytes from `start` on. Raises MissingObjectError."""
        if self.spans:
            return read_spans(store, self.spans, start)
        return store.chunks(self.key, start, self.entry.size)


class PodFiles(NamedTuple):
    """A pod's files that can be downloaded, and those that were not stored."""

    files: list[StoredFile]
    left_out: list[NotStored]
    deleted: frozenset[str] = frozenset()  # the paths that the job had, and then deleted


def outputs_summary(pod: PodRecord) -> OutputsSummary | None:
    """Return the newest non-empty summary of the outputs. A restarted sidecar's may be empty."""
    found = [writer.outputs for writer in reversed(pod.writers) if writer.outputs]
    non_empty = (s for s in found if s.complete or s.files or s.checkpoints or s.missing)
    return next(non_empty, found[0] if found else None)


async def load_mirror(store: Store, pod: PodRecord, damaged: list[DamagedObjectError]) -> PodFiles:
    folder, summary = pod.info.folder, outputs_summary(pod)
    manifest = Manifest(store, folder)
    try:
        await manifest.load()
        _compare_with_summary(manifest, pod)
    except DamagedObjectError as error:
        damaged.append(error)
    sizes = await mirror_sizes(store, folder) if manifest.pending else {}
    entries = {entry.path: entry for entry in manifest.files.snapshot()}

    async def copy(path: str, *, unsettled: bool) -> StoredFile | None:
        key = mirror_key(folder, path, unsettled=unsettled)
        entry = (manifest.unsettled if unsettled else entries).get(path)
        pending = path in manifest.pending and not (entry and entry.link)
        if (
            entry
            and entry.grown
            and (not pending or await _matches_entry(store, key, entry, sizes))
        ):
            spans = spans_of(folder, entry, unsettled=unsettled)
            return StoredFile(path, key, entry.joined, spans=spans)
        if not pending:
            return StoredFile(path, key, entry) if entry else None
        if key not in sizes:
            return None
        if not entry or entry.joined.size != sizes[key]:
            entry = FileEntry(path=path, size=sizes[key])
        return StoredFile(path, key, entry.joined, pending=True)

    files = []
    left_out = {each.path: each for each in summary.missing} if summary else {}
    paths = manifest.pending.union(entries)
    for path in sorted(paths):
        whole = await copy(path, unsettled=False)
        files += _name_copies(whole, await copy(path, unsettled=True))
        if not whole:
            left_out.setdefault(path, waiting(path))
        elif latest := left_out.get(path):
            left_out[path] = replace(latest, detail=f"{latest.detail}. An earlier copy is stored")
    left_out |= manifest.skipped
    deleted = frozenset(manifest.deleted).difference(paths, left_out)
    return PodFiles(files, list(left_out.values()), deleted)


async def _matches_entry(store: Store, key: str, entry: FileEntry, sizes: dict[str, int]) -> bool:
    """Tell whether the stored object has the size and the checksum of its manifest entry."""
    if sizes.get(key) != entry.size:
        return False
    digest = hashlib.sha256()
    with suppress(MissingObjectError):
        async for chunk in store.chunks(key, 0, entry.size):
            digest.update(chunk)
    return digest.hexdigest() == entry.sha256


def _compare_with_summary(manifest: Manifest, pod: PodRecord) -> None:
    """Raise DamagedObjectError if the manifest has less than the writer's file says."""
    if not (summary := outputs_summary(pod)):
        return
    if summary.files and not manifest.exists:
        raise DamagedObjectError(manifest.key, "missing")
    is_newest = summary is next(w.outputs for w in reversed(pod.writers) if w.outputs)
    if summary.complete and is_newest and len(manifest.files) < summary.files:
        problem = f"it has only {len(manifest.files)} of its {summary.files} entries"
        raise DamagedObjectError(manifest.key, problem)


async def each_file(
    store: Store, work: Callable[[StoredFile], Awaitable[None]], files: list[StoredFile]
) -> None:
    """Call `work` on many small files at once, then on two large ones, to bound the memory."""
    large = store.limits.chunk_size // 2
    await in_parallel(work, (file for file in files if file.entry.size < large))
    await in_parallel(work, (file for file in files if file.entry.size >= large), 2)


def _name_copies(whole: StoredFile | None, later: StoredFile | None) -> list[StoredFile]:
    """Give the file's name to the copy that is more likely right, and a suffix to the other."""
    if not (whole and later):
        return [file for file in (whole, later) if file]
    if later.entry.relation == "extends":
        return [later]
    if later.entry.relation == "follows":
        return [later, whole._replace(path=f"{whole.path}.earlier")]
    return [whole, later._replace(path=f"{later.path}.unsettled")]
