"""When a sidecar ends, and what it has stored by then."""

import asyncio

import pytest

from tests.support.recorders import until

pytestmark = pytest.mark.usefixtures("virtual_clock")

WITH_SIDECAR = ("main", "jobtape")


async def test_it_ends_when_the_pod_is_gone(api_server, recorders, record):
    pod = api_server.create_pod("train", spec={"nodeName": None})
    sidecar = recorders.sidecar(pod)
    await until(record.writers)

    pod.delete(grace=0).remove()

    assert (await sidecar.wait()).stored
    assert record.statuses() == {"train": "stopped"}


async def test_it_ends_with_the_main_container_though_another_runs_on(
    api_server, recorders, record
):
    pod = api_server.create_pod("train", ("proxy", "main")).start().print("hello").exit()

    assert (await recorders.sidecar(pod, container="main").wait()).stored
    assert record.log("train", "-c", "main") == "hello\n"


async def test_a_native_sidecar_of_the_users_is_read_to_its_end_before_its_status_comes(
    api_server, recorders, record
):
    pod = api_server.create_pod("train", ("main", "proxy"))
    spec = pod.object["spec"]
    spec["initContainers"] = [spec["containers"].pop() | {"restartPolicy": "Always"}]
    sidecar = recorders.sidecar(pod.start().print("hello"))
    await until(lambda: record.log("train"))

    pod.exit()
    await asyncio.sleep(1)
    pod.print("bye", container="proxy").log("proxy").end()

    assert (await sidecar.wait()).stored
    assert record.log("train", "-c", "proxy") == "bye\n"
    assert record.is_whole("train")


async def test_a_sidecar_that_became_a_plain_init_container_exits_and_gives_the_remedy(
    api_server, recorders
):
    pod = api_server.create_pod("train", spec={"initContainers": [{"name": "jobtape"}]})

    stored, [problem] = await recorders.sidecar(pod, "native").wait()

    assert not stored
    assert problem.endswith("Inject with --sidecar classic.")


async def test_a_container_that_the_pod_lacks_is_reported_with_those_it_has(
    api_server, recorders, record
):
    pod = api_server.create_pod("train", WITH_SIDECAR).start().print("hello")
    sidecar = recorders.sidecar(pod, "classic", container="mian")
    await until(record.writers)

    pod.exit()

    [problem] = (await sidecar.wait()).problems
    assert "no container 'mian'; it has main." in problem
    assert record.log("train") == "hello\n"
    assert record.statuses() == {"train": "succeeded"}


async def test_a_classic_sidecar_stays_while_the_job_will_start_again(
    api_server, recorders, record
):
    pod = api_server.create_pod("train", WITH_SIDECAR, spec={"restartPolicy": "OnFailure"})
    sidecar = recorders.sidecar(pod.start().print("first"), "classic", container="main")
    await until(lambda: record.log("train"))

    pod.exit(1)
    await asyncio.sleep(300)  # the kubelet's longest back-off
    assert not sidecar.task.done()
    pod.start("main").print("second").exit()

    assert await sidecar.wait() == (True, [])
    assert record.log("train") == "first\nsecond\n"
    assert record.statuses() == {"train": "succeeded"}


async def test_a_job_that_outlasts_its_grace_period_is_never_called_complete_too_soon(
    api_server, recorders, record
):
    async def print_for(seconds):
        for _ in range(seconds * 5):
            pod.print(len(pod.log().lines))
            await asyncio.sleep(0.2)

    pod = api_server.create_pod("train", WITH_SIDECAR).start()
    sidecar = recorders.sidecar(pod, "classic")
    await print_for(15)
    before = len(pod.log().lines)

    pod.delete(grace=8)
    await sidecar.signal()
    await print_for(8)
    await sidecar.kill()

    assert len(record.log("train").split()) > before
    assert not record.is_whole("train")


@pytest.mark.parametrize("how", ["close", "cut", "freeze"])
async def test_a_stream_that_ends_or_dies_is_not_the_end_of_the_container(
    api_server, recorders, record, how
):
    pod = api_server.create_pod("quiet").start().print("first")
    sidecar = recorders.sidecar(pod, sync_interval=2)
    await until(lambda: record.log("quiet") and api_server.follows)

    api_server.disturb(how, api_server.follows)
    pod.print("second")
    await until(lambda: record.log("quiet") == "first\nsecond\n", pause=2)

    assert record.statuses() == {"quiet": "running"}
    assert len(api_server.follows) == 1
    assert sum("follow" in query for query in api_server.log_requests) <= 5
    pod.exit()
    assert (await sidecar.wait()).stored
    assert record.statuses() == {"quiet": "succeeded"}
    assert record.raw("quiet") == b"first\nsecond\n"
    assert record.is_whole("quiet")


@pytest.mark.parametrize("how", ["close", "cut", "freeze"])
async def test_a_quiet_job_succeeds_though_its_watch_fails_with_its_log(
    api_server, recorders, record, how
):
    pod = api_server.create_pod("train").start().print("first")
    sidecar = recorders.sidecar(pod, sync_interval=1)
    await until(lambda: record.log("train") == "first\n")

    api_server.disturb(how)
    await asyncio.sleep(2)
    assert record.statuses() == {"train": "running"}
    pod.print("last").exit()
    assert (await sidecar.wait(200)).stored
    pod.delete().remove()

    why = record.json("why", "train")
    assert (why["status"], why["cause"]) == ("succeeded", "none")
    assert record.log("train") == "first\nlast\n"
