"""Records one pod's versions, its services and owners, and the events of them all."""

import asyncio

from jobtape_archive.common import clock
from jobtape_archive.format.objects.batches import put_batch
from jobtape_archive.model.events import notes_from_events, notes_from_owner
from jobtape_archive.model.fields import Json
from jobtape_archive.model.notes import latest_notes
from jobtape_archive.model.pods import Note, PodInfo
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.objects.pending import PendingObjects
from jobtape_monitors.objects.related import RelatedObjectCache, RelatedObjects

_QUICK_SECONDS = 1
_LOOK_SECONDS = 15
_EVENTS_LAG = 2  # seconds by which an event may trail the change that it is about


class ObjectMonitor:
    def __init__(
        self, store: Store, pod: PodInfo, writer: str, related: RelatedObjectCache
    ) -> None:
        self.notes: list[Note] = []  # what events and owners say of the pod, for `advance`
        self._store, self._pod, self._writer, self._related = store, pod, writer, related
        self._unstored = PendingObjects()
        self._metadata: Json | None = None
        self._changed = 0.0
        self._seq = 0
        self._unseen: list[str] = []
        self._flushing = asyncio.Lock()

    @property
    def problems(self) -> list[str]:
        dropped = self._unstored.dropped
        lost = f"{dropped} object versions or events were dropped before they could be stored."
        return [*self._unseen, lost] if dropped else self._unseen

    def update(self, pod: Json) -> None:
        """Call this with each version of the pod. It ignores a repeat, and bare metadata."""
        if "spec" in pod and self._unstored.add_object("pod", pod, clock.now()):
            needed = ("namespace", "uid", "labels", "ownerReferences")
            self._metadata = {key: pod["metadata"].get(key) for key in needed}
            self._changed = clock.monotonic()

    async def flush(self, final: bool = False) -> None:
        """Store what is new. `final` looks afresh and holds nothing back. Raises StoreError."""
        async with self._flushing:
            look = asyncio.create_task(self._look(final), name=f"objects of {self._pod.name}")
            try:
                # A slow API server must not cost what is at hand: there may be only seconds left.
                done, _ = await asyncio.wait([look], timeout=_QUICK_SECONDS)
                if not done:
                    await self._put(final)
                await look
            finally:
                look.cancel()
            await self._put(final)

    async def _look(self, final: bool) -> None:
        if self._metadata is None:
            return
        now = clock.monotonic()
        since = now if final else min(now, self._changed + _EVENTS_LAG)
        try:
            async with asyncio.timeout(_LOOK_SECONDS):
                self._add(await self._related.around({"metadata": self._metadata}, since))
        except TimeoutError:
            self._unseen = ["The API server did not give the pod's events in time."]

    def _add(self, found: RelatedObjects) -> None:
        now, notes = clock.now(), self.notes.copy()
        for service in found.services:
            self._unstored.add_object("service", service, now)
        for owner in found.owners:
            if redacted := self._unstored.add_object("owner", owner, now):
                notes += notes_from_owner(self._pod, redacted)
        notes += notes_from_events(self._pod, self._unstored.add_events(found.events, now))
        self.notes = latest_notes(notes)
        self._unseen = list(dict.fromkeys(found.problems))

    async def _put(self, everything: bool) -> None:
        if batch := self._unstored.batch(clock.now(), everything):
            # A write that failed may have landed all the same, so its name is not used again.
            self._seq += 1
            try:
                await put_batch(self._store, self._pod.folder, self._writer, self._seq - 1, batch)
            except StoreError:
                self._unstored.refused()
                raise
            self._unstored.stored(batch)
