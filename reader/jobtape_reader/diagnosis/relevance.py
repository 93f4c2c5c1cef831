"""Discards failures that the run as a whole survived, which no single log can show. No I/O."""

from collections.abc import Sequence
from dataclasses import replace
from math import inf

from jobtape_reader.diagnosis.logs.tracebacks.traceback import Fate
from jobtape_reader.diagnosis.witnesses import Witness

KNOCK_ON = 60  # seconds in which one pod's end may bring down another that says nothing of it

_LONG_AFTER, _SOON_AFTER = 30, 2  # seconds for which the run went on stepping


def still_relevant(witnesses: Sequence[Witness]) -> list[Witness]:
    """Drop pods that were retried long before, and errors after which other pods kept working."""
    steps = (step.time for each in witnesses for step in each.reading.last_steps.values())
    last_step = max(steps, default=-inf)
    has_complaints = any(x.reading.complaints for x in witnesses if not x.suspect.was_retried)
    # A peer may wait long for a pod that has gone, but then it says so.
    since = -inf if has_complaints else witnesses[0].suspect.time.timestamp() - KNOCK_ON
    kept = [
        each
        for each in witnesses
        if not (each.suspect.was_retried and each.suspect.time.timestamp() < since)
        and not _is_overcome(each, last_step)
    ]
    if not kept or kept[0].suspect.was_retried or kept[0].suspect.diagnosis.cause == "none":
        kept = list(witnesses)  # nothing else has failed
    return [_without_old_error(each, last_step) for each in kept]


def _is_overcome(witness: Witness, last_step: float) -> bool:
    """Tell whether the run kept working long after this pod, or its last instance, had ended."""
    suspect, container = witness.suspect, witness.suspect.diagnosis.container
    is_replaced = suspect.was_retried or (
        container and container.running_since and suspect.diagnosis.exit
    )
    is_let_go = suspect.diagnosis.cause == "deleted"
    return bool(is_replaced or is_let_go) and suspect.time.timestamp() < last_step - _LONG_AFTER


def _without_old_error(witness: Witness, last_step: float) -> Witness:
    """Discard a pod's error if the other pods kept stepping well after it.

    Where only rank 0 prints progress, another rank's harmless error stays the last line of that
    rank's log, and so looks fatal.
    """
    reading, ending = witness.reading, witness.ending
    finding = reading.cause
    if (
        not finding
        or finding.signal
        or (finding.traceback and finding.traceback.fate is Fate.FATAL)
    ):
        return witness
    own_steps = (step.time for step in reading.last_steps.values())
    if max(own_steps, default=-inf) >= last_step:  # its own log has been judged already
        return witness
    failed_by_itself = ending.code is not None and not reading.complaints
    went_on_for = min(last_step, ending.time or inf) - finding.line.time
    if went_on_for <= (_LONG_AFTER if failed_by_itself else _SOON_AFTER):
        return witness
    return witness._replace(reading=replace(reading, cause=None, survived=[finding]))
