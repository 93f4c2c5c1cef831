"""Which of a run's pods went wrong first. The others were most likely taken down by it."""

from collections.abc import Callable, Iterable
from datetime import datetime, timedelta
from typing import NamedTuple

from jobtape_archive.common.tasks import in_threads
from jobtape_archive.model.causes import Diagnosis, diagnose
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.model.replicas import by_replica, current_pods
from jobtape_reader.diagnosis.last_words import last_words
from jobtape_reader.diagnosis.tails import Tail

_NO_FAULT_OF_ITS_OWN = ("none", "deleted", "unknown")
_KNOCK_ON = timedelta(seconds=60)


class Suspect(NamedTuple):
    """A pod that may be to blame."""

    info: PodInfo
    state: PodState
    diagnosis: Diagnosis
    time: datetime  # of the diagnosis
    was_retried: bool
    replica: int  # the same for the pods that held one replica in turn
    fell_silent: bool = False  # it is blamed for that alone


def suspects(pods: Iterable[tuple[PodInfo, PodState, datetime]]) -> list[Suspect]:
    """Rank the pods, the likeliest first. Each comes with the time when it was last heard from."""
    pods = list(pods)
    current = {id(state) for state in current_pods(state for _, state, _ in pods)}
    found = []
    for replica, holders in enumerate(by_replica(pods, lambda pod: pod[1])):
        for info, state, last_heard in holders:
            diagnosis = diagnose(state)
            time = diagnosis.time or last_heard
            found.append(Suspect(info, state, diagnosis, time, id(state) not in current, replica))
    return sorted(found, key=_likelihood)


def culprit(ranked: list[Suspect], tail_of: Callable[[Suspect], Tail]) -> Suspect:
    """Return the pod to blame. Logs tell whether a plain error only echoes another's failure."""
    first = ranked[0]
    began = first.state.started or first.info.created
    others = [s for s in ranked[1:] if s.state.status != "succeeded" and _overlaps(s, began, first)]
    if first.diagnosis.cause != "error" or not others:
        return first
    words = last_words(tail_of(first).lines)
    if words and words.kind == "lost-peer":
        return _the_one_waited_for(first, others, tail_of)
    if words:
        return first
    before = [s for s in others if _ended_shortly_before(s, first)]
    if before:
        return min(before, key=lambda suspect: suspect.time)
    # Exit times are whole seconds, and the logs' stamps are finer.
    tied = [s for s in (first, *others) if (s.time, s.diagnosis.cause) == (first.time, "error")]
    return _the_one_waited_for(first, tied, tail_of)


def _likelihood(suspect: Suspect) -> tuple[object, ...]:
    cause = suspect.diagnosis.cause
    return (
        cause == "none" or suspect.was_retried,
        cause in _NO_FAULT_OF_ITS_OWN,
        suspect.time.replace(microsecond=0),
        cause == "error",
        suspect.info.name,
    )


def _overlaps(suspect: Suspect, began: datetime, first: Suspect) -> bool:
    is_own_predecessor = suspect.was_retried and suspect.replica == first.replica
    return not is_own_predecessor and suspect.time >= began and suspect.info.created <= first.time


def _ended_shortly_before(suspect: Suspect, first: Suspect) -> bool:
    return suspect.diagnosis.cause != "none" and first.time - _KNOCK_ON <= suspect.time < first.time


def _the_one_waited_for(
    first: Suspect, others: list[Suspect], tail_of: Callable[[Suspect], Tail]
) -> Suspect:
    signs = in_threads(lambda other: _last_sign(other, first, tail_of(other)), others)
    ordered = sorted((sign, index) for index, sign in enumerate(signs) if sign)
    if not ordered:
        return first
    (has_no_fault, time), index = ordered[0]
    found = others[index]
    if not has_no_fault:
        return found
    # Its deletion, if any, came after the failure: all that is known is that it stopped logging.
    diagnosis = Diagnosis("unknown", time, found.diagnosis.container)
    return found._replace(diagnosis=diagnosis, time=time, fell_silent=True)


def _last_sign(suspect: Suspect, first: Suspect, tail: Tail) -> tuple[bool, datetime] | None:
    """Return a key that sorts the likeliest first, or None for a pod that was only waiting."""
    words = last_words(tail.lines)
    if words and words.kind == "lost-peer":
        return None
    cause = suspect.diagnosis.cause
    if cause not in _NO_FAULT_OF_ITS_OWN or (cause != "none" and suspect.time < first.time):
        is_finer = tail.last_time and tail.last_time >= suspect.time - timedelta(seconds=1)
        return False, tail.last_time if tail.last_time and is_finer else suspect.time
    if tail.last_time and tail.last_time < first.time:
        return True, tail.last_time
    return None
