"""How often the recorders write, and what they pack and index as they go."""

import asyncio

import pytest

from jobtape.recorders import resources
from jobtape_archive.format.index.files import load_index
from jobtape_archive.store.client import Store, open_store
from jobtape_archive.store.errors import DeniedError, StoreError
from jobtape_monitors.resources.monitor import Sources
from jobtape_reader.query.catalog import load_attempts
from tests.support.long_runs import Objects, short_run
from tests.support.runs import Requests
from tests.support.samples import Played

pytestmark = pytest.mark.usefixtures("virtual_clock")

NO_NODE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}


@pytest.fixture
def writes(monkeypatch):
    """The key of each request that S3 bills as a write, which a listing is too."""
    keys = []

    def noting(method):
        async def noted(store, key, *args, **keywords):
            keys.append(key)
            return await method(store, key, *args, **keywords)

        return noted

    for name in ("put", "page", "walk", "children", "delete_many"):
        monkeypatch.setattr(Store, name, noting(getattr(Store, name)))
    return keys


@pytest.fixture
def sampled(monkeypatch):
    """The job uses no CPU, so its silence becomes a stall, which is watched through the store."""
    monkeypatch.setattr(
        resources, "of_sidecar", lambda *_, **__: Sources([Played(lambda _: 99, 0)])
    )


async def statuses(record):
    store = open_store(str(record.store))
    names = [name for name in await store.children("ml") if not name.startswith(".")]
    return {name: (await load_attempts(store, "ml", name))[-1].status for name in names}


