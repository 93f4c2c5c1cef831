"""Loads and saves the index of one namespace, with no lock.

An index file never changes. An indexer writes new files that hold all it found in the old ones,
and then deletes the old ones. Readers load every file, and keep the newest entry for each run.
"""

import logging
import secrets
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign
from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.compressed import SUFFIX, compress, decompress
from jobtape_archive.format.index.marks import Mark, index_folder, load_marks
from jobtape_archive.format.index.rows import IndexedRun
from jobtape_archive.model.document import Document
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError, NewerFormatError

log = logging.getLogger("jobtape.read.index")

_ATTEMPTS_IN_A_FILE = 5000
_TRIES = 3


class _IndexFile(Document, kw_only=True):
    written: datetime
    runs: list[IndexedRun]


@dataclass
class Index:
    """A namespace's index, as it was when it was loaded."""

    namespace: str
    runs: dict[str, IndexedRun] = field(default_factory=dict)
    marks: list[Mark] = field(default_factory=list)
    written: datetime | None = None  # None if the namespace has no index
    keys: list[str] = field(default_factory=list)  # of the files that a save replaces

    def add(self, runs: Iterable[IndexedRun]) -> None:
        for run in runs:
            if run.name not in self.runs or run.read >= self.runs[run.name].read:
                self.runs[run.name] = run

    def unmarked(self) -> dict[str, IndexedRun]:
        """Return the runs that have no mark, so that no new writer has started on them."""
        marked = {mark.run for mark in self.marks}
        return {name: run for name, run in self.runs.items() if name not in marked}

    def trusted(self) -> dict[str, IndexedRun]:
        """Return the runs whose entries are up to date, so that a reader need not read the runs."""
        return {name: run for name, run in self.unmarked().items() if run.is_settled}


async def load_index(store: Store, namespace: str) -> Index:
    """Return the index, without any file of it that cannot be read."""
    folder = _folder(namespace)
    for _ in range(_TRIES):
        # List the marks first. An indexer deletes a mark only after it has written a new index
        # file, which the next listing then finds.
        index = Index(namespace, marks=await load_marks(store, namespace))
        keys = (key for key, _ in await store.walk(folder) if key.endswith(SUFFIX))
        keys = (key for key in keys if not is_foreign(key[len(folder) :]))
        try:
            await in_parallel(partial(_add_file, store, index), keys)
        except MissingObjectError:
            continue  # an indexer has replaced it
        return index
    return Index(namespace)


async def save_index(
    store: Store,
    namespace: str,
    changes: Iterable[IndexedRun],
    has_gone: Callable[[IndexedRun], bool] = lambda _: False,
    written: datetime | None = None,
) -> None:
    """Merge these entries into the stored index. `written` defaults to the current time."""
    index = await load_index(store, namespace)
    index.add(changes)
    now = clock.now()
    for runs in _in_files(run for run in index.runs.values() if not has_gone(run)):
        key = f"{_folder(namespace)}/{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(4)}{SUFFIX}"
        await store.put(key, compress(_IndexFile(written=written or now, runs=runs)))
    await store.delete_many(index.keys)


async def _add_file(store: Store, index: Index, key: str) -> None:
    try:
        file = decompress(key, await store.get(key), _IndexFile)
    except NewerFormatError:
        return
    except DamagedObjectError:
        log.warning("%s is damaged. `jobtape compact` rebuilds the index.", one_line(key))
    else:
        index.add(file.runs)
        index.written = max(file.written, index.written or file.written)
    index.keys.append(key)


def _in_files(runs: Iterable[IndexedRun]) -> Iterator[list[IndexedRun]]:
    """Yield the runs of each file. There is always one file, if only an empty one."""
    file: list[IndexedRun] = []
    attempts = 0
    for run in runs:
        if attempts >= _ATTEMPTS_IN_A_FILE:
            yield file
            file, attempts = [], 0
        file.append(run)
        attempts += len(run.attempts)
    yield file


def _folder(namespace: str) -> str:
    return f"{index_folder(namespace)}/runs"
