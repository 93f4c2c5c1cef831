"""The resources monitor in virtual time, with its samples read back from the store."""

import asyncio
import subprocess
from contextlib import asynccontextmanager
from functools import partial

import pytest

from jobtape import Archive
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape_archive.store.client import open_store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.resources.monitor import ResourceMonitor, Sources
from jobtape_monitors.resources.source import Source, SourceError
from tests.support.environment import program
from tests.support.pod_objects import api_pod, identify
from tests.support.samples import MIB, Played
from tests.support.scripted_pod import rfc3339

pytestmark = pytest.mark.usefixtures("virtual_clock")


def running_pod(restarts=0):
    status = {"name": "main", "state": {"running": {"startedAt": rfc3339()}}}
    status |= {"restartCount": restarts, "containerID": f"containerd://id{restarts}"}
    return api_pod(status, main={"resources": {"limits": {"memory": "1Gi", "cpu": "2"}}})


@asynccontextmanager
async def recording(folder, *groups):
    monitors = {"the resources": partial(ResourceMonitor, Sources(*groups))}
    parts = {"store": open_store(str(folder)), "monitors": monitors}
    recorder = PodRecorder(
        Recording(kind="collector", interval=60, **parts), identify(running_pod())
    )
    recorder.update(running_pod())
    async with recorder.periodic_flushes(partial(asyncio.sleep, 60), uploads=False):
        yield recorder
    await recorder.drain(10, exited=True)
    await recorder.flush(closed=True)
    await recorder.close()


class Absent(Source):
    name, interval, shortest_interval = "kubelet", 10, 1

    async def read(self, target, max_age):
        raise SourceError("There is none. Install one.")


async def test_hours_of_samples_take_few_writes_and_open_with_zstd_and_jq(tmp_path):
    async with recording(
        tmp_path, [Played(lambda age: 100 + 50 * (1000 < age < 1003))]
    ) as recorder:
        await asyncio.sleep(7200)
    run, heartbeats = Archive(tmp_path).run("train"), 7200 / 60 + 3

    [row], samples = run.top(), run.samples()
    assert recorder.destination.store.writes - heartbeats <= 2 * 30
    assert (row.memory_peak_bytes, row.memory_limit_bytes) == (150 * MIB, 2**30)
    assert (row.cpu_cores, row.cpu_limit_cores) == (pytest.approx(0.5, abs=0.01), 2)
    assert sum(sample.seconds for sample in samples) == pytest.approx(7200, abs=5)
    assert len(samples) < 7200 / 9
    line = (
        f"{program('zstd')} -dc ml/*/pods/*/samples/*/* | {program('jq')} .samples[].memory_bytes"
    )
    printed = subprocess.check_output(line, shell=True, cwd=tmp_path).split()
    assert list(map(int, printed)) == [sample.memory_bytes for sample in samples]


async def test_a_recorder_that_is_killed_loses_only_what_came_after_its_last_heartbeat(tmp_path):
    async with recording(tmp_path, [Played(lambda age: 100 + age)]):
        await asyncio.sleep(121)

        assert Archive(tmp_path).run("train").top()[0].memory_bytes > 215 * MIB
        assert list(tmp_path.glob("**/samples")) == []


async def test_it_looks_more_often_as_the_memory_nears_its_limit(tmp_path):
    slow = Played(lambda age: 100 + 20 * max(age - 300, 0))
    slow.interval, slow.shortest_interval = 10, 1
    async with recording(tmp_path, [slow]):
        await asyncio.sleep(300 + (1024 - 100) / 20 - 1)

    assert Archive(tmp_path).run("train").top()[0].memory_bytes > 0.95 * 2**30


async def test_what_a_dying_container_gives_back_is_not_its_last_use(tmp_path):
    async with recording(tmp_path, [Played(lambda age: min(1000, 1000 - 200 * (age - 100)))]):
        await asyncio.sleep(104.5)

    assert Archive(tmp_path).run("train").top()[0].memory_bytes >= 0.97 * 1000 * MIB


async def test_a_restarted_container_has_a_series_of_its_own(tmp_path):
    async with recording(tmp_path, [Played(lambda age: 100 + age)]) as recorder:
        await asyncio.sleep(100)
        recorder.update(running_pod(restarts=1))
        await asyncio.sleep(20)

    samples = Archive(tmp_path).run("train").samples()
    peaks = [max(x.memory_bytes for x in samples if x.instance == n) / MIB for n in (0, 1)]
    assert peaks == pytest.approx([200, 120], abs=3)


async def test_the_next_best_source_is_used_and_the_missing_one_is_said_once(tmp_path, caplog):
    caplog.set_level("INFO")
    async with recording(tmp_path, [Absent(), Played(lambda age: 100)]) as recorder:
        await asyncio.sleep(600)

    assert caplog.messages == ["There is none. Install one."]
    assert (recorder.problems, Archive(tmp_path).run("train").top()[0].source) == ([], "cgroup")


async def test_a_source_that_breaks_is_passed_over_and_tried_again(tmp_path):
    async with recording(tmp_path, [Played(lambda age: 100 if age > 50 else {}["anon"])]):
        await asyncio.sleep(100)

    assert Archive(tmp_path).run("train").top()[0].memory_bytes == 100 * MIB


async def test_samples_outlast_an_outage_of_the_store_in_bounded_memory(tmp_path, monkeypatch):
    async def refuse(key, data):
        raise StoreError("The store is down.")

    async with recording(tmp_path, [Played(lambda age: 100 + 50 * (100 < age < 103))]) as recorder:
        with monkeypatch.context() as outage:
            outage.setattr(recorder.destination.store, "put", refuse)
            await asyncio.sleep(8 * 3600)
            assert len(recorder.summary().samples.recent) < 2100

    samples = Archive(tmp_path).run("train").samples()
    assert max(sample.memory_peak_bytes for sample in samples) == 150 * MIB
    assert sum(sample.seconds for sample in samples) == pytest.approx(8 * 3600, abs=20)
