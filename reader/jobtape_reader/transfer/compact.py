"""Packs the logs and samples of ended pods, and rebuilds the index."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format import layout
from jobtape_archive.format.heartbeats import delete_old_heartbeats
from jobtape_archive.format.logs.listing import find_chains
from jobtape_archive.format.logs.packing import pack_chain
from jobtape_archive.format.packing import Packing
from jobtape_archive.format.samples.packs import pack_samples
from jobtape_archive.format.stalls import notice_key
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import NewerFormatError
from jobtape_reader.query.catalog import PodRecord, subfolders
from jobtape_reader.query.names import check_namespace
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.indexer import Indexer

_PODS_AT_ONCE = 8  # each may hold a pack in memory
_SAVE_SECONDS = 60  # between saves of the index, so that a killed pass loses little


@dataclass
class Compacted:
    """What a pass has done so far."""

    runs: int = 0
    diagnosed: int = 0
    packing: Packing = field(default_factory=Packing)
    too_new: list[NewerFormatError] = field(default_factory=list)

    @property
    def damaged(self) -> list[JobtapeError]:
        """An error for each object that was skipped, as damaged or as being of a newer format."""
        return [*self.packing.damaged, *self.too_new]

    @property
    def error_count(self) -> int:
        return len(self.packing.damaged) + len(self.too_new)

    def facts(self) -> dict[str, int]:
        """Return the JSON of `compact`."""
        packed = {"packs": self.packing.packs, "objects_packed": self.packing.objects}
        return {"runs": self.runs, "diagnosed": self.diagnosed, **packed}


async def compact(
    store: Store,
    namespace: str | None,
    diagnoses: Diagnoses,
    report: Callable[[Compacted], None] = lambda _: None,
) -> Compacted:
    """Compact one namespace, or all. `report` is called about once a minute."""
    if namespace is not None:
        check_namespace(namespace)
    done = Compacted()
    for each in [namespace] if namespace else await subfolders(store, ""):
        await _Pass(store, each, diagnoses, done, report).run()
    return done


class _Pass:
    def __init__(
        self,
        store: Store,
        namespace: str,
        diagnoses: Diagnoses,
        done: Compacted,
        report: Callable[[Compacted], None],
    ) -> None:
        self._store, self._namespace, self._done, self._report = store, namespace, done, report
        self._indexer = Indexer(store, namespace, diagnoses, is_thorough=True)
        self._pod_slots = asyncio.Semaphore(_PODS_AT_ONCE)
        self._next_save = clock.monotonic() + _SAVE_SECONDS

    async def run(self) -> None:
        await self._indexer.begin()
        await in_parallel(self._compact_run, self._indexer.names)
        await self._indexer.save()
        await delete_old_heartbeats(self._store, self._namespace)
        self._done.diagnosed += self._indexer.diagnosed

    async def _compact_run(self, name: str) -> None:
        attempts, entry = [], None
        # If this fails, the run is not indexed, but those of its logs that can be read are packed.
        with self._skipping_newer_formats():
            attempts = await self._indexer.read(name)
            entry = await self._indexer.enter(name, attempts)
        if (
            entry
            and not attempts
            and (known := self._indexer.index.runs.get(name))
            and known.attempts
        ):
            # An older release's `prune` leaves this behind.
            await self._store.delete(notice_key(self._namespace, name))
        if attempts and not (entry and entry.is_packed):
            errors_before = self._done.error_count
            self._done.packing.damaged.extend(attempts[0].damaged)
            await in_parallel(
                self._pack, (x for each in attempts for x in each.pods if x.is_settled)
            )
            if entry and entry.is_settled and self._done.error_count == errors_before:
                entry = replace(entry, is_packed=True)
        if entry:
            self._indexer.add(entry)
            self._done.runs += bool(attempts)
        if clock.monotonic() > self._next_save:
            self._next_save = clock.monotonic() + _SAVE_SECONDS
            await self._indexer.save()
            self._report(self._done)

    async def _pack(self, pod: PodRecord) -> None:
        store, folder, done = self._store, pod.info.folder, self._done.packing
        async with self._pod_slots:
            for chain, first_page in (await find_chains(store, folder)).items():
                if len(first_page.entries) > 1 or first_page.goes_on_after:
                    with self._skipping_newer_formats():
                        await pack_chain(store, layout.chain_folder(folder, *chain), done)
            for writer in pod.writers:
                count = writer.samples.batch_count if writer.samples else 0
                with self._skipping_newer_formats():
                    await pack_samples(store, folder, writer.id, range(count), done)

    @contextmanager
    def _skipping_newer_formats(self) -> Iterator[None]:
        """Note an object that a later release wrote, so that it does not stop the whole pass."""
        try:
            yield
        except NewerFormatError as error:
            self._done.too_new.append(error)
