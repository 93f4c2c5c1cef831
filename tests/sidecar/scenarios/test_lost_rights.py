"""A sidecar whose Role is deleted while its job runs."""

import asyncio

import pytest

from tests.support.api_server import NAMESPACE
from tests.support.recorders import until

pytestmark = pytest.mark.usefixtures("virtual_clock")

PERMISSIONS = {(resource, NAMESPACE) for resource in ("pods", "pods/log", "events", "services")}


async def running(api_server, recorders, record, form, *lines):
    pod = api_server.create_pod("train", ("main", "jobtape")).start().print(*lines)
    sidecar = recorders.sidecar(pod, form, container="main")
    await until(lambda: api_server.follows and record.log("train").split() == list(lines))
    return pod, sidecar


def state_of_the_log(record):
    [log] = record.verdict("train")["logs"]
    return log["state"]


@pytest.mark.parametrize("form", ["native", "classic"])
@pytest.mark.parametrize("before", [[], ["up"]], ids=["silent", "printing"])
@pytest.mark.parametrize("pause", [0, 5, 100])
async def test_the_open_follow_gives_the_last_lines_and_shows_the_end(
    api_server, recorders, record, form, before, pause
):
    pod, sidecar = await running(api_server, recorders, record, form, *before)

    api_server.forbidden |= PERMISSIONS
    pod.delete(grace=300)
    if form == "classic":
        await sidecar.signal()
    for line in ("saving", "saved"):
        await asyncio.sleep(pause)
        pod.print(line)
    pod.log().end()  # while a pod is being deleted, its status does not show the exit
    await (sidecar.terminate() if form == "native" else sidecar.wait(20))

    assert record.log("train").split() == [*before, "saving", "saved"]
    assert state_of_the_log(record) == "unproved"


@pytest.mark.parametrize("how", ["close", "cut"])
async def test_a_follow_that_ends_long_before_the_job_leaves_a_declared_gap(
    api_server, recorders, record, how
):
    pod, sidecar = await running(api_server, recorders, record, "native", "up")

    api_server.forbidden |= PERMISSIONS
    await asyncio.sleep(60)
    api_server.disturb(how, api_server.follows)
    await asyncio.sleep(60)
    pod.print("unseen").delete().log().end()
    await sidecar.terminate()

    assert (record.log("train"), state_of_the_log(record)) == ("up\n", "gaps")


@pytest.mark.parametrize(("seconds", "expected"), [(3, "complete"), (100, "unproved")])
async def test_a_right_that_comes_back_costs_no_line_and_repeats_none(
    api_server, recorders, record, seconds, expected
):
    pod, sidecar = await running(api_server, recorders, record, "native", "up")

    api_server.forbidden.add(("pods/log", NAMESPACE))
    pod.print("meanwhile")
    await asyncio.sleep(seconds)
    api_server.forbidden.clear()
    await asyncio.sleep(30)
    pod.print("after").exit()
    await sidecar.terminate()

    assert record.log("train").split() == ["up", "meanwhile", "after"]
    assert state_of_the_log(record) == expected
