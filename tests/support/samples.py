"""Samples for a pod's record, and a source that plays a function of time."""

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.format import layout
from jobtape_archive.format.documents import encode
from jobtape_archive.format.samples.batches import SampleWriter
from jobtape_archive.model.samples import Sample
from jobtape_archive.store.blocking import wait
from jobtape_monitors.resources.source import Counters, Reading, Source, sample_of
from jobtape_reader.query.catalog import find_run
from tests.support.pod_objects import at

MIB = 2**20


class Played(Source):
    """`memory` gives the MiB at so many seconds from the container's start."""

    name, interval, shortest_interval = "cgroup", 2, 0.25

    def __init__(self, memory, cores=0.5):
        self._memory, self._cores = memory, cores

    async def read(self, target, max_age):
        readings = []
        for container in target.containers:
            age = (clock.now() - container.started).total_seconds()
            sample = sample_of(container, self.name, clock.now(), int(self._memory(age) * MIB))
            readings.append(Reading(sample, Counters(self._cores * age)))
        return readings


def memory(size_at, until, every=10, limit=1024, since=1, **fields):
    """Samples of the container `main`. Sizes are in MiB, and times in seconds."""
    seconds = [since + every * n for n in range(int((until - since) / every) + 1)]
    return [
        Sample(
            time=at(second),
            seconds=every,
            **{"source": "cgroup", "container": "main", "instance": 0, **fields},
            memory_bytes=int(size_at(second) * MIB),
            memory_peak_bytes=int(size_at(second) * MIB),
            memory_limit_bytes=limit and limit * MIB,
        )
        for second in seconds
    ]


def add_samples(store, run, samples, pod=0, batch_size=10_000, **fields):
    """Store them in the name of the pod's writer. `fields` are more of that writer's."""
    record = find_run(store, run).pods[pod]
    [writer] = record.writers
    batches = SampleWriter(store, record.info.folder, writer.id)
    for start in range(0, len(samples), batch_size):
        for sample in samples[start : start + batch_size]:
            batches.add(sample)
        wait(batches.flush(final=True))
    writer = replace(writer, samples=batches.summary([], []), **fields)
    wait(store.put(layout.writer_key(record.info.folder, writer.id), encode(writer)))
