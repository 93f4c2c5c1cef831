import asyncio

import pytest

from jobtape_monitors.kube.log_reply import CAN_GATHER, LogReply


async def followed(api, kube, **options):
    """What feeds a log, its response, and a reply whose reader has looked once and gone away."""
    api.replies.append(feed := asyncio.Queue())
    response = await kube.open("/log")
    reply = LogReply(response, **options)
    assert await reply.read(0) is None
    return feed, response, reply


async def send(feed, *chunks):
    for chunk in chunks:
        feed.put_nowait(chunk)
    await asyncio.sleep(0.3)


@pytest.mark.skipif(not CAN_GATHER, reason="this kernel is not asked to gather")
@pytest.mark.parametrize("seconds", [0, 10])
async def test_lines_wait_in_the_kernel_until_the_next_read_takes_them_all(api, kube, seconds):
    feed, response, reply = await followed(api, kube)

    await send(feed, b"one\n", b"two\n")

    assert response.content.total_bytes == 0
    assert await reply.read(seconds) == b"one\ntwo\n"
    await send(feed, b"")
    assert await reply.read(seconds) == b""


async def test_a_log_that_ends_between_reads_holds_back_no_later_reply(api, kube):
    feed, response, reply = await followed(api, kube, gather_bytes=1000)
    api.replies.append({"short": True})
    connection = response.connection.transport

    # Enough to wake the loop, which then finds the end and puts the connection back in the pool.
    await send(feed, b"x" * 2000, b"")

    assert response.connection is None
    async with asyncio.timeout(10):
        assert await kube.get("/next") == {"short": True}
    assert not connection.is_closing()
    assert await reply.read(0) == b"x" * 2000


async def test_the_last_line_of_a_long_reply_comes_though_it_fills_no_batch(api, kube):
    feed, response, reply = await followed(api, kube)
    await send(feed, long := b"x" * 40_000)
    assert await reply.read(10) == long

    reading = asyncio.create_task(reply.read(60))
    await send(feed, b"last\n")

    assert await asyncio.wait_for(reading, 10) == b"last\n"
    assert response.content.total_bytes == len(long) + 5
