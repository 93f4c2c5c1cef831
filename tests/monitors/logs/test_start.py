"""When the start of a log counts as proved, on a busy node and for a recorder that is late."""

import asyncio
from contextlib import suppress
from functools import partial
from itertools import chain, repeat

import pytest

from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.logs.links import START, judge
from jobtape_archive.model.pods import SIDECAR
from tests.support.model_node import STARTED
from tests.support.model_node import node as node
from tests.support.model_writer import ModelWriter, links_of, read_back, state_of

WITH_THE_POD = STARTED - 1  # when a native sidecar's container starts
sources = pytest.mark.parametrize("source", ["api", "poll"])
texts = pytest.mark.parametrize("text", [b"at last\n", b""], ids=["prints", "never prints"])
busy = pytest.mark.parametrize("delay", [(3, 0), (0, 3), (3, 3), (8, 0), (0, 8)], ids=str)


def silent_job(node, seconds, text):
    node.plan = [(seconds, partial(node.write, text)), (seconds + 0.5, node.exit)]


def job_whose_first_file_goes(node, rotated, text):
    """It fills a file 11 s before that is rotated, and is then silent for a while."""
    silent_job(node, rotated + 14, text)
    node.plan[:0] = [(rotated - 11, partial(node.write, b"first\n" * 20)), (rotated, node.rotate)]


async def recorded(node, source, *, begins=0, delays=None, status_lag=0, **options):
    """Take steps as a reader does, until it hears of the exit."""
    node.wait(begins)
    writer = ModelWriter(node, source, **options)
    writer.api.delays = delays or writer.api.delays
    while not node.finished or node.now < node.finished + status_lag:
        with suppress(JobtapeError):
            node.wait(await writer.source.step())
    await writer.finish()
    return writer


def stall(request, seconds):
    return chain(repeat((0, 0), request), [(seconds, 0)], repeat((0, 0)))


def assert_whole(writer):
    assert (state_of(writer), b"".join(read_back(writer))) == ("complete", writer.node.truth)


def assert_start_is_a_gap(writer):
    first = judge(links_of([writer]), recording=False).holes[0]
    assert (first.kind, first.start) == ("gap", START)


@sources
@texts
@busy
@pytest.mark.parametrize(("begins", "silence"), [(1, 25), (9, 25), (15, 25), (20, 200)])
async def test_a_slow_sidecar_on_a_busy_node_proves_a_silent_start(
    node, source, text, delay, begins, silence
):
    silent_job(node, silence, text)

    assert_whole(
        await recorded(node, source, begins=begins, delays=repeat(delay), since=WITH_THE_POD)
    )


@pytest.mark.parametrize("seconds", [14, 60])
async def test_a_follow_that_was_open_all_along_bridges_a_stall_between_looks(node, seconds):
    silent_job(node, 200, b"at last\n")

    assert_whole(await recorded(node, "api", delays=stall(3, seconds)))


async def test_a_first_line_that_comes_during_the_first_probe_is_the_first(node):
    silent_job(node, 12, b"hello\n")

    assert_whole(await recorded(node, "api", begins=2, delays=stall(1, 14)))


@sources
@pytest.mark.parametrize("delays", [None, (3, 3)], ids=["quick", "busy"])
async def test_looks_that_go_on_after_the_exit_take_nothing_from_an_empty_log(node, source, delays):
    silent_job(node, 25, b"")
    delays = delays and repeat(delays)

    assert_whole(await recorded(node, source, delays=delays, status_lag=20, since=WITH_THE_POD))


@sources
@texts
@pytest.mark.parametrize(
    ("since", "rotated", "begins"),
    [(STARTED + 12, 11, 12), (STARTED + 40, 11, 40), (WITH_THE_POD, 31, 32)],
    ids=["late", "after the exit", "too slow"],
)
async def test_a_start_that_was_rotated_before_the_first_look_is_a_gap(
    node, source, text, since, rotated, begins
):
    job_whose_first_file_goes(node, rotated, text)

    assert_start_is_a_gap(await recorded(node, source, begins=begins, since=since))


@sources
async def test_a_slow_sidecar_that_never_saw_the_log_empty_has_proved_nothing(node, source):
    job_whose_first_file_goes(node, 11, b"later\n")

    assert_start_is_a_gap(await recorded(node, source, begins=26, since=WITH_THE_POD))


@sources
@texts
@pytest.mark.parametrize("how", ["stall", "close", "break"])
async def test_a_start_that_was_rotated_between_looks_is_a_gap_if_no_follow_gave_it(
    node, source, text, how
):
    job_whose_first_file_goes(node, 19, text)
    node.plan.insert(0, (7, lambda: [reply.disturb(how) for reply in node.replies]))

    assert_start_is_a_gap(await recorded(node, source, delays=stall(3, 16), since=WITH_THE_POD))


async def test_a_follow_that_was_cut_and_seems_to_end_with_the_container_proves_nothing(node):
    def disturb_follow(how):
        node.replies[0].disturb(how)

    job_whose_first_file_goes(node, 19, b"")
    node.plan[:0] = [(7, partial(disturb_follow, how)) for how in ("close", "stall")]
    node.plan.append((33.5, partial(disturb_follow, "resume")))

    assert_start_is_a_gap(await recorded(node, "api", delays=stall(3, 16), since=WITH_THE_POD))


@sources
@busy
@pytest.mark.parametrize("rotated", [12, 20, 33, 47])
async def test_on_a_busy_node_a_first_file_is_read_or_declared_lost(node, source, delay, rotated):
    job_whose_first_file_goes(node, rotated, b"later\n")

    writer = await recorded(node, source, delays=repeat(delay), since=WITH_THE_POD)

    first = read_back(writer)[0]
    assert b" first\n" in first if isinstance(first, bytes) else first.kind == "gap"


@sources
@pytest.mark.parametrize(
    ("form", "trouble", "reasons"),
    [
        ("classic", None, []),
        ("classic", "restarted", ["late-start"]),
        ("classic", "refused", ["late-start"]),
        (None, None, ["late-start"]),
    ],
)
async def test_only_a_sidecar_that_began_with_the_job_may_take_15_s_to_look(
    virtual_clock, api_server, recorders, record, source, form, trouble, reasons
):
    pod = api_server.create_pod("train", ["main", SIDECAR]).start()
    await asyncio.sleep(15)
    if trouble == "restarted":
        pod.exit(137, SIDECAR).start(SIDECAR)
    if trouble == "refused":
        api_server.forbidden.add(("pods/log", "ml"))

    sidecar = recorders.sidecar(pod, form, log_source=source)
    await asyncio.sleep(2)
    api_server.forbidden.clear()
    await asyncio.sleep(8)
    pod.print("at last").exit().exit(0, SIDECAR)
    await sidecar.wait()

    findings = record.verdict("train")["findings"]
    assert [each["reason"] for each in findings if each["container"] == "main"] == reasons
