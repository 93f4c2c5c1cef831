"""A sidecar's last pass, and its account of what could not be saved."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from jobtape.recorders.pod import PodRecorder
from jobtape_archive.common import clock

_LOG_SECONDS = 30
_OBJECT_SECONDS = 20
_OUTAGE_SECONDS = 45
_WRONG_STORE_SECONDS = 8  # one that has never worked is not likely to start now
_LAST_WORD_SECONDS = 3


class Outcome(NamedTuple):
    stored: bool  # all that was read is in the store, and the pod could be seen
    words: list[str]


async def store_the_rest(
    recorder: PodRecorder, exited: bool, failed: Callable[[], bool | None], seconds: float
) -> None:
    """Logs and objects first, then the outputs. A slow API server gets only a share of the time."""
    await recorder.finish_logs(min(_LOG_SECONDS, seconds / 3), ended=exited)
    patience = min(_OBJECT_SECONDS, seconds / 4)
    outage = _OUTAGE_SECONDS if recorder.has_written else _WRONG_STORE_SECONDS
    give_up_at = None
    while True:
        flushed = await recorder.flush(final=True, closed=not recorder.outputs, patience=patience)
        if flushed and recorder.outputs:
            with recorder.shielded("storing the outputs"):
                await recorder.outputs.finish(failed())
            await recorder.flush(closed=True, patience=patience)
        give_up_at = give_up_at or clock.monotonic() + outage
        if recorder.closed or clock.monotonic() > give_up_at:
            return
        await asyncio.sleep(1)


async def sum_up(recorder: PodRecorder, cut_off: bool, seconds: float) -> Outcome:
    """Close the record if the last pass could not. `cut_off`: the pod could not be seen."""
    stored = recorder.closed
    if not stored:
        cause = recorder.store_error or "The grace period ran out; make it longer."
        recorder.report("the last pass", f"Not stored: {_unstored(recorder)}. {cause}")
        with suppress(TimeoutError):
            await asyncio.wait_for(recorder.write(closed=True), min(seconds, _LAST_WORD_SECONDS))
    words = recorder.problems
    if recorder.outputs and (summary := recorder.outputs.summary).missing_count:
        named = ", ".join(f"{each.path} ({each.reason})" for each in summary.missing)
        words.append(f"Outputs that are not stored, {summary.missing_count} in all: {named}.")
    return Outcome(stored and not cut_off, list(dict.fromkeys(words)))


def _unstored(recorder: PodRecorder) -> str:
    parts = []
    if recorder.logs and recorder.logs.unstored:
        parts.append(f"{recorder.logs.unstored} bytes of logs")
    if recorder.store_error:
        parts.append("the pod's last status and objects" if recorder.objects else "its last status")
    if recorder.outputs and not recorder.outputs.summary.complete:
        parts.append("the latest outputs")
    return ", ".join(parts) or "the latest events"
