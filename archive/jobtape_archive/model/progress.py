"""What a recorder knows of a job's progress, and when a silence becomes a stall."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

Phase = Literal["announced", "resting"]

# Each pair is for a job that is known to be idle, and for any other: ranks that wait for a peer
# may spin, so being busy only earns some more time. docs/stalls.md gives the reasons.
_SHORTEST_STALL = (240, 275)
_TIMES_THE_LONGEST_PAUSE = (4, 4.5)
_ANNOUNCED_PHASE = (900, 1800)
_BEFORE_ANY_LOOP = (1800, math.inf)

_TOGETHER = 60  # seconds within which the pods of a run reach the same point


class Stall(msgspec.Struct, kw_only=True, frozen=True):
    """A time in which the whole run made no progress."""

    since: datetime  # the last progress
    noticed: datetime
    limit: float  # the seconds of silence that were allowed
    ended: datetime | None = None
    resumed: bool = False  # it ended because the job went on, and not because the job ended


class Progress(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """One pod's progress, as its writer's file has it."""

    last: datetime  # its last output or change of a file; else when it started
    has_printed: bool = False
    has_loop: bool = False  # it has printed the same kind of line time after time
    longest_pause: float = 0
    phase: Phase | None = None  # what its last lines say of the silence that follows
    is_idle: bool = False  # it is known to have used next to no CPU of late
    is_blind: bool = False  # its log cannot be read just now
    stalls: list[Stall] = []  # the latest ones, oldest first


class Silence(NamedTuple):
    """A run's present silence, and the seconds for which it may last."""

    since: datetime
    limit: float

    def is_stall(self, now: datetime) -> bool:
        return (now - self.since).total_seconds() >= self.limit


def silence_of(pods: Sequence[Progress], stall_after: float | None) -> Silence:
    """Judge the pods of a run together. With no `stall_after`, their own rhythm decides."""
    since = max(pod.last for pod in pods)
    if any(pod.is_blind for pod in pods):
        return Silence(since, math.inf)
    return Silence(since, stall_after or _limit_by_rhythm(pods, since))


def _limit_by_rhythm(pods: Sequence[Progress], since: datetime) -> float:
    def quiet_before(pod: Progress) -> float:
        return (since - pod.last).total_seconds()

    is_busy = not all(pod.is_idle for pod in pods)
    latest = [pod for pod in pods if quiet_before(pod) <= _TOGETHER]
    phases = {pod.phase for pod in latest}
    if "resting" in phases:
        return math.inf
    if not any(pod.has_printed for pod in latest):  # one of them has only just started
        return math.inf
    # A loop that had fallen silent long before the others did says nothing of their pace.
    limits = [
        limit for pod in pods if pod.has_loop and quiet_before(pod) <= (limit := _own(pod, is_busy))
    ]
    limit = min(limits, default=_BEFORE_ANY_LOOP[is_busy])
    return max(limit, _ANNOUNCED_PHASE[is_busy]) if "announced" in phases else limit


def _own(pod: Progress, is_busy: bool) -> float:
    return max(_SHORTEST_STALL[is_busy], _TIMES_THE_LONGEST_PAUSE[is_busy] * pod.longest_pause)
