"""The collector, through the lives of the pods that it records."""

import asyncio
import socket

import pytest

from tests.support.processes import free_port
from tests.support.recorders import until
from tests.support.webhook import fetch

pytestmark = pytest.mark.usefixtures("virtual_clock")


async def test_two_shards_record_every_pod_once_and_not_again(api_server, recorders, record):
    job = api_server.create("Job", "train", spec={"completions": 6, "parallelism": 6})
    pods = [api_server.create_pod(f"train-{letter * 5}", owner=job) for letter in "bcdfgh"]
    for pod in pods:
        pod.start().print("hello").exit()

    await recorders.command("collect", "--once", "--shard", "0/2")
    first_share = len(record.writers())
    await recorders.command("collect", "--once", "--shard", "1/2")
    stored = record.paths("**/*")
    await recorders.collector(once=True).wait()

    assert 0 < first_share < 6
    assert sorted(w["pod"]["uid"] for w in record.writers()) == sorted(pod.uid for pod in pods)
    assert record.log("train") == "hello\n" * 6
    assert record.paths("**/*") == stored


async def test_an_end_is_stored_at_once_and_told_once_with_its_cause(
    api_server, recorders, record, webhook
):
    port = free_port()
    async with recorders.collecting(sync_interval=600, notify=webhook.url, metrics_port=port):
        pod = api_server.create_pod("train-x7k2p", owner=api_server.create("Job", "train", spec={}))
        await asyncio.sleep(1)
        pod.start().print("hello")
        await asyncio.sleep(3)
        pod.exit(3)
        await until(lambda: record.closed_writers() and "failed" in webhook.told("train"))
        _, metrics = await fetch(port, "/metrics")
        assert await fetch(port, "/healthz") == (200, b"ok\n")
    await recorders.collector(once=True, notify=webhook.url).wait()

    told, last = webhook.told("train"), webhook.bodies[-1]
    assert told[-2:] == ["running", "failed"]
    assert len(set(told)) == len(told)
    assert (last["cause"], last["exit_code"], last["container"]) == ("error", 3, "main")
    assert "ml/train: failed" in last["text"]
    assert b"\njobtape_log_lines_total 1.0\n" in metrics


async def test_a_notification_gives_the_answer_of_why(api_server, recorders, record, webhook):
    async with recorders.collecting(sync_interval=600, notify=webhook.url):
        pod = api_server.create_pod("train").start()
        await asyncio.sleep(3)
        pod.print("torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB").exit(1)
        await until(lambda: "failed" in webhook.told("train"))

    told, why = webhook.bodies[-1], record.json("why", "train")
    shared = (told.keys() & why.keys()) - {"time"}
    assert shared >= {"category", "key_line", "replica", "rank", "fingerprint", "summary", "remedy"}
    assert {field: told[field] for field in shared} == {field: why[field] for field in shared}
    assert told["text"].startswith("ml/train: failed (gpu-out-of-memory). ")


async def test_sigterm_flushes_and_a_later_collector_closes_the_record_of_a_pod_that_went(
    api_server, recorders, record, webhook
):
    pod = api_server.create_pod("train").start().print("hello")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        async with recorders.collecting(sync_interval=600, notify=url):
            pass
    assert record.log("train") == "hello\n"
    pod.delete().exit(137).remove()

    await recorders.command("collect", "--once", "--notify", webhook.url)

    assert record.statuses() == {"train": "stopped"}
    assert webhook.told("train") == ["stopped"]


async def test_a_pod_that_loses_its_label_is_not_taken_for_gone(api_server, recorders, record):
    pod = api_server.create_pod("in", labels={"team": "a"}).start()
    api_server.create_pod("out").start().exit()

    async with recorders.collecting(selector="team in (a, b)"):
        pod.relabel({})
        [writer] = await until(record.closed_writers)

    assert (writer["pod"]["name"], writer["state"]["status"]) == ("in", "running")
    assert record.writers("out") == []


async def test_a_log_that_could_not_be_read_at_the_pods_end_is_tried_again(
    api_server, recorders, record
):
    api_server.forbidden = {(resource, "ml") for resource in ("pods/log", "events", "services")}
    async with recorders.collecting():
        api_server.create_pod("train").start().print("hello").exit()
        await until(record.closed_writers)
        assert not record.is_whole("train")
        api_server.forbidden.remove(("pods/log", "ml"))
        await until(lambda: len(record.closed_writers()) == 2)

    assert record.log("train") == "hello\n"
    assert record.is_whole("train")


async def test_a_forbidden_namespace_does_not_stop_the_rest(api_server, recorders, record):
    api_server.create_pod("train").start().print("hello").exit()
    api_server.forbidden = {("pods", "other"), ("events", "ml"), ("services", "ml")}

    result = await recorders.command("collect", "-n", "ml", "-n", "other", "--once", check=False)

    assert result.returncode == 1
    assert b'cannot list resource "pods" in API group "" in the namespace "other"' in result.stderr
    assert record.log("train") == "hello\n"


async def test_what_happened_in_an_outage_of_the_api_server_is_recorded_after_it(
    api_server, recorders, record
):
    ends, goes = (api_server.create_pod(name).start().print("first") for name in ("ends", "goes"))
    async with recorders.collecting():
        await until(lambda: len(record.writers()) == 2)
        api_server.is_down = True
        api_server.disturb("cut")
        ends.print("last").exit(3)
        goes.delete().exit(137).remove()
        api_server.create_pod("comes").start().print("hello").exit()
        api_server.compact()
        await asyncio.sleep(300)
        api_server.is_down = False
        await until(lambda: len(record.closed_writers()) == 3)

    assert record.statuses() == {"ends": "failed", "goes": "stopped", "comes": "succeeded"}
    assert (record.log("ends"), record.log("comes")) == ("first\nlast\n", "hello\n")
    assert [record.is_whole(run) for run in ("ends", "comes", "goes")] == [True, True, False]
