"""One replica's part of a checkpoint in the store: its files first, its manifest last."""

import hashlib
import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

from jobtape_archive.common.names import is_foreign
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.documents import encode, load
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.paths import checkpoint_key, checkpoints_folder, manifests_folder
from jobtape_archive.format.files.summary import PartSummary
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

_GENERATION = re.compile(r"/(\d{8}T\d{6}\.\d{6}Z-[0-9a-f]{8})/")


class PartManifest(Document, kw_only=True):
    """The object whose presence publishes a part."""

    summary: PartSummary
    files: list[FileEntry]
    pointers: list[FileEntry] = []
    older: list[str] = []
    checksum: str = ""  # of `files` and `pointers`


class Part(NamedTuple):
    """What one replica stored of one checkpoint."""

    pod: str  # the folder of the pod that stored it
    summary: PartSummary
    files: list[FileEntry]  # empty where only a writer's summary was read
    pointers: Sequence[FileEntry] = ()  # files beside it, through which the trainer finds it
    older: Sequence[str] = ()  # the versions on disk that were saved before it

    def key(self, entry: FileEntry) -> str:
        """Return the key of one of its files or pointers."""
        name, path = self.summary.name, entry.path
        if entry in self.pointers:
            path = f"{name}/.beside/{path.rpartition('/')[2]}"
        return checkpoint_key(self.pod, name, self.summary.generation, path)


def generation_of(saved: datetime, listing: Iterable[tuple[str, int, int]]) -> str:
    """Return a save's ID.

    It depends only on the files, so a retried upload reuses the same keys.
    """
    digest = hashlib.sha256(repr(sorted(listing)).encode()).hexdigest()
    return f"{generation_time(saved)}-{digest[:8]}"


def generation_time(saved: datetime) -> str:
    return f"{saved:%Y%m%dT%H%M%S.%fZ}"


async def publish(store: Store, part: Part) -> None:
    """Store a part's manifest. Its files must be there already."""
    manifest = PartManifest(
        summary=part.summary, files=part.files, pointers=list(part.pointers), older=list(part.older)
    )
    manifest.checksum = _checksum(manifest)
    await store.put(_manifest_key(part.pod, part.summary.generation), encode(manifest))


async def withdraw(store: Store, part: Part) -> None:
    """Delete a part's manifest. `delete_files` removes the rest."""
    await store.delete(_manifest_key(part.pod, part.summary.generation))


async def load_parts(
    store: Store, pods: Iterable[str], damaged: list[DamagedObjectError]
) -> list[Part]:
    """Return these pods' published parts. Manifests that cannot be read are added to `damaged`."""
    keys: list[tuple[str, str]] = []
    parts: list[Part] = []

    async def find(pod: str) -> None:
        entries = await store.walk(f"{manifests_folder(pod)}/checkpoints")
        keys.extend(
            (pod, e.key) for e in entries if e.key.endswith(".json") and not is_foreign(e.key)
        )

    async def read(found: tuple[str, str]) -> None:
        try:
            manifest = await load(store, found[1], PartManifest)
            if not _is_intact(manifest):
                raise DamagedObjectError(
                    found[1], "its list of files does not match its checksum or its file count"
                )
            lists = manifest.files, manifest.pointers, manifest.older
            parts.append(Part(found[0], manifest.summary, *lists))
        except MissingObjectError:
            pass  # deleted since the listing
        except DamagedObjectError as error:
            damaged.append(error)

    await in_parallel(find, pods)
    await in_parallel(read, keys)
    return sorted(parts, key=lambda part: (part.summary.generation, part.pod))


async def delete_files(store: Store, pod: str, should_delete: Callable[[str, str], bool]) -> None:
    """Delete the files of each name and generation that `should_delete` picks."""
    folder = checkpoints_folder(pod)
    keys = [
        entry.key
        for entry in await store.walk(folder)
        if (generation := _GENERATION.search(entry.key, len(folder)))
        and should_delete(entry.key[len(folder) + 1 : generation.start()], generation[1])
    ]
    await in_parallel(store.delete, keys)


def _checksum(manifest: PartManifest) -> str:
    entries = (*manifest.files, *manifest.pointers)
    lines = (f"{entry.path}\0{entry.sha256}\0{entry.link or ''}\n" for entry in entries)
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def _is_intact(manifest: PartManifest) -> bool:
    is_complete = sum(not entry.folder for entry in manifest.files) == manifest.summary.count
    return is_complete and manifest.checksum in ("", _checksum(manifest))


def _manifest_key(pod: str, generation: str) -> str:
    return f"{manifests_folder(pod)}/checkpoints/{generation}.json"