async def print_for(pod, seconds, every=5):
    for _ in range(seconds // every):
        pod.print(f"step {len(pod.log().lines)}")
        await asyncio.sleep(every)


@pytest.mark.parametrize(("prints", "most"), [(True, 480), (False, 110)])
async def test_a_sidecar_with_every_monitor_stays_within_its_writes_in_each_hour(
    api_server, recorders, record, sampled, writes, prints, most
):
    pod = api_server.create_pod().start().print("step 0")
    sidecar = recorders.sidecar(pod, "native", monitor_spec=True, monitor_resources=True)

    for _ in range(2):
        for _ in range(40):
            api_server.report_event(pod.object, "DNSConfigForming", "Too many", "Warning")
            await (print_for(pod, 90) if prints else asyncio.sleep(90))
        assert 0.7 * most < len(writes) <= most
        writes.clear()
    await (print_for(pod, 1000) if prints else asyncio.sleep(1000))
    pod.exit()
    await sidecar.terminate()

    assert record.log("train").splitlines() == [f"step {n}" for n in range(1 + 1640 * prints)]
    assert record.is_whole("train")
    assert len(record.paths("train/pods/*/logs/main/0/*/*.*/*")) >= 2 * prints
    assert len(record.paths("train/pods/*/logs/main/0/*/*/*")) <= 4 + 450
    assert len(record.paths("train/pods/*/samples/*/*-*")) >= 1


async def test_a_line_is_stored_within_ten_seconds_and_news_does_not_wait_for_a_heartbeat(
    api_server, recorders, record
):
    pod = api_server.create_pod(spec={"restartPolicy": "OnFailure"}).start().print("first")
    recorders.sidecar(pod, "native")
    await asyncio.sleep(300)

    for number in range(7):
        pod.print(number)
        await asyncio.sleep(11)
        assert record.log("train").split()[-1] == str(number)
    pod.exit(1)
    await asyncio.sleep(11)

    assert record.writers()[0]["state"]["containers"][0]["exits"][0]["code"] == 1


async def test_a_dead_sidecar_reads_unknown_within_210_seconds_and_a_silent_one_never(
    api_server, recorders, record
):
    sidecar = recorders.sidecar(api_server.create_pod().start(), "native")
    for _ in range(30):
        await asyncio.sleep(20)
        assert await statuses(record) == {"train": "running"}

    await sidecar.kill()
    await asyncio.sleep(210)

    assert await statuses(record) == {"train": "unknown"}


async def test_a_store_that_refuses_deletes_gets_one_pack_and_no_more(
    api_server, recorders, record, monkeypatch, caplog
):
    async def refuse(*_):
        raise DeniedError("The store denied the right to delete.")

    monkeypatch.setattr(Store, "delete_many", refuse)
    pod = api_server.create_pod().start()
    recorders.sidecar(pod, "native", sync_interval=60, stall_after="off")

    await print_for(pod, 3 * 3600, every=60)
    await asyncio.sleep(61)

    assert len(record.paths("train/pods/*/logs/main/0/*/*.*/*")) == 1
    assert caplog.text.count("no longer be merged") == 1
    assert record.log("train").splitlines() == [f"step {n}" for n in range(180)]


async def test_packing_goes_on_after_a_fault_that_passes(
    api_server, recorders, record, monkeypatch
):
    async def fail_once(*_):
        monkeypatch.setattr(Store, "delete_many", delete_many)
        raise StoreError("The store got no valid credentials.")

    delete_many = Store.delete_many
    monkeypatch.setattr(Store, "delete_many", fail_once)
    pod = api_server.create_pod().start()
    recorders.sidecar(pod, "native", sync_interval=60, stall_after="off")

    await print_for(pod, 4 * 3600, every=60)
    await asyncio.sleep(61)

    assert len(record.paths("train/pods/*/logs/main/0/*/*.*/*")) > 1
    assert record.log("train").splitlines() == [f"step {n}" for n in range(240)]


async def test_pods_that_wait_share_a_heartbeat_and_still_read_unknown_once_it_stops(
    api_server, recorders, record, writes
):
    pods = [api_server.create_pod(f"p{n}", spec={"nodeName": None}) for n in range(20)]

    def try_to_schedule(turn):
        for pod in pods:
            pod.object["status"]["conditions"] = [NO_NODE | {"message": f"0/{turn} nodes"}]
            api_server.update(pod.object)
            api_server.report_event(pod.object, "FailedScheduling", "No node", "Warning")

    try_to_schedule(0)
    collector = recorders.collector()
    await asyncio.sleep(120)
    writes.clear()
    for turn in range(1, 11):
        try_to_schedule(turn)
        await asyncio.sleep(60)
    in_ten_minutes = writes.copy()

    assert set((await statuses(record)).values()) == {"unschedulable"}
    assert 9 <= len(in_ten_minutes) <= 12
    await asyncio.sleep(1800)  # a sweep reads the runs that are new to it
    writes.clear()
    await asyncio.sleep(1800)
    assert not any("/pods" in key for key in writes)
    pods[0].start()
    await asyncio.sleep(5)
    assert (await statuses(record))["p0"] == "running"
    assert max(event["count"] for event in record.json("events", "p0")) == 11
    await collector.kill()
    await asyncio.sleep(210)
    assert set((await statuses(record)).values()) == {"unknown"}


async def test_a_waiting_pod_stores_a_new_reason_at_the_next_flush(api_server, recorders, record):
    pod = api_server.create_pod(spec={"nodeName": None})
    async with recorders.collecting():
        await asyncio.sleep(600)
        api_server.report_event(pod.object, "NotTriggerScaleUp", "The pool is at its limit")
        await asyncio.sleep(61)

        assert "NotTriggerScaleUp" in [event["reason"] for event in record.json("events", "train")]


async def test_a_collector_stores_the_diagnosis_and_the_labels_of_an_ended_run(
    api_server, recorders, record
):
    job = api_server.create("Job", "train", labels={"team": "vision"}, spec={})
    pod = api_server.create_pod("train-x", owner=job, labels={"job-name": "train"}).start()
    pod.print("ModuleNotFoundError: No module named 'yaml'").exit(1)

    await recorders.collector(once=True).wait()

    index = await load_index(open_store(str(record.store)), "ml")
    [row] = index.trusted()["train"].attempts
    assert row.diagnosis.category == "missing-dependency"
    assert row.labels == {"job-name": "train", "team": "vision"}


async def test_a_sweep_reads_few_of_the_indexed_runs_and_repairs_them_all_in_a_day(
    recorders, record, monkeypatch
):
    objects = Objects()
    for number in range(100):
        short_run(objects, f"run-{number}", created=number)
    objects.write_files(record.store).clear()
    await recorders.collector(once=True).wait()
    for number in (0, 50, 99):  # by a sidecar of the last release, which leaves no mark
        short_run(objects, f"run-{number}", submission="second", created=200)
    objects.write_files(record.store)
    requests, store = Requests(monkeypatch), open_store(str(record.store))

    async def repaired():
        runs = (await load_index(store, "ml")).runs
        return {name for name, run in runs.items() if len(run.attempts) == 2}

    await recorders.collector(once=True).wait()

    assert sum(key.endswith("/pods") for key in requests.keys) == 12
    assert "run-99" in await repaired()
    async with recorders.collecting():
        await asyncio.sleep(24 * 3600)
    assert await repaired() == {"run-0", "run-50", "run-99"}
