"""A server that says when to come back is not asked sooner. Times are the virtual clock's."""

from contextlib import aclosing
from itertools import pairwise
from unittest.mock import AsyncMock, Mock

import pytest

from jobtape_monitors.kube import exits
from jobtape_monitors.kube.client import Request
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.log_reply import open_log
from jobtape_monitors.logs.reader import InstanceReader

pytestmark = pytest.mark.usefixtures("virtual_clock")

CREATE = Request("POST", "/jobs", {}, {})


def busy(seconds, status=429):
    return status, "busy", {"Retry-After": str(seconds)}


def pauses(api):
    """The whole seconds between the requests, which leaves out the first, short backoff."""
    return [int(after - before) for before, after in pairwise(api.times)]


@pytest.mark.parametrize(
    ("reply", "pause"),
    [
        (busy(7), 7),
        (busy(7, 503), 7),
        (busy(86400), 60),
        (busy(7, 408), 0),
        (busy(-7), 0),
        (busy("Fri, 01 Jan 2100 00:00:00 GMT"), 0),
    ],
)
async def test_a_call_waits_as_long_as_it_is_told_up_to_a_minute(api, kube, reply, pause):
    api.replies += [reply, {"ok": 1}]

    assert await kube.get("/x") == {"ok": 1}
    assert pauses(api) == [pause]


async def test_a_server_that_stays_busy_is_given_up_after_the_usual_tries(api, kube):
    api.replies += [busy(7)] * 4

    with pytest.raises(KubeError, match="429: busy"):
        await kube.get("/x")
    assert pauses(api) == [7, 7]


async def test_a_change_is_repeated_only_if_it_was_turned_away(api, kube):
    api.replies += [busy(7), busy(7, 504), {}]

    with pytest.raises(KubeError, match="504"):
        await kube.call(CREATE, is_repeatable=False)
    assert pauses(api) == [7]


async def test_a_watch_waits(api, kube):
    api.replies += [{"items": []}, busy(20), [("ADDED", {"metadata": {"name": "a", "uid": "a"}})]]

    async with aclosing(kube.watch("/pods")) as changes:
        assert [(await anext(changes))[0] for _ in range(2)] == ["SYNCED", "ADDED"]
    assert pauses(api) == [0, 20]


async def test_the_wait_for_a_containers_exit_waits(api, kube):
    api.replies += [busy(20), [], [], []]

    await exits.until_exited(kube, "/pod", "main")

    assert pauses(api) == [20, 0, 0]


@pytest.mark.parametrize(("is_stopping", "pause"), [(False, 20), (True, 1)])
async def test_a_log_reader_waits_but_not_through_a_grace_period(api, kube, is_stopping, pause):
    api.replies += [busy(20), []]

    async def read():
        (await open_log(kube, "ml", "train")).close()

    instance, assembler = Mock(exited=False, never_ran=False), Mock(take=lambda partial: [])
    reader = InstanceReader("train", instance, assembler, Mock(), Mock(), AsyncMock(), 3)
    reader.source = AsyncMock(step=read, catch_up=read)
    if is_stopping:
        reader.on("stop")

    await reader.run()

    assert pauses(api) == [pause]
