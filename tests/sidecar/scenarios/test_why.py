"""What the record says of a pod's end, once the cluster has forgotten it."""

import asyncio
import json

import pytest

from tests.support.recorders import until

pytestmark = pytest.mark.usefixtures("virtual_clock")

OVERFULL = 'Usage of EmptyDir volume "v" exceeds the limit "1Mi". '


async def test_the_events_of_a_pod_that_never_started_outlast_their_expiry(
    api_server, recorders, record
):
    def counts(events):
        return [event["count"] for event in events if event["reason"] == "Failed"]

    missing = 'configmap "settings" not found'
    async with recorders.collecting():
        pod = api_server.create_pod("train").block("CreateContainerConfigError", missing)
        for _ in range(3):
            await asyncio.sleep(12)
            event = api_server.report_event(pod.object, "Failed", f"Error: {missing}", "Warning")
        api_server.remove(event)
        pod.delete().remove()
        await until(record.closed_writers)

    assert counts(record.json("events", "train")) == [3]
    assert counts(record.json("spec", "train")["pods"]["train"]["events"]) == [3]
    assert f"never started: {missing}".encode() in record.ask("why", "train").stdout


async def test_a_progress_bar_and_invalid_bytes_leave_the_error_readable(
    api_server, recorders, record
):
    bar = b"".join(b"\r\x1b[32m%d/5000\x1b[0m" % number for number in range(1, 5001))
    async with recorders.collecting():
        pod = api_server.create_pod("train").start()
        pod.print(bar, b"a\xffb\x96c\xe2\x82", "error: it broke").exit(1)
        await until(record.closed_writers)
        pod.delete().remove()

    shown = record.ask("why", "train").stdout.decode()

    assert "Last lines\n  5000/5000\n  a\ufffdb\ufffdc\ufffd\n  error: it broke\n" in shown


async def test_an_evicted_pod_has_its_exit_code_and_its_whole_log(api_server, recorders, record):
    async with recorders.collecting():
        pod = api_server.create_pod("train").start().print("working")
        await asyncio.sleep(30)
        pod.evict(OVERFULL).print("last words").exit(137)
        await until(record.closed_writers)

    why = record.json("why", "train")
    assert (why["status"], why["cause"], why["exit_code"]) == ("failed", "evicted", 137)
    assert why["last_lines"] == ["working", "last words"]
    assert record.is_whole("train")


async def evict_and_lose(api_server, recorders, record, seconds):
    """The kubelet may remove an evicted container before it has read how that exited.

    It then makes up a 137 and a restart, and refuses every new request for the log.
    """
    async with recorders.collecting():
        pod = api_server.create_pod("train").start().print("working")
        await asyncio.sleep(25)
        pod.evict(OVERFULL).print("last words")
        await asyncio.sleep(seconds)
        pod.lose()
        await until(record.closed_writers)
        await asyncio.sleep(600)  # past the collector's further tries
        pod.delete().remove()


@pytest.mark.parametrize("seconds", [0, 0.3, 3])
async def test_an_evicted_container_that_the_kubelet_lost_has_a_gap_and_no_exit_code(
    api_server, recorders, record, seconds
):
    await evict_and_lose(api_server, recorders, record, seconds)

    why = record.json("why", "train")
    assert (why["status"], why["cause"], why["exit_code"]) == ("failed", "evicted", None)
    assert "exceeds the limit" in json.dumps(why)
    assert why["last_lines"] == ["working", "last words"]
    gap = record.verdict("train")["findings"][0]
    assert (gap["kind"], gap["reason"], gap["instance"]) == ("gap", "unreadable", 0)
    assert "is terminated" in gap["message"]


async def test_a_container_that_the_kubelet_lost_has_not_restarted(api_server, recorders, record):
    await evict_and_lose(api_server, recorders, record, seconds=1)

    assert [log["instance"] for log in record.verdict("train")["logs"]] == [0]
    assert [pod["restarts"] for pod in record.json("ls", "train")] == [0]


async def test_a_ray_job_names_its_deadline_in_a_field_of_its_own(api_server, recorders, record):
    status = {"jobDeploymentStatus": "Failed", "reason": "DeadlineExceeded"}
    ray_job = api_server.create("RayJob", "train", status=status)
    pod = api_server.create_pod("head", owner=api_server.create("RayCluster", "ray", owner=ray_job))

    await recorders.sidecar(pod.start().delete().exit(143)).wait()

    why = record.json("why", "ray")
    assert (why["status"], why["cause"]) == ("failed", "deadline-exceeded")
