"""Stores a writer's samples in batches, with an overview from which a long run is read quickly."""

from collections.abc import Sequence

from jobtape_archive.common import clock
from jobtape_archive.format.compressed import SUFFIX, compress, decompress
from jobtape_archive.format.samples.summary import SamplesSummary
from jobtape_archive.model.document import Document
from jobtape_archive.model.samples import Sample, Subject, merged, thinned
from jobtape_archive.store.client import Store

BATCHES_PER_OVERVIEW = 3

_BATCH_SECONDS = 240  # with the overview, that makes 20 writes an hour
_OVERVIEW_SAMPLES = 64  # of each series
_MOST_WAITING = 2000
_XIDS_KEPT = 10


class SampleBatch(Document, kw_only=True):
    samples: list[Sample] = []


def samples_folder(pod_folder: str, writer: str) -> str:
    return f"{pod_folder}/samples/{writer}"


def batch_key(pod_folder: str, writer: str, seq: int) -> str:
    return f"{samples_folder(pod_folder, writer)}/{seq:08d}{SUFFIX}"


def overview_key(pod_folder: str, writer: str) -> str:
    return f"{pod_folder}/overviews/{writer}{SUFFIX}"


class SampleWriter:
    """Stores one writer's samples of one pod.

    Until a batch is due, the writer's file holds them.
    """

    def __init__(self, store: Store, pod_folder: str, writer: str) -> None:
        self._store, self._folder, self._writer = store, pod_folder, writer
        self._waiting: list[Sample] = []
        self._totals: dict[Subject, Sample] = {}
        self._xids: list[Sample] = []
        self._overview = compress(SampleBatch())  # kept compressed, since a collector has thousands
        self._count = 0
        self._due = clock.monotonic() + _BATCH_SECONDS

    def add(self, sample: Sample) -> None:
        self._waiting.append(sample)
        self._count_in(sample, self._totals, self._xids)

    def summary(self, unfinished: Sequence[Sample], missing: list[str]) -> SamplesSummary:
        """Return what is stored and what waits, with samples that are still being gathered."""
        totals, xids = self._totals.copy(), self._xids.copy()
        for sample in unfinished:
            self._count_in(sample, totals, xids)
        return SamplesSummary(
            batch_count=self._count,
            recent=[*self._waiting, *unfinished],
            totals=list(totals.values()),
            xids=xids,
            missing=missing,
        )

    async def flush(self, *, final: bool) -> None:
        """Store a batch if one is due. Raises StoreError, and then keeps it for the next try."""
        if len(self._waiting) > _MOST_WAITING:  # the store has been down for hours
            self._waiting = thinned(self._waiting, _OVERVIEW_SAMPLES)
        if not self._waiting or not (final or clock.monotonic() >= self._due):
            return
        samples = self._waiting.copy()
        key = batch_key(self._folder, self._writer, self._count)
        await self._store.put(key, compress(SampleBatch(samples=samples)))
        earlier = decompress(key, self._overview, SampleBatch).samples
        overview = compress(SampleBatch(samples=thinned(earlier + samples, _OVERVIEW_SAMPLES)))
        if (self._count + 1) % BATCHES_PER_OVERVIEW == 0:
            await self._store.put(overview_key(self._folder, self._writer), overview)
        del self._waiting[: len(samples)]
        self._overview, self._count = overview, self._count + 1
        self._due = clock.monotonic() + _BATCH_SECONDS

    @staticmethod
    def _count_in(sample: Sample, totals: dict[Subject, Sample], xids: list[Sample]) -> None:
        before = totals.get(sample.subject)
        totals[sample.subject] = merged([before, sample]) if before else sample
        if sample.xid:
            xids[:] = [*xids, sample][-_XIDS_KEPT:]
