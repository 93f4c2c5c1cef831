"""Runs the last pass of a sidecar or of `run`, and reports what could not be stored."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from jobtape.recorders.pod import PodRecorder
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import background_tasks
from jobtape_archive.store.backends.base import WriteLimit
from jobtape_archive.store.client import Store
from jobtape_archive.store.pace import REQUEST_SECONDS

log = logging.getLogger("jobtape.record.pod")

_DRAIN_SECONDS = 30
_API_SECONDS = 20
_OUTAGE_SECONDS = 45
_WRONG_STORE_SECONDS = 8  # a store that has never worked is not likely to start now
_TRIES_OF_A_REFUSED_UPLOAD = 2
_LAST_WRITE_SECONDS = 3
_QUICK_PASS_SECONDS = 2  # most last passes are done by then
_AMPLE_SECONDS = 10  # a recorder with less time left may be killed, so it writes at every chance


class Outcome(NamedTuple):
    """How a recording ended."""

    stored: bool  # all that was read is in the store, and the pod could be seen
    problems: list[str]


def expect_the_end(store: Store, seconds: float) -> None:
    """Set the store's write deadline to a little before the process is killed in `seconds`."""
    sooner = min(max(seconds / 5, 1), 5)
    store.pace.deadline = min(store.pace.deadline, clock.monotonic() + seconds - sooner)


async def run_last_pass(
    recorder: PodRecorder, exited: bool, failed: Callable[[], bool | None], seconds: float
) -> None:
    """Store the logs and objects, then the outputs, and close the record.

    It waits out a short outage of the store. A slow API server gets only a share of the `seconds`
    that are left.
    """
    expect_the_end(recorder.destination.store, seconds)
    async with background_tasks(_leave_room_to_close(recorder, seconds)):
        await _store_the_rest(recorder, exited, failed, seconds)


async def _leave_room_to_close(recorder: PodRecorder, seconds: float) -> None:
    """Hold back heartbeats for a moment, on a store where one would delay the closing write."""
    if seconds > _AMPLE_SECONDS and recorder.destination.store.pace.limit is not WriteLimit.NONE:
        await recorder.file.skip_heartbeats_for(_QUICK_PASS_SECONDS)
        await recorder.flush()  # the pass is a long one, and the job's exit code must not wait


async def _store_the_rest(
    recorder: PodRecorder, exited: bool, failed: Callable[[], bool | None], seconds: float
) -> None:
    await recorder.drain(min(_DRAIN_SECONDS, seconds / 3), exited=exited)
    flush = partial(recorder.flush, final=True, timeout=min(_API_SECONDS, seconds / 4))
    if recorder.uploaders:
        if not await _retry_during_outage(recorder, flush):
            return
        if not await _retry_during_outage(recorder, partial(_upload, recorder, failed)):
            await flush(closed=True)
            return
    if recorder.destination.store.pace.has_time_for(1, recorder.file.key):
        await _retry_during_outage(recorder, partial(flush, closed=True))
    elif await _retry_during_outage(recorder, flush):
        # Leave the last write to `close_and_report`. A write from here could be cancelled in
        # flight, and would still use up the key's turn.
        await recorder.file.wait_for_turn_to_close()


async def _retry_during_outage(recorder: PodRecorder, step: Callable[[], Awaitable[bool]]) -> bool:
    """Repeat a step until it works. Returns False if the store stays down for too long."""
    give_up_at, stored = None, _stored_outputs(recorder)
    while not await step():
        outage = _OUTAGE_SECONDS if recorder.has_written else _WRONG_STORE_SECONDS
        before, stored = stored, _stored_outputs(recorder)
        if give_up_at is None or stored != before:  # each outage of a long upload gets its time
            give_up_at = clock.monotonic() + outage
            log.info("Waiting up to %d s for the store.", outage)
        if clock.monotonic() > give_up_at:
            return False
        await asyncio.sleep(1)
    return True


async def _upload(recorder: PodRecorder, failed: Callable[[], bool | None]) -> bool:
    """Store the outputs. Returns False if some are left because the store did not answer."""
    requests = recorder.destination.store.activity
    for _ in range(_TRIES_OF_A_REFUSED_UPLOAD):
        unanswered, refused = requests.unanswered, requests.refused
        await recorder.finish_uploads(failed())
        outputs = recorder.summary().outputs
        if not outputs or outputs.complete:
            break
        if requests.unanswered > unanswered:
            return False
        if requests.refused == refused:
            break
    return True


def _stored_outputs(recorder: PodRecorder) -> object:
    outputs = recorder.summary().outputs
    return outputs and (outputs.files, outputs.checkpoints)


async def close_and_report(
    recorder: PodRecorder,
    pod_unavailable: bool,
    seconds: float,
    why_cut_short: str = "The grace period ran out. Make it longer with --grace-period.",
) -> Outcome:
    """Close the record if the last pass could not, and say what is missing from it."""
    give_up_at = clock.monotonic() + min(seconds, _LAST_WRITE_SECONDS)
    if recorder.file.awaits_turn_to_close:  # nothing is missing
        await _write_closed_file(recorder, give_up_at)
    stored = recorder.closed
    if not stored:
        cause = recorder.store_error or why_cut_short
        recorder.report("the last pass", f"Not stored: {_unstored(recorder)}. {cause}")
        await _write_closed_file(recorder, give_up_at)
    problems = recorder.problems
    if (outputs := recorder.summary().outputs) and outputs.missing_count:
        named = ", ".join(f"{each.path} ({each.reason})" for each in outputs.missing)
        problems.append(f"Outputs that are not stored, {outputs.missing_count} in all: {named}.")
    return Outcome(stored and not pod_unavailable, list(dict.fromkeys(problems)))


async def _write_closed_file(recorder: PodRecorder, give_up_at: float) -> None:
    pace, seconds = recorder.destination.store.pace, give_up_at - clock.monotonic()
    if pace.seconds_until_turn(recorder.file.key) > seconds - REQUEST_SECONDS:
        pace.waive(recorder.file.key)  # a write that may be refused is better than none
    with suppress(TimeoutError):
        await asyncio.wait_for(recorder.write(closed=True), seconds)


def _unstored(recorder: PodRecorder) -> str:
    parts = []
    if recorder.unstored_bytes:
        parts.append(f"{recorder.unstored_bytes} bytes of logs")
    if recorder.store_error or recorder.destination.store.activity.stalled_seconds > 1:
        has_objects = "the objects" in recorder.monitors
        parts.append("the pod's last status and objects" if has_objects else "its last status")
    if (outputs := recorder.summary().outputs) and not outputs.complete:
        parts.append("the latest outputs")
    return ", ".join(parts) or "the latest events"
