"""Dumps of a service that goes on running."""

import asyncio

import pytest

from tests.support.runs import Requests

pytestmark = pytest.mark.usefixtures("virtual_clock")


async def test_dumps_that_repeat_join_up_until_sigterm(api_server, recorders, record):
    pod = api_server.create_pod("agent-1", labels={"app": "agent"}).start().print(1)
    dump = recorders.dump("diagnostics", selector="app=agent", every=1800, tail=500)

    for number in range(2, 1001):
        await asyncio.sleep(5)
        pod.print(number)
    await asyncio.sleep(1800)
    await dump.terminate()

    assert record.log("diagnostics").split() == [str(number) for number in range(1, 1001)]
    assert [writer["closed"] for writer in record.writers()] == [True]


async def test_a_repeated_dump_does_not_grow_with_its_passes(
    api_server, recorders, record, monkeypatch
):
    busy = api_server.create_pod("busy").start().print(*range(100))
    api_server.create_pod("quiet").start().print(*range(100))
    api_server.create_pod("ended").start().print(*range(100)).exit()
    requests = Requests(monkeypatch)
    dump = recorders.dump("diagnostics", every=60, tail=10)
    await asyncio.sleep(30)

    async def after(passes):
        for _ in range(passes):
            busy.print("line")
            requests.keys.clear()
            await asyncio.sleep(60)
        files = [path for path in record.paths("*/pods/*/**/*") if path.is_file()]
        kept = [path for path in files if "/busy." not in str(path) or "/logs/" not in str(path)]
        links = [len(log["links"]) for writer in record.writers() for log in writer["logs"]]
        reads = [key for key in requests.keys if "/logs/" not in key]  # packing reads those
        return len(kept), sorted(links), reads

    assert await after(2) == await after(30)
    await dump.terminate()
    printed = record.log("diagnostics", "--pod", "busy").split()
    assert printed == [*map(str, range(90, 100)), *["line"] * 32]


async def test_a_repeated_dump_closes_the_record_of_a_pod_that_has_gone(
    api_server, recorders, record
):
    api_server.create_pod("stays").start()
    pod = api_server.create_pod("goes").start().print("bye")
    recorders.dump("diagnostics", every=60)
    await asyncio.sleep(30)

    last_seen, _ = record.writers()
    pod.remove()
    await asyncio.sleep(60)

    goes, stays = record.writers()
    assert (goes, stays["closed"]) == (last_seen | {"closed": True}, False)


async def test_a_dump_that_finds_no_pod_says_so(api_server, recorders):
    api_server.create_pod("other").start()

    result = await recorders.command("dump", "--run=diagnostics", "-l", "app=agent", check=False)

    assert (result.returncode, b"no pod in" in result.stderr) == (1, True)
