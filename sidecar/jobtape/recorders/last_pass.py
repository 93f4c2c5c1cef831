"""The last pass of a sidecar or of `run`, and its account of what could not be saved."""

import asyncio
import logging
import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from jobtape.recorders.pod import PodRecorder
from jobtape_archive.common import clock

log = logging.getLogger("jobtape.record.pod")

_DRAIN_SECONDS = 30
_API_SECONDS = 20
_OUTAGE_SECONDS = 45
_WRONG_STORE_SECONDS = 8  # one that has never worked is not likely to start now
_LAST_WRITE_SECONDS = 3


class Outcome(NamedTuple):
    """How a recording ended."""

    stored: bool  # all that was read is in the store, and the pod could be seen
    problems: list[str]


async def run_last_pass(
    recorder: PodRecorder,
    exited: bool,
    failed: Callable[[], bool | None],
    seconds: float,
    should_give_up: Callable[[], bool] = lambda: False,
) -> None:
    """Store the logs and objects, then the outputs, and close the record.

    It waits out a short outage of the store. A slow API server gets only a share of the `seconds`
    that are left.
    """
    await recorder.drain(min(_DRAIN_SECONDS, seconds / 3), exited=exited)
    timeout = min(_API_SECONDS, seconds / 4)
    outage = _OUTAGE_SECONDS if recorder.has_written else _WRONG_STORE_SECONDS
    give_up_at = None
    while True:
        flushed = await recorder.flush(final=True, closed=not recorder.uploaders, timeout=timeout)
        if flushed and recorder.uploaders:
            await recorder.finish_uploads(failed())
            await recorder.flush(closed=True, timeout=timeout)
        if recorder.closed or should_give_up() or clock.monotonic() > (give_up_at or math.inf):
            return
        if not give_up_at:
            give_up_at = clock.monotonic() + outage
            log.info("Waiting up to %d s for the store.", outage)
        await asyncio.sleep(1)


async def close_and_report(recorder: PodRecorder, pod_unavailable: bool, seconds: float) -> Outcome:
    """Close the record if the last pass could not, and say what is missing from it."""
    stored = recorder.closed
    if not stored:
        cause = recorder.store_error or "The grace period ran out; make it longer."
        recorder.report("the last pass", f"Not stored: {_unstored(recorder)}. {cause}")
        with suppress(TimeoutError):
            await asyncio.wait_for(recorder.write(closed=True), min(seconds, _LAST_WRITE_SECONDS))
    problems = recorder.problems
    if (outputs := recorder.summary().outputs) and outputs.missing_count:
        named = ", ".join(f"{each.path} ({each.reason})" for each in outputs.missing)
        problems.append(f"Outputs that are not stored, {outputs.missing_count} in all: {named}.")
    return Outcome(stored and not pod_unavailable, list(dict.fromkeys(problems)))


def _unstored(recorder: PodRecorder) -> str:
    parts = []
    if recorder.unstored_bytes:
        parts.append(f"{recorder.unstored_bytes} bytes of logs")
    if recorder.store_error:
        has_objects = "the objects" in recorder.monitors
        parts.append("the pod's last status and objects" if has_objects else "its last status")
    if (outputs := recorder.summary().outputs) and not outputs.complete:
        parts.append("the latest outputs")
    return ", ".join(parts) or "the latest events"
