"""While the store is down, logs wait in memory, then on disk, and never past their bounds."""

import os
import tempfile

import pytest

from jobtape_archive.format.logs.links import judge
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.logs.process import ProcessLogMonitor
from jobtape_monitors.logs.spool import SpoolBudget
from jobtape_monitors.monitor import Destination, Summary
from tests.support.flaky_store import FlakyStore
from tests.support.pod_objects import api_pod, identify

MEMORY, DISK = 30_000, 100_000


@pytest.fixture
def spool_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    return tmp_path


async def print_through_an_outage(count):
    """Each line makes a segment of about 10 kB."""
    store, budget = FlakyStore(), SpoolBudget(MEMORY, DISK)
    log = ProcessLogMonitor(budget, Destination(store, identify(api_pod()), "writer"))
    lines = [os.urandom(10_000).hex().encode() + b"\n" for _ in range(count)]
    for line in lines:
        await log.write(1, line)
        with pytest.raises(StoreError):
            await log.flush()
    return store, budget, log, lines


async def end(store, log):
    store.down = False
    await log.flush()
    await log.write(1, b"last\n")
    await log.drain()
    await log.flush()
    await log.close()
    log.summarize(summary := Summary())
    return judge(summary.logs[0].links, recording=False)


async def test_what_waited_on_disk_is_stored_in_order_and_then_removed(spool_folder):
    store, budget, log, lines = await print_through_an_outage(10)
    assert {path.stat().st_mode & 0o777 for path in spool_folder.iterdir()} == {0o600}

    verdict = await end(store, log)

    assert (verdict.state, store.lines()) == ("complete", [*lines, b"last\n"])
    assert (list(spool_folder.iterdir()), budget) == ([], SpoolBudget(MEMORY, DISK))


async def test_a_full_spool_is_a_declared_gap_and_grows_no_further(spool_folder):
    store, budget, log, lines = await print_through_an_outage(100)
    assert sum(path.stat().st_size for path in spool_folder.iterdir()) <= DISK
    assert budget.memory > -2 * len(lines[0])

    verdict = await end(store, log)

    assert [(hole.kind, hole.reason) for hole in verdict.holes] == [("gap", "spool-full")]
    *kept, last = store.lines()
    assert (kept, last) == (lines[: len(kept)], b"last\n")
    assert 10 <= len(kept) <= 15


async def test_a_disk_that_cannot_be_written_is_a_full_spool(spool_folder):
    spool_folder.rmdir()
    store, _, log, lines = await print_through_an_outage(10)

    verdict = await end(store, log)

    assert [hole.reason for hole in verdict.holes] == ["spool-full"]
    assert store.lines()[:3] == lines[:3]
