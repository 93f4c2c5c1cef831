"""Dumps of a service that goes on running."""

import asyncio

import pytest

from tests.support.recorders import until

pytestmark = pytest.mark.usefixtures("virtual_clock")


async def test_dumps_that_repeat_join_up_until_sigterm(api_server, recorders, record):
    pod = api_server.create_pod("agent-1", labels={"app": "agent"}).start().print(1)
    dump = recorders.dump("diagnostics", selector="app=agent", every=1800, tail=500)

    for number in range(2, 1001):
        await asyncio.sleep(5)
        pod.print(number)
    await until(lambda: len(record.writers()) == 4, timeout=1800, pause=10)
    await dump.terminate()

    assert record.log("diagnostics").split() == [str(number) for number in range(1, 1001)]


async def test_a_dump_that_finds_no_pod_says_so(api_server, recorders):
    api_server.create_pod("other").start()

    result = await recorders.command("dump", "--run=diagnostics", "-l", "app=agent", check=False)

    assert (result.returncode, b"no pod in" in result.stderr) == (1, True)
