import asyncio
from contextlib import suppress

import pytest

from jobtape_archive.common.tasks import first_of, in_parallel, stop


async def test_a_task_is_stopped_even_as_its_own_timeout_fires(virtual_clock):
    async def watch_for_ever():
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(1):
                    await asyncio.Event().wait()

    task = asyncio.create_task(watch_for_ever())
    while not task.cancelling():
        await asyncio.sleep(0)
        virtual_clock.elapsed += 0.5

    await asyncio.wait([asyncio.create_task(stop(task))], timeout=60)

    assert task.cancelled()


async def test_stopping_twice_does_not_cut_the_clean_up_short(virtual_clock):
    cleaned = []

    async def upload(name):
        try:
            await asyncio.Event().wait()
        finally:
            await asyncio.sleep(5)
            cleaned.append(name)

    task = asyncio.create_task(in_parallel(upload, "ab"))
    await asyncio.sleep(1)
    first = asyncio.create_task(stop(task))
    await asyncio.sleep(1)
    await stop(task)
    await first

    assert sorted(cleaned) == ["a", "b"]


@pytest.mark.parametrize("seconds", [[], [1], [9, 1, 5, 2, 2, 1]])
async def test_results_come_in_the_order_of_the_items(virtual_clock, seconds):
    assert await in_parallel(lambda each: asyncio.sleep(each, each), seconds, 3) == seconds


async def test_only_so_many_run_at_once_and_a_failure_stops_the_rest(virtual_clock):
    begun = []

    async def work(number):
        begun.append(number)
        await asyncio.sleep(1 + number)
        if number == 1:
            raise KeyError(number)

    with pytest.raises(KeyError):
        await in_parallel(work, range(100), 2)

    assert begun == [0, 1, 2]


async def test_the_first_to_end_gives_the_result(virtual_clock):
    assert await first_of(asyncio.sleep(3600, "slow"), asyncio.sleep(60, "quick")) == "quick"
    assert virtual_clock.elapsed == pytest.approx(60, abs=0.01)
