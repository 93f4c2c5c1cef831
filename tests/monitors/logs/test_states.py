"""The states of a followed log and of an instance's reader, and what leads from one to another."""

from functools import reduce
from itertools import permutations
from typing import get_args

import pytest

from jobtape_monitors.kube.errors import KubeError, NotFoundError
from jobtape_monitors.logs import reader
from jobtape_monitors.logs.api import follow
from jobtape_monitors.logs.api.follow import FollowSlots
from jobtape_monitors.logs.api.instance import OutOfReachError
from jobtape_monitors.logs.api.text import NodeError
from tests.support.model_node import node as node
from tests.support.model_writer import ModelWriter

# A dot: the state stays.
FOLLOWING = """
              poll     follow  open     empty    data       rotate        switch     refuse   close
CLOSED        POLLING  .       OPENING  .        .          .             .          .        .
OPENING       .        .       .        WAITING  FOLLOWING  .             .          REFUSED  CLOSED
WAITING       .        .       .        .        FOLLOWING  .             .          REFUSED  CLOSED
FOLLOWING     .        .       .        .        .          HANDING_OVER  .          REFUSED  CLOSED
HANDING_OVER  .        .       .        .        .          .             FOLLOWING  REFUSED  CLOSED
POLLING       .        CLOSED  .        .        .          .             .          .        .
REFUSED       .        .       .        .        .          .             .          .        CLOSED
"""
READING = """
                 exit             stop             gone
RUNNING          EXITED           STOPPING         GONE
EXITED           .                EXITED_STOPPING  EXITED_GONE
STOPPING         EXITED_STOPPING  .                GONE
EXITED_STOPPING  .                .                EXITED_GONE
GONE             EXITED_GONE      .                .
EXITED_GONE      .                .                .
"""
# The gap that each error leads to, with retries left / with none. A dot: it tries again.
GIVING_UP = """
                 outage        refusal                node          not-found              too-old
RUNNING          ./.           ./.                    ./.           ./.                    restarted
EXITED           ./.           ./.                    ./unreadable  pod-gone               restarted
STOPPING         ./unreadable  unreadable             ./unreadable  unreadable             restarted
EXITED_STOPPING  ./unreadable  unreadable             ./unreadable  pod-gone               restarted
GONE             pod-gone      pod-gone               pod-gone      pod-gone               restarted
EXITED_GONE      pod-gone      pod-gone               pod-gone      pod-gone               restarted
"""
ERRORS = {
    "outage": KubeError("Cannot reach the API server."),
    "refusal": KubeError("Forbidden.", 403),
    "node": NodeError("The node sent nothing."),
    "not-found": NotFoundError("pod train"),
    "too-old": OutOfReachError(),
}


def cells(table):
    columns, *rows = (line.split() for line in table.strip().splitlines())
    return [(row, *cell) for row, *rest in rows for cell in zip(columns, rest, strict=True)]


@pytest.mark.parametrize(
    ("module", "table"), [(follow, FOLLOWING), (reader, READING)], ids=["follow", "reader"]
)
def test_every_event_in_every_state_leads_where_the_table_says(module, table):
    found = {
        (state.name, event): module.next_state(state, event).name
        for state in module.State
        for event in get_args(module.Event)
    }

    assert found == {(row, event): to.strip(".") or row for row, event, to in cells(table)}


@pytest.mark.parametrize("count", [2, 3])
def test_a_reader_ends_in_the_same_state_in_whatever_order_it_hears_things(count):
    def state_after(events):
        return reduce(reader.next_state, events, reader.State.RUNNING)

    for events in permutations(get_args(reader.Event), count):
        assert state_after(events) is state_after(sorted(events))


@pytest.mark.parametrize(("state", "error", "expected"), cells(GIVING_UP))
def test_a_reader_gives_up_only_when_waiting_cannot_help(state, error, expected):
    gaps = [reader.gap_after(reader.State[state], ERRORS[error], retries_left=n) for n in (0, -2)]

    early, _, late = expected.partition("/")
    assert [gap.reason if gap else "." for gap in gaps] == [early, late or early]


def test_an_outage_gets_one_more_try_than_a_nodes_error():
    assert reader.gap_after(reader.State.STOPPING, ERRORS["node"], retries_left=-1)
    assert not reader.gap_after(reader.State.STOPPING, ERRORS["outage"], retries_left=-1)


async def test_a_follow_goes_through_its_states_as_the_log_begins_and_is_rotated(node):
    writer, seen = ModelWriter(node, "api"), []

    async def step():
        await writer.source.step()
        seen.append(writer.source.state.name)

    await step()
    node.write(b"fills the file\n" * 3)
    await step()
    node.replies[0].disturb("stall")
    node.now += 1
    node.rotate()
    node.write(b"next\n")
    await step()
    node.replies[0].disturb("resume")
    await step()
    await writer.source.close()

    assert seen == ["WAITING", "FOLLOWING", "HANDING_OVER", "FOLLOWING"]
    assert writer.source.state is follow.State.CLOSED


async def test_a_log_that_is_polled_for_want_of_a_slot_is_followed_once_one_is_free(node):
    writer = ModelWriter(node, "api", slots=FollowSlots(0))
    node.write(b"hello\n")
    await writer.work_for(5)
    assert writer.source.state is follow.State.POLLING

    writer.slots.free += 1
    await writer.work_for(5)

    assert writer.source.state is follow.State.FOLLOWING
