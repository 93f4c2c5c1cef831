"""Makes the objects of long runs and of full buckets in memory, and writes them to a store."""

import random
from pathlib import Path

from msgspec.structs import replace

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format import layout
from jobtape_archive.format.documents import decode, encode
from jobtape_archive.format.samples.batches import SampleWriter
from jobtape_archive.format.writers import Writer
from jobtape_archive.model.samples import Sample
from jobtape_archive.store.blocking import wait
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, at

LAST_WORDS = b"ModuleNotFoundError: No module named 'yaml'"
SECONDS_IN_A_BATCH = 240


class Objects(dict):
    """Takes the place of a store for what only writes."""

    async def put(self, key, data):
        self[key] = data

    def write_to(self, store, at_once=32):
        wait(in_parallel(lambda key: store.put(key, self[key]), self, at_once))

    def write_files(self, folder):
        """Much faster than a store's own writes, which wait for the disk."""
        for parent in {Path(folder, key).parent for key in self}:
            parent.mkdir(parents=True, exist_ok=True)
        for key, data in self.items():
            Path(folder, key).write_bytes(data)
        return self


def line(number):
    return b"step %d loss 0.%06d" % (number, random.Random(number).getrandbits(19))


def long_pod(store, hours, *, every=10, lines=2, status="failed", **pod):
    """A pod that stored a segment of `lines` lines every so many seconds."""
    made, count = RecordedPod(store, **pod), round(hours * 3600 / every)
    log = made.log()
    for number in range(count):
        text = [line(number * lines + n) for n in range(lines)]
        if status == "failed" and number == count - 1:
            text[-1] = LAST_WORDS
        log.add(stamped(text, NOON + number * every, every / lines))
    if status != "running":
        log.end()
    return made.save(status, lasted=hours * 3600)


def add_samples(objects, pod, hours):
    """Those of one container every 10 s, and of one volume every minute."""
    batches = SampleWriter(objects, pod.info.folder, "test")

    async def store_them():
        for second in range(10, round(hours * 3600) + 1, 10):
            use = {"cpu_cores": 1.5, "cpu_peak_cores": 2, "memory_limit_bytes": 2**34}
            use |= dict.fromkeys(("memory_bytes", "memory_peak_bytes"), 2**30 + second)
            taken = Sample(time=at(second), seconds=10, source="cgroup")
            batches.add(replace(taken, container="main", instance=0, **use))
            if second % 60 == 0:
                sizes = {"disk_used_bytes": second, "disk_free_bytes": 2**40}
                batches.add(replace(taken, seconds=60, source="statvfs", volume="/out", **sizes))
            if second % SECONDS_IN_A_BATCH == 0:
                await batches.flush(final=True)

    wait(store_them())
    key = layout.writer_key(pod.info.folder, "test")
    writer = decode(key, objects[key], Writer)
    objects[key] = encode(replace(writer, samples=batches.summary([], [])))


def short_run(store, name, status="succeeded", *, last_words=LAST_WORDS, labels=None, **pod):
    """A run of one pod that printed a line, and that ended a minute after its creation."""
    state = {key: pod.pop(key) for key in ("node", "lasted") if key in pod}
    made = RecordedPod(store, **{"name": f"{name}-0", "run": name, **pod})
    printed = last_words if status == "failed" else b"hello"
    log = made.log().add(stamped([printed], made.info.created.timestamp() + 1))
    if status != "running":
        log.end()
    return made.save(status, fields={"labels": labels or {}}, **state)


def wide_run(store, pods, name="wide", **info):
    """A failed run of many pods. The one in the middle failed first, and the others lost it."""
    for index in range(pods):
        pod = RecordedPod(store, f"{name}-{index}", f"worker-{index}", run=name, **info)
        is_first = index == pods // 2
        words = LAST_WORDS if is_first else b"RuntimeError: Connection closed by peer [10.0.0.1]:29"
        pod.printed(line(0), line(1), words, start=50 if is_first else 55)
        pod.save("failed", lasted=60 if is_first else 65)
