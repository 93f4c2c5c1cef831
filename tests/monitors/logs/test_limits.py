"""What a source does at the edges of what it can know, hold or follow."""

import asyncio

import pytest

from jobtape_archive.format.logs.links import LogSummary, judge
from jobtape_archive.format.logs.segments import Chain
from jobtape_monitors.logs.api.follow import FollowSlots
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import StartProof
from jobtape_monitors.logs.instances import CURRENT, Instance
from jobtape_monitors.logs.node.source import FileSource
from jobtape_monitors.logs.reader import InstanceReader
from jobtape_monitors.logs.spool import Spool, SpoolBudget
from tests.support.flaky_store import FlakyStore
from tests.support.model_node import STARTED
from tests.support.model_node import node as node
from tests.support.model_writer import ModelWriter, links_of, read_back, state_of


@pytest.mark.parametrize("source", ["api", "poll", "files"])
@pytest.mark.parametrize("text", [b"", b"at last\n"])
async def test_a_long_silence_that_was_watched_is_no_gap(node, source, text):
    writer = ModelWriter(node, source)
    await writer.work_for(100)
    node.write(text)
    node.exit()
    await writer.finish()

    assert (state_of(writer), b"".join(read_back(writer))) == ("complete", node.truth)


@pytest.mark.parametrize(
    ("source", "silence", "reasons"),
    [("api", 2, []), ("api", 60, ["late-start"]), ("files", 60, [])],
)
async def test_a_recorder_that_comes_late_trusts_the_api_only_if_the_log_began_at_once(
    node, source, silence, reasons
):
    node.now += silence
    node.write(b"hello\n")
    node.now += 600
    node.exit()

    await (writer := ModelWriter(node, source)).finish()

    assert [hole.reason for hole in judge(links_of([writer]), recording=False).holes] == reasons
    assert read_back(writer)[-1] == node.truth


async def test_logs_past_the_cap_on_follows_are_polled(node):
    slots = FollowSlots(2)
    writers = [ModelWriter(node, "api", slots=slots) for _ in range(3)]
    node.write(b"hello\n")

    for writer in writers:
        await writer.work()
        await writer.flush()

    assert sum(reply.follow and not reply.closed for reply in node.replies) == 2
    assert [writer.segments[0].header.source for writer in writers] == ["api", "api", "poll"]


async def following(node):
    node.write(b"hello\n")
    await (writer := ModelWriter(node, "api", slots=FollowSlots(1))).work()
    [reply] = [reply for reply in node.replies if reply.follow and not reply.closed]
    return writer, reply


async def test_closing_does_not_chase_a_log_that_still_flows(node):
    writer, reply = await following(node)
    read, began = reply.read, node.now

    async def always_one_more(seconds):
        node.now += 0.1
        node.write(b"x" * 1000 + b"\n")
        return await read(seconds)

    reply.read = always_one_more
    await writer.source.close()

    assert reply.closed
    assert node.now - began < 1


async def test_a_close_that_is_cancelled_gives_its_follow_back(node):
    writer, reply = await following(node)

    async def cancelled(seconds):
        raise asyncio.CancelledError

    reply.read = cancelled
    with pytest.raises(asyncio.CancelledError):
        await writer.source.close()

    assert (reply.closed, writer.slots.free) == (True, 1)


async def test_a_full_spool_stops_the_reading_and_what_the_node_then_drops_is_a_gap(node):
    store, assembler = FlakyStore(), LogAssembler(StartProof(STARTED), segment_bytes=1000)
    spool = Spool(store, SpoolBudget(memory=0, disk=0))
    chain = Chain("log", LogSummary(container="main", instance=0))
    running = Instance("main", 0, CURRENT, STARTED)
    reader = InstanceReader(
        "pod", running, assembler, chain, spool, lambda: asyncio.sleep(0, []), 1
    )
    reader.source = FileSource(node.path, assembler, reader.on_data)
    node.write(b"first\n" * 1000)
    reading = asyncio.create_task(reader.run())
    await store.was_tried.wait()
    held = spool.unstored
    for number in range(5):
        node.rotate()
        node.write(b"file %d\n" % number)
        await asyncio.sleep(0.05)
    assert spool.unstored == held

    store.down = False
    reader.update(running._replace(finished=node.now))
    await reading
    await spool.drain()
    await spool.close()

    assert [hole.reason for hole in judge(chain.summary.links, recording=False).holes] == [
        "spool-full"
    ]
    assert store.lines() == [b"first\n"] * 1000 + [b"file 2\n", b"file 3\n", b"file 4\n"]


def write_backlog(node):
    for step in range(2000):
        node.write(b"step %d\n" % step)
        node.now += 0.1


@pytest.mark.parametrize("source", ["api", "poll"])
async def test_the_log_of_an_ended_container_is_fetched_about_once(node, source):
    write_backlog(node)
    node.exit()

    await (writer := ModelWriter(node, source)).finish()

    assert read_back(writer)[-1] == node.truth
    assert node.bytes_served < 1.05 * len(node.truth)


async def test_the_polls_after_a_backlog_do_not_fetch_it_again(node):
    write_backlog(node)

    await (writer := ModelWriter(node, "poll")).work_for(3)
    await writer.flush()

    assert node.truth in read_back(writer)
    assert node.bytes_served < 1.2 * len(node.truth)


@pytest.mark.parametrize("tail", [1, 20, 5000])
async def test_the_tail_of_a_log_that_outgrows_its_bound_is_exact(node, monkeypatch, tail):
    monkeypatch.setattr("jobtape_monitors.logs.assembler._TAIL_BYTES", 4200)
    node.chunk_bytes = 1000
    write_backlog(node)
    node.exit()

    await (writer := ModelWriter(node, "poll", tail=tail, segment_bytes=500)).finish()

    wanted = b"".join(node.truth.splitlines(keepends=True)[-tail:])[-4200:]
    stored = b"".join(segment.data for segment in writer.segments)
    assert wanted.endswith(stored)
    assert len(stored) > len(wanted) - 32 if tail == 5000 else stored == wanted
    assert [hole.reason for hole in judge(links_of([writer]), recording=False).holes] == ["tail"]
