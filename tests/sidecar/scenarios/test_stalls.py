"""Stalls, from the recorders that notice them to what a user is shown and sent."""

import asyncio
import json

import pytest

from jobtape_archive.common import clock
from jobtape_monitors.logs import moments
from jobtape_monitors.monitor import Destination
from jobtape_monitors.progress.monitor import ProgressMonitor
from jobtape_monitors.stacks.monitor import StackMonitor
from tests.support.pod_objects import identify
from tests.support.processes import free_port, jobtape_in_process
from tests.support.recorders import until
from tests.support.webhook import fetch

pytestmark = pytest.mark.usefixtures("virtual_clock")

INDEX = "batch.kubernetes.io/job-completion-index"


def replicas(api_server, count, **labels):
    job = api_server.create("Job", "train", spec={}, labels={"team": "vision"})
    return [
        api_server.create_pod(
            f"train-{index}", owner=job, labels={"job-name": "train", INDEX: str(index), **labels}
        ).start()
        for index in range(count)
    ]


async def train(pods, steps, every=5):
    for step in range(steps):
        await asyncio.sleep(every)
        for pod in pods:
            pod.print(f"step {step} loss 0.5")


def listed(record):
    [run] = json.loads(jobtape_in_process("ls", "-o", "json", "--store", record.store).stdout)
    return run


def reasons(record):
    return [each["reason"] for each in record.json("events", "train") if each["kind"] == "Run"]


async def test_a_stall_and_its_end_show_everywhere(api_server, recorders, record, webhook):
    port, wanted = free_port(), ["problems,resumed"]
    async with recorders.collecting(notify=webhook.url, notify_on=wanted, metrics_port=port):
        pods = replicas(api_server, 3, experiment="b7")
        await train(pods, 20)
        pods[0].print("step 20 loss 0.5"), pods[2].print("step 20 loss 0.5")
        hung = clock.monotonic()
        [told] = await until(lambda: webhook.bodies, timeout=300)

        assert clock.monotonic() - hung > 240
        assert (told["status"], told["category"], told["replica"]) == ("stalled", "hang", "main-1")
        assert told["text"].endswith("\nexperiment=b7, team=vision")
        assert (listed(record)["status"], listed(record)["stalled"]) == ("running", True)
        assert b"  stalled  " in jobtape_in_process("ls", "--store", record.store).stdout
        why = record.json("why", "train")
        assert (why["status"], why["cause"], why["category"]) == ("running", "none", "hang")
        assert (
            b'jobtape_run_stalled{namespace="ml",run="train"} 1'
            in (await fetch(port, "/metrics"))[1]
        )

        await train(pods, 6)
        metrics = (await fetch(port, "/metrics"))[1]

        assert webhook.told("train") == ["stalled", "resumed"]
        assert (listed(record)["stalled"], reasons(record)) == (False, ["Stalled", "Resumed"])
        why = record.json("why", "train")
        assert (why["category"], "resumed after 4m" in why["evidence"][0]) == ("none", True)
        assert b"\njobtape_runs_stalled 0.0" in metrics
        assert b"\njobtape_stalls_total 1.0" in metrics


async def test_by_default_only_statuses_are_sent(api_server, recorders, record, webhook):
    async with recorders.collecting(notify=webhook.url, stall_after=30):
        replicas(api_server, 1)
        await asyncio.sleep(100)

        assert (listed(record)["stalled"], webhook.told("train")) == (True, ["running"])


@pytest.mark.parametrize("stall_after", ["auto", 20])
async def test_ranks_that_never_print_raise_no_alarm_and_take_their_stacks_at_a_stall(
    api_server, recorders, record, monkeypatch, stall_after
):
    monkeypatch.setattr(StackMonitor, "_inspect", lambda self: iter(()))
    pods = replicas(api_server, 3)
    for pod in pods:
        recorders.sidecar(pod, "native", inspect=True, stall_after=stall_after)
        await until(lambda pod=pod: any(w["pod"]["uid"] == pod.uid for w in record.writers()))
    await train(pods[:1], 100, every=8)
    assert reasons(record) == []

    await until(lambda: all(writer["stacks"] for writer in record.writers()), timeout=300, pause=5)
    await train(pods[:1], 8)

    assert reasons(record) == ["Stalled", "Resumed"]
    assert [len(writer["stacks"]) for writer in record.writers()] == [1, 1, 1]
    assert all(writer["progress"]["stalls"][0]["resumed"] for writer in record.writers())


async def test_of_several_collectors_one_tells_and_a_restarted_one_does_not_repeat(
    api_server, recorders, record, webhook
):
    options = {"notify": webhook.url, "notify_on": ["problems"]}
    async with (
        recorders.collecting(shard="0/2", **options),
        recorders.collecting(shard="1/2", **options),
    ):
        pods = replicas(api_server, 6)
        await train(pods, 20)
        await asyncio.sleep(400)
    async with recorders.collecting(**options):
        await asyncio.sleep(400)

        assert webhook.told("train") == ["stalled"]
        assert (listed(record)["stalled"], reasons(record)) == (True, ["Stalled"])


async def test_a_job_that_went_on_while_no_recorder_ran_is_stalled_no_longer(
    api_server, recorders, record
):
    async with recorders.collecting():
        pods = replicas(api_server, 1)
        await train(pods, 10)
        await asyncio.sleep(300)
    await train(pods, 20)
    async with recorders.collecting():
        await train(pods, 20)

        assert (listed(record)["stalled"], reasons(record)) == (False, ["Stalled", "Resumed"])


