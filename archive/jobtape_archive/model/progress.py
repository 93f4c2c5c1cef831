"""What a recorder knows of a job's progress, and when a silence becomes a stall."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

Phase = Literal["announced", "resting"]


class _Patience(NamedTuple):
    """For how long a run may be silent, in seconds; see docs/stalls.md."""

    in_a_loop: float
    times_the_longest_pause: float
    in_a_first_slow_phase: float
    before_any_loop: float

    def with_pauses(self, seconds: float, pod: "Progress") -> float:
        return max(seconds, self.times_the_longest_pause * pod.longest_pause)


_WHEN_IDLE = _Patience(240, 4, 900, 1800)
# Also where the use of CPU is not known. Ranks that wait for a peer may spin, so this is not much.
_WHEN_BUSY = _Patience(275, 4.5, 1800, 7200)

_TOGETHER = 60  # seconds within which the pods of a run reach the same point


class Stall(msgspec.Struct, kw_only=True, frozen=True):
    """A time in which the whole run made no progress."""

    since: datetime  # the last progress
    noticed: datetime
    limit: float  # the seconds of silence that were allowed
    ended: datetime | None = None  # the first progress after it; readers add the job's end
    resumed: bool = False  # the job went on. Until that is sure, `ended` may be its last words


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

    patience = _WHEN_IDLE if all(pod.is_idle for pod in pods) else _WHEN_BUSY
    latest = [pod for pod in pods if quiet_before(pod) <= _TOGETHER]
    phases = {pod.phase for pod in latest}
    if "resting" in phases or not any(pod.has_printed for pod in latest):
        return math.inf
    paces = [(pod, patience.with_pauses(patience.in_a_loop, pod)) for pod in pods if pod.has_loop]
    # A loop that had fallen silent long before the others did says nothing of their pace.
    limits = [limit for pod, limit in paces if quiet_before(pod) <= limit]
    limit = min(limits or [patience.with_pauses(patience.before_any_loop, pod) for pod in latest])
    return max(limit, patience.in_a_first_slow_phase) if "announced" in phases else limit
