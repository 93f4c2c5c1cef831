import asyncio
import math

import pytest

from jobtape_reader.web.viewer.cache import Cache

pytestmark = pytest.mark.usefixtures("virtual_clock")


class Source:
    """Each read takes `seconds`, and gives its own number."""

    def __init__(self, seconds):
        self.seconds, self.reads, self.is_down = seconds, 0, False

    async def read(self):
        self.reads += 1
        await asyncio.sleep(self.seconds)
        if self.is_down:
            raise OSError
        return self.reads


async def value(cache, source, key="key", **how):
    return (await cache.get(key, source.read, **how)).value


async def test_readers_share_one_read_even_if_the_first_leaves():
    cache, source = Cache(10), Source(1)
    first, *others = [asyncio.create_task(value(cache, source)) for _ in range(20)]
    await asyncio.sleep(0.5)

    first.cancel()

    assert await asyncio.gather(*others) == [1] * 19


async def test_a_quick_value_is_soon_read_again():
    cache, source = Cache(10), Source(0.01)
    await value(cache, source)

    await asyncio.sleep(0.2)

    assert await value(cache, source) == 2


async def test_a_slow_value_stands_in_while_it_is_read_again_but_not_for_long():
    cache, source = Cache(10), Source(1)
    await value(cache, source)

    await asyncio.sleep(11)
    assert await value(cache, source) == 1
    await asyncio.sleep(1)
    assert await value(cache, source) == 2
    assert await value(cache, source, anew=True) == 3
    await asyncio.sleep(200)
    assert await value(cache, source) == 4


async def test_once_a_read_has_failed_the_old_value_no_longer_hides_that():
    cache, source = Cache(10), Source(1)
    await value(cache, source)
    source.is_down = True
    await asyncio.sleep(11)
    await value(cache, source)
    await asyncio.sleep(1)

    with pytest.raises(OSError):  # noqa: PT011
        await value(cache, source)


async def test_a_stale_value_says_so_and_a_reader_may_refuse_it():
    cache, source = Cache(10, longest_stale=math.inf), Source(1)
    await value(cache, source)
    await asyncio.sleep(86400)

    stale = await cache.get("key", source.read)
    fresh = await cache.get("key", source.read, allow_stale=False)

    assert [(x.value, x.is_stale) for x in (stale, fresh)] == [(1, True), (2, False)]


async def test_past_its_capacity_the_least_used_value_goes():
    cache, source = Cache(2), Source(1)

    values = [await value(cache, source, key) for key in "abacab"]

    assert values == [1, 2, 1, 3, 1, 4]
