"""Seeded lives of a training job: it saves, the store fails, clocks step, and its pods are killed.

The real file monitor and the real restore run on real files, in virtual time. After each life, the
trainer must find one whole save, no older than the last one that was whole in the store.
"""

import asyncio
import os
import random
import re
import shutil
from collections import Counter
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

from jobtape.recorders.monitors import file_monitor
from jobtape.recorders.restore.choose import restore
from jobtape.recorders.writer_file import WriterFile
from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.format.checkpoints.parts import load_parts
from jobtape_archive.format.checkpoints.sets import assemble
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.backends.folder import FolderBackend
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.monitor import FileMonitor
from jobtape_monitors.monitor import Destination
from jobtape_reader.query.catalog import load_attempts
from jobtape_reader.query.files.checkpoints import lost_parts
from tests.support.clock import VirtualTimeLoop
from tests.support.shapes import SHAPES

LIVES = 3
SYNC_SECONDS = 10
_LABEL = re.compile(rb"save (\d{5}) of step (\d{5})")


def run_schedule(seed, scratch):
    """Raises AssertionError for a torn or a stale restore. Returns counts of what happened."""

    def stat_of(found):  # utime cannot set a ctime, which would betray the real time
        return Stat(found.st_size, *[found.st_mtime_ns] * 2, found.st_ino, found.st_mode)

    with asyncio.Runner(loop_factory=OneThreadLoop) as runner, patch.object(Stat, "of", stat_of):
        return runner.run(Schedule(seed, Path(scratch), runner.get_loop()).run())


class OneThreadLoop(VirtualTimeLoop):
    """Does the work of threads itself, so that a seed gives the same order of events."""

    def run_in_executor(self, executor, func, *args):
        future = self.create_future()
        try:
            self.call_soon(_settle, future, future.set_result, func(*args))
        except Exception as error:
            self.call_soon(_settle, future, future.set_exception, error)
        return future


def _settle(future, how, outcome):
    if not future.done():
        how(outcome)


class Node:
    """One replica's clock. Its time of day can step; its monotonic time cannot."""

    def __init__(self, loop):
        self.shift_ns, self.monotonic, self._loop = 0, loop.monotonic, loop

    def time_ns(self):
        return self._loop.time_ns() + self.shift_ns


class FaultyFolder(FolderBackend):
    """Calls `before` ahead of each request, and may lose the reply to a write."""

    def __init__(self, before, loses_reply):
        super().__init__(StoreLimits(tries=1))
        self._before, self._loses_reply = before, loses_reply

    async def put(self, path, body):
        self._before()
        await super().put(path, body)
        if self._loses_reply():
            raise ConnectionError("the reply was lost")

    async def get(self, *arguments):
        self._before()
        return await super().get(*arguments)

    async def list(self, *arguments):
        self._before()
        return await super().list(*arguments)

    async def delete(self, *arguments):
        self._before()
        await super().delete(*arguments)


