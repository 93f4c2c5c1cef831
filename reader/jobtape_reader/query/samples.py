"""Reads a pod's samples of resource use. Where writers overlap, the most exact source is used.

A volume keeps the series of every source, because they measure different things: one sees the pod's
share of a disk, and another the whole disk.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime

from jobtape_archive.format.compressed import load_compressed
from jobtape_archive.format.samples.batches import BATCHES_PER_OVERVIEW, SampleBatch, overview_key
from jobtape_archive.format.samples.packs import read_batches
from jobtape_archive.format.samples.summary import SamplesSummary
from jobtape_archive.model.samples import Sample, Subject, by_subject, merged
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.pods import PodRecord

_WORST_FIRST = ("metrics.k8s.io", "statvfs", "kubelet", "cgroup")


@dataclass
class Samples:
    """A pod's series, each with its oldest sample first."""

    series: dict[Subject, list[Sample]] = field(default_factory=dict)
    damaged: list[DamagedObjectError] = field(default_factory=list)

    def of_container(self, name: str | None) -> list[Sample]:
        return self.series.get(Subject(name, None, None), [])


def read_samples(store: Store, pod: PodRecord, *, in_full: bool) -> Samples:
    """Read a pod's samples.

    Without `in_full`, only the last minutes are read in detail, and the rest from an overview. That
    takes only a few requests.
    """
    found, candidates = Samples(), list[tuple[Subject, list[Sample]]]()
    for writer, summary in _summaries(pod):
        own = _of_writer(store, pod.info.folder, writer, summary, in_full, found.damaged)
        candidates += by_subject(own).items()
    spans: dict[tuple[Subject, str | None], list[tuple[datetime, datetime]]] = {}
    for subject, series in sorted(candidates, key=lambda x: _quality(x[1]), reverse=True):
        covered = spans.setdefault((subject, series[-1].source if subject.volume else None), [])
        new = (x for x in series if not any(start <= x.time <= end for start, end in covered))
        found.series.setdefault(subject, []).extend(new)
        covered.append((series[0].time, series[-1].time))
    for series in found.series.values():
        series.sort(key=lambda sample: sample.time)
    return found


def totals_of(pod: PodRecord) -> dict[Subject, Sample]:
    """Return each series merged into one sample, from the writers' files alone."""
    totals = by_subject(total for _, summary in _summaries(pod) for total in summary.totals)
    return {
        subject: max(each, key=lambda total: total.disk_share)
        if subject.volume
        else merged(sorted(each, key=lambda total: _quality([total])[0]))
        for subject, each in totals.items()
    }


def xids_of(pod: PodRecord) -> list[Sample]:
    """Return the samples that have an Xid, the oldest first."""
    xids = (xid for _, summary in _summaries(pod) for xid in summary.xids)
    return sorted(xids, key=lambda sample: sample.time)


def missing_sources(pod: PodRecord) -> list[str]:
    """Return the writers' messages about sources of samples that they could not use.

    Messages about the metrics API are dropped if a writer had exact figures from the cgroup.
    """
    is_exact = any(total.source == "cgroup" for total in totals_of(pod).values())
    messages = (message for _, summary in _summaries(pod) for message in summary.missing)
    return [message for message in messages if not (is_exact and "metrics.k8s.io" in message)]


def _summaries(pod: PodRecord) -> Iterator[tuple[str, SamplesSummary]]:
    return ((writer.id, writer.samples) for writer in pod.writers if writer.samples)


def _quality(series: list[Sample]) -> tuple[int, datetime]:
    source = series[-1].source
    return _WORST_FIRST.index(source) if source in _WORST_FIRST else 0, series[-1].time


def _of_writer(
    store: Store,
    folder: str,
    writer: str,
    summary: SamplesSummary,
    in_full: bool,
    damaged: list[DamagedObjectError],
) -> list[Sample]:
    def samples_in(batches: Iterable[SampleBatch | DamagedObjectError]) -> Iterator[Sample]:
        for batch in batches:
            if isinstance(batch, DamagedObjectError):
                damaged.append(batch)
            else:
                yield from batch.samples

    first = 0 if in_full else max(summary.batch_count - BATCHES_PER_OVERVIEW, 0)
    batches = read_batches(store, folder, writer, range(first, summary.batch_count))
    samples = [*samples_in(batches), *summary.recent]
    if not first:
        return samples
    firsts = {subject: series[0] for subject, series in by_subject(samples).items()}
    overview = wait(load_compressed(store, overview_key(folder, writer), SampleBatch))
    for sample in samples_in([overview]):
        # An overview sample that overlaps the batches is kept, as it has the peaks before them.
        if sample.subject not in firsts or sample.start < firsts[sample.subject].start:
            samples.append(sample)
    return samples