async def test_a_save_that_only_the_sidecar_sees_is_no_stall_for_the_collector(
    api_server, recorders, record, tmp_path
):
    (outputs := tmp_path / "out").mkdir()
    [pod] = replicas(api_server, 1)
    recorders.sidecar(pod, outputs=[str(outputs)], exclude=["*.tmp"], sync_interval=30)
    async with recorders.collecting():
        await train([pod], 10)
        for part in range(30):
            await asyncio.sleep(20)
            (outputs / "model.tmp").write_text("x" * part)
        assert reasons(record) == []

        (outputs / "wandb").mkdir()
        for part in range(20):
            await asyncio.sleep(20)
            (outputs / "wandb/debug.log").write_text("x" * part)
        assert reasons(record) == ["Stalled"]


@pytest.mark.parametrize("fault", ["forbidden", "frozen", "down"])
async def test_a_log_that_cannot_be_read_is_no_stall(api_server, recorders, record, fault):
    async with recorders.collecting():
        pods = replicas(api_server, 1)
        await train(pods, 10)
        api_server.forbidden = {("pods/log", "ml")} if fault == "forbidden" else set()
        api_server.is_down = fault == "down"
        api_server.disturb("freeze" if fault == "frozen" else "cut", api_server.follows)
        await train(pods, 120)
        api_server.forbidden, api_server.is_down = set(), False
        await train(pods, 20)

    assert reasons(record) == []


@pytest.mark.parametrize(
    ("annotation", "stalls"), [("off", False), ("2h", False), ("30s", True), ("soon", True)]
)
async def test_a_pods_annotation_wins_over_the_collectors_flag(
    api_server, recorders, record, annotation, stalls
):
    async with recorders.collecting(stall_after=60):
        [pod] = replicas(api_server, 1)
        pod.object["metadata"]["annotations"] = {"jobtape/stall-after": annotation}
        api_server.update(pod.object)
        await asyncio.sleep(130)

        assert listed(record)["stalled"] == stalls
        assert ("must be auto, off" in str(record.writers()[0]["problems"])) == (
            annotation == "soon"
        )


async def test_the_last_words_of_a_job_that_times_out_are_no_resumption(
    api_server, recorders, record, webhook
):
    async with recorders.collecting(notify=webhook.url, notify_on=["problems", "resumed"]):
        [pod] = replicas(api_server, 1)
        await train([pod], 10)
        await asyncio.sleep(600)
        for words in ("giving up", "cleaning up", "goodbye"):
            pod.print(words)
            await asyncio.sleep(30)
        pod.exit(1)
        await until(lambda: "failed" in webhook.told("train"))

    why = record.json("why", "train")
    assert (webhook.told("train"), reasons(record)) == (["stalled", "failed"], ["Stalled"])
    assert (why["cause"], why["category"], listed(record)["stalled"]) == ("error", "hang", False)


async def test_a_proxy_that_chatters_hides_no_stall(api_server, recorders, record):
    async with recorders.collecting():
        pod = api_server.create_pod("train", ("istio-proxy", "main")).start()
        await train([pod], 10)
        for _ in range(30):
            await asyncio.sleep(10)
            pod.print("connection renewed", container="istio-proxy")

        assert listed(record)["stalled"]


async def test_a_stalled_run_can_be_pruned_whole(api_server, recorders, record):
    async with recorders.collecting(stall_after=10):
        [pod] = replicas(api_server, 1)
        await asyncio.sleep(60)
        pod.exit(0)
        await until(record.closed_writers)
    await asyncio.sleep(7200)

    jobtape_in_process("prune", "--older-than", "1h", "--yes", "--store", record.store)

    assert [path for path in record.paths("**/*") if path.is_file()] == []


async def test_a_hang_that_a_container_died_of_is_not_learned_as_its_rhythm(
    api_server, recorders, record
):
    async with recorders.collecting():
        pod = api_server.create_pod("train", spec={"restartPolicy": "OnFailure"})
        for _ in range(2):
            await train([pod.start()], 10)
            await asyncio.sleep(1800)
            pod.print("timed out").exit(1)
            await asyncio.sleep(10)

    assert reasons(record) == ["Stalled", "Resumed", "Stalled"]


async def test_a_second_stall_may_follow_the_first_at_once(api_server, recorders, record):
    async with recorders.collecting(stall_after=5):
        pods = replicas(api_server, 1)
        for _ in range(2):
            await train(pods, 6, every=1)
            await asyncio.sleep(10)

    assert reasons(record) == ["Stalled", "Resumed", "Stalled"]


async def test_a_collectors_own_limit_spares_services(api_server, recorders, record):
    async with recorders.collecting(stall_after=60):
        owner = api_server.create("ReplicaSet", "train", spec={})
        await train([api_server.create_pod("train-x", owner=owner).start()], 10)
        await asyncio.sleep(3600)

    assert reasons(record) == []


async def test_outputs_that_hang_too_hide_no_stall(api_server, recorders, record, monkeypatch):
    monkeypatch.setattr(ProgressMonitor, "_walk_the_outputs", lambda self: asyncio.Event().wait())
    [pod] = replicas(api_server, 1)
    recorders.sidecar(pod, outputs=[str(record.store / "none")])
    await train([pod], 10)
    await asyncio.sleep(295)

    assert reasons(record) == ["Stalled"]


async def test_a_long_bar_that_is_read_late_is_no_pause(api_server):
    [pod] = replicas(api_server, 1)
    await train([pod], 10)
    await asyncio.sleep(7200)
    monitor = ProgressMonitor(None, float, [], Destination(None, identify(pod.object), "late"))
    monitor.update(pod.object)

    for chunk in (pod.log().read() + pod.log().lines[-1][:-1], b"\r 50%|#####     |" * 900):
        moments.tell(monitor, "main", chunk)

    assert monitor.progress.longest_pause == 5