class Replica:
    """One pod: its disk, its recorder and its link to the store."""

    def __init__(self, world, rank, life):
        self.world, self.rank, self.node = world, rank, world.nodes[rank]
        self.out = world.scratch / f"disk-{rank}-{0 if world.volumes_last else life}"
        self.out.mkdir(exist_ok=True)
        self.requests_left = float("inf")  # until it is killed
        self.config = SidecarConfig(image="jobtape", outputs=[str(self.out)], **world.settings)
        self.store = Store(world.url, StoreLimits(tries=1))
        self.store._backend = FaultyFolder(self._before_a_request, partial(world.fails, 0.2))
        self.info = PodInfo(
            namespace="ml",
            name=f"worker-{rank}-{life}",
            uid=f"{rank}{life}",
            run="train",
            replica=f"worker-{rank}",
            submission="one",
            created=datetime.fromtimestamp(world.loop.time_ns() // 10**9, UTC),  # by the API server
        )
        self.start_sidecar()

    def start_sidecar(self):
        with clock.use(self.node):
            self.writer = WriterFile(self.store, self.info, "sidecar", SYNC_SECONDS)
            usual = file_monitor(self.config, Destination(self.store, self.info, self.writer.id))
            options = usual.options._replace(process_started=clock.timestamp())
            self.monitor = FileMonitor(self.store, self.info, options, usual.attempt_pods)

    async def sync(self, last=False):
        with clock.use(self.node), suppress(StoreError):
            await self.writer.write(PodState(status="running"), outputs=self.monitor.summary)
            await (self.monitor.finish_uploads(None) if last else self.monitor.upload())
            state = PodState(status="failed" if last else "running")
            await self.writer.write(state, outputs=self.monitor.summary, closed=last)
        await self.world.note_what_is_published()

    @contextmanager
    def changing(self, name):
        """Give a file, and the folders whose entries change, the time of this node."""
        path = self.out / name
        missing = [each for each in (path, *path.parents) if not each.exists()]
        path.parent.mkdir(parents=True, exist_ok=True)
        yield path
        changed = [path, *(each.parent for each in missing)] if path.exists() else [path.parent]
        for each in changed:
            os.utime(each, ns=(self.node.time_ns(),) * 2)

    def _before_a_request(self):
        self.requests_left -= 1
        if self.requests_left < 0 or self.world.fails(1):
            raise ConnectionError("down")
        if self.world.job and self.world.random.random() < 0.03:  # the job does not wait for us
            self.world.advance_the_job()


class Schedule:
    def __init__(self, seed, scratch, loop):
        self.random = pick = random.Random(seed)
        self.scratch, self.loop, self.url = scratch, loop, str(scratch / "store")
        self.name = list(SHAPES)[seed % len(SHAPES)]
        self.shape = SHAPES[self.name]
        self.writers = pick.randint(1, self.shape.most_writers)
        self.nodes = [Node(loop) for _ in range(self.writers)]
        self.volumes_last = pick.random() < 0.3
        self.fault_rate, self.steps_clocks = pick.choice([0, 0, 0.02, 0.1]), pick.random() < 0.5
        self.settings = self.shape.settings | {
            "store": self.url,
            "restore": True,
            "replicas": f"worker-0..{self.writers - 1}",
            "keep_checkpoints": pick.choice([None, 1, 1, 2]),
        }
        self.counts = Counter({f"{self.writers} writers": 1})
        self.folders, self.replicas, self.job = [], [], None
        self.saves = self.finished = self.published = 0  # each save of any life has a number
        self.down_until = 0
        self._store, self._numbers = Store(self.url), {}

    def fails(self, share):
        is_fault = self.loop.elapsed < self.down_until
        is_fault |= bool(self.job) and self.random.random() < self.fault_rate * share
        self.counts["store faults"] += is_fault
        return is_fault

    async def run(self):
        for life in range(LIVES + 1):
            self.replicas = [Replica(self, rank, life) for rank in range(self.writers)]
            self.folders += [replica.info.folder for replica in self.replicas]
            await asyncio.sleep(1)
            step = await self._restore()
            if life < LIVES:
                await self._live(step)
                await asyncio.sleep(self.random.uniform(15, 60))
        return self.counts

    async def _restore(self):
        """Restore every replica, check what the trainer would load, and return its step."""
        if self.random.random() < 0.1:
            self.down_until = self.loop.elapsed + self.random.uniform(5, 60)
        for replica in self.replicas:
            with clock.use(replica.node):
                await restore(replica.config, replica.store, replica.info)
        await self._expect_no_false_alarm()
        if not self.published:  # whatever a lasting volume holds is not of our making
            for replica in self.replicas:
                shutil.rmtree(replica.out)
                replica.out.mkdir()
            return 0
        loaded = {self._load(replica) for replica in self.replicas}
        assert len(loaded) == 1, f"{self.name}: the replicas resume from {loaded}"
        [(number, step)] = loaded
        assert number >= self.published, f"{self.name}: {number} is older than {self.published}"
        self.counts["restores"] += 1
        return step

    async def _expect_no_false_alarm(self):
        parts = await load_parts(self._store, self.folders, [])
        for attempt in await load_attempts(self._store, "ml", "train"):
            lost = [
                text for pod in attempt.pods for text in lost_parts(pod, parts, assemble(parts))
            ]
            assert not lost, f"{self.name}: {lost}"

    def _load(self, replica):
        step = self.shape.step_on_disk(replica.out)
        assert step is not None, f"{self.name}: the trainer finds nothing"
        labels = set()
        for name in self.shape.paths(step, self.writers):
            path = replica.out / name
            label = _LABEL.search(path.read_bytes()) if path.exists() else None
            assert label, f"{self.name}: {name} is missing or cut"
            assert path.read_bytes() == self._content(*map(int, label.groups())), f"{name} is cut"
            labels.add(tuple(map(int, label.groups())))
        assert len(labels) == 1, f"{self.name}: the saves {labels} are mixed"
        return labels.pop()

    def _content(self, number, step):
        return self.shape.encode(b"save %05d of step %05d " % (number, step) * 8)

    async def note_what_is_published(self):
        for checkpoint in assemble(await load_parts(self._store, self.folders, [])):
            if checkpoint.whole:
                part = checkpoint.parts[0]
                if part.summary.generation not in self._numbers:
                    data = await self._store.get(part.key(max(part.files, key=lambda e: e.size)))
                    self._numbers[part.summary.generation] = int(_LABEL.search(data)[1])
                self.published = max(self.published, self._numbers[part.summary.generation])

    async def _live(self, step):
        pick, loop, began = self.random, self.loop, self.saves
        self.job, self.job_due = self._train(step), loop.elapsed + pick.uniform(1, 20)
        end = loop.elapsed + pick.uniform(10, 90)
        due = [loop.elapsed + pick.uniform(0, SYNC_SECONDS) for _ in self.replicas]
        while (soonest := min(*due, self.job_due)) < end:
            await asyncio.sleep(max(soonest - loop.elapsed, 0))
            if soonest == self.job_due:
                self.advance_the_job()
                self._disturb()
            else:
                rank = due.index(soonest)
                await self.replicas[rank].sync()
                due[rank] = loop.elapsed + SYNC_SECONDS
        self.job = None
        await asyncio.sleep(0.2)
        is_gentle = pick.random() < 0.5
        for replica in pick.sample(self.replicas, self.writers):
            if not is_gentle:  # at once, or somewhere in its last pass
                replica.requests_left = pick.choice([0, pick.randint(1, 25), float("inf")])
            await replica.sync(last=True)
        self.counts["kills"] += 1
        is_calm = is_gentle and not (self.steps_clocks or self.fault_rate)
        was_overwritten = "{n" not in self.shape.shard[0] and self.saves > self.finished
        if is_calm and self.shape.is_proved and self.finished > began and not was_overwritten:
            assert self.published >= self.finished, f"{self.name}: {self.finished} was not stored"

    def advance_the_job(self):
        if self.loop.elapsed >= self.job_due or self.saves > self.finished:
            self.loop.elapsed += 0.001
            self.job_due = self.loop.elapsed + next(self.job)

    def _disturb(self):
        pick = self.random
        if self.fault_rate and pick.random() < 0.02:
            self.down_until = self.loop.elapsed + pick.uniform(5, 40)
        if self.fault_rate and pick.random() < 0.01:
            pick.choice(self.replicas).start_sidecar()
            self.counts["sidecar restarts"] += 1
        if self.steps_clocks and pick.random() < 0.03:
            step = timedelta(minutes=pick.choice([-60, -10, -10, 10])).total_seconds()
            for node in self.nodes if pick.random() < 0.5 else [pick.choice(self.nodes)]:
                node.shift_ns += int(step * 1e9)
            self.counts["clock steps"] += 1

    def _train(self, step):
        """Yield the seconds to wait before each next write."""
        on_disk = [step] * bool(step)
        while True:
            step += 1
            self.saves += 1
            for _ in self._save(step):
                # Only a marker can outlast a long pause in a save.
                is_long = self.shape.is_proved and self.random.random() < 0.05
                yield self.random.uniform(10, 40) if is_long else self.random.uniform(0.01, 0.5)
            self.finished = self.saves
            on_disk.append(step)
            if len(on_disk) > 2 and "{n" in self.shape.shard[0]:
                yield from self._delete(on_disk.pop(0))
            yield self.random.choice([1, 8, 15, 35])

    def _save(self, step):
        """Write one save, and yield before each write but the first."""
        for index, (rank, name, write) in enumerate(self._writes(step)):
            if index:
                yield
            with self.replicas[rank].changing(name.format(n=step)) as path:
                write(path)

    def _writes(self, step):
        shape, content = self.shape, self._content(self.saves, step)
        suffix = shape.renamed_from or ""

        def writing(data):
            return lambda path: path.write_bytes(data)

        if shape.incomplete:
            yield 0, shape.incomplete, Path.touch
        queues = [[] for _ in self.replicas]
        for name, rank in shape.paths(step, self.writers).items():
            name = name.replace("/", f"{suffix}/", 1)
            queues[rank] += [(rank, name, writing(data)) for data in (content[:90], content)]
        for rank in range(self.writers) if shape.each_marks else ():
            queues[rank].append((rank, shape.marker, writing(b"done")))
        yield from (queue.pop(0) for queue in queues)  # a training step ends on all ranks at once
        while busy := [queue for queue in queues if queue]:
            yield self.random.choice(busy).pop(0)
        if shape.marker and not shape.each_marks:
            yield 0, shape.marker.replace("/", f"{suffix}/", 1), writing(b"done")
        if suffix:
            yield 0, f"{step}{suffix}", lambda path: path.rename(path.with_name(str(step)))
        if shape.incomplete:
            yield 0, shape.incomplete, Path.unlink
        if shape.pointer:
            yield 0, shape.pointer[0], writing(shape.pointer[1].format(n=step).encode())

    def _delete(self, step):
        """Remove an old save one file at a time, as a trainer does."""
        names = [*self.shape.paths(step, self.writers), (self.shape.marker or "-").format(n=step)]
        for replica in self.replicas:
            for name in self.random.sample(names, len(names)):
                if (replica.out / name).exists():
                    yield self.random.uniform(0.11, 0.3)
                    with replica.changing(name) as path:
                        path.unlink()
            if "/" in names[0]:
                shutil.rmtree(replica.out / names[0].partition("/")[0], ignore_errors=True)
