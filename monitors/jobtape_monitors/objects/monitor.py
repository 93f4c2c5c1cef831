"""Records one pod's versions, its services and owners, and the events of them all."""

import asyncio

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import stop
from jobtape_archive.format.objects.batches import BatchRange, put_batch, with_batch
from jobtape_archive.model.events import notes_from_events, notes_from_owner
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.notes import latest_notes
from jobtape_archive.model.pods import Note
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.monitor import Destination, Monitor, Summary
from jobtape_monitors.objects.pending import PendingObjects
from jobtape_monitors.objects.related import RelatedObjectCache, RelatedObjects

_QUICK_SECONDS = 1
_FETCH_SECONDS = 15
_EVENTS_LAG = 2  # seconds by which an event may trail the change that it is about


class ObjectMonitor(Monitor):
    """Stores each version of a pod. At each flush it also fetches services, owners and events."""

    def __init__(self, related: RelatedObjectCache, destination: Destination) -> None:
        self._related = related
        self._store, self._pod, self._writer = destination
        self._pending = PendingObjects()
        self._notes: list[Note] = []
        self._metadata: Json | None = None
        self._owner_labels: dict[str, str] = {}
        self._changed = 0.0
        self._seq = 0
        self._stored: list[BatchRange] = []
        self._fetch_problems: list[str] = []
        self._flushing = asyncio.Lock()

    @property
    def problems(self) -> list[str]:
        dropped = self._pending.dropped
        lost = (
            f"{dropped} object versions or events were dropped, because too many were waiting to "
            "be stored. Check that the store is reachable."
        )
        return [*self._fetch_problems, lost] if dropped else self._fetch_problems

    @property
    def notes(self) -> list[Note]:
        return self._notes

    def summarize(self, summary: Summary) -> None:
        summary.batches = self._stored
        summary.labels = self._owner_labels | summary.labels

    def update(self, pod: Json) -> None:
        """Take a version of the pod. A repeat is ignored, and so is bare metadata."""
        if "spec" in pod and self._pending.add_object("pod", pod, clock.now()):
            needed = ("namespace", "uid", "labels", "ownerReferences")
            self._metadata = {key: pod["metadata"].get(key) for key in needed}
            self._changed = clock.monotonic()

    async def flush(self, *, final: bool = False, timeout: float | None = None) -> None:
        """Store what is new.

        `final` bypasses the cache, and stores everything. Raises StoreError.
        """
        async with asyncio.timeout(timeout), self._flushing:
            fetch = asyncio.create_task(
                self._fetch_related(final), name=f"objects of {self._pod.name}"
            )
            try:
                # Store what is buffered without waiting for a slow API server: there may be only
                # seconds left.
                done, _ = await asyncio.wait([fetch], timeout=_QUICK_SECONDS)
                if not done:
                    await self._put(final)
                await fetch
            finally:
                await stop(fetch)
            await self._put(final)

    async def _fetch_related(self, final: bool) -> None:
        if self._metadata is None:
            return
        now = clock.monotonic()
        since = now if final else min(now, self._changed + _EVENTS_LAG)
        try:
            async with asyncio.timeout(_FETCH_SECONDS):
                self._add(await self._related.fetch_related({"metadata": self._metadata}, since))
        except TimeoutError:
            self._fetch_problems = [
                f"The API server did not return the pod's events within {_FETCH_SECONDS} s, so "
                "some may be missing from the record."
            ]

    def _add(self, found: RelatedObjects) -> None:
        now, notes = clock.now(), self._notes.copy()
        for service in found.services:
            self._pending.add_object("service", service, now)
        for owner in reversed(found.owners):  # the nearest owner's labels win
            self._owner_labels |= dig(owner, "metadata", "labels") or {}
        for owner in found.owners:
            if redacted := self._pending.add_object("owner", owner, now):
                notes += notes_from_owner(self._pod, redacted, now)
        notes += notes_from_events(self._pod, self._pending.add_events(found.events, now))
        self._notes = latest_notes(notes)
        self._fetch_problems = list(dict.fromkeys(found.problems))

    async def _put(self, everything: bool) -> None:
        if batch := self._pending.batch(clock.now(), everything):
            # A write that failed may have landed all the same, so its name is not used again.
            self._seq += 1
            try:
                await put_batch(self._store, self._pod.folder, self._writer, self._seq - 1, batch)
            except StoreError:
                self._pending.refused()
                raise
            self._pending.stored(batch)
            self._stored = with_batch(self._stored, self._seq - 1)
