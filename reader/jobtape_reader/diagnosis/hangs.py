"""Finds the rank that the others waited for, and whether a stopped run had hung. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from jobtape_archive.model.replicas import Role, role_of
from jobtape_reader.diagnosis.logs.finding import Finding
from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.rhythm import LastStep
from jobtape_reader.diagnosis.witnesses import Witness

_RUN_NO_RANK = (Role.LAUNCHER, Role.SCHEDULER, Role.AUXILIARY)
_SERVICES = ("ReplicaSet", "DaemonSet")  # a service is silent whenever nobody calls it
_MOST_RANKS_IN_A_POD = 64
_CLEARLY_SOONER = 0.6  # of the usual pause between steps


class Member(NamedTuple):
    """A rank, or a whole pod where the record cannot tell its ranks apart."""

    witness: Witness
    rank: int | None = None
    fell_behind: bool = False  # it is known by its steps, which end sooner than the others'


class Silence(NamedTuple):
    last_line: Line
    seconds: float
    usual_pause: float


def waited_for(witnesses: Sequence[Witness], complaint: Finding) -> Member | None:
    """Return the pod or rank that did not complain like the others, if there is exactly one."""
    if (named := complaint.waited_for) is not None:
        holders = [each for each in witnesses if named in each.reading.ranks]
        if len(holders) == 1 or len(witnesses) == 1:
            return Member((holders or witnesses)[0], named)
    if all(_role(each) is Role.LAUNCHER for each in witnesses if each.reading.complaints):
        witnesses = [each for each in witnesses if each.reading.complaints]  # it prints for all
    else:
        witnesses = [each for each in witnesses if _role(each) not in _RUN_NO_RANK]
    left = [Member(x, rank) for x in witnesses for rank in x.reading.left_without_complaint]
    if complaint.category == "peer-lost" and len(left) == 1:
        return left[0]
    if complaint.category == "rendezvous":
        witnesses = [each for each in witnesses if not each.reading.launchers_complaint]
    # A victim may see a neighbour exit before its own timeout, so any complaint clears a rank.
    # If all complained, blame the one without a timeout: it was late, and found the others gone.
    for kind in (None, "hang") if complaint.category == "hang" else (None,):
        if quiet := _quiet(witnesses, kind):
            return _with_rank(_one_of(quiet), witnesses)
    return None


def odd_one_out(witnesses: Sequence[Witness]) -> Member | None:
    """Return the one rank that stopped stepping first, or else the one that began other work."""
    unfinished = (each for each in witnesses if each.suspect.state.status != "succeeded")
    members = [Member(each, rank) for each in unfinished for rank in each.reading.last_steps]
    ranked = [member for member in members if member.rank is not None]
    members = ranked if len(ranked) > 1 else members
    diverged = [member for member in members if (step := _last_step(member)) and step.is_followed]
    only_diverged = diverged[0] if len(diverged) == 1 < len(members) else None
    return _with_rank(_furthest_behind(members) or only_diverged, witnesses)


def silence_before(until: float, witnesses: Sequence[Witness]) -> Silence | None:
    """Return how long the run printed nothing before `until`, if that is unusually long for it."""
    readings = [each.reading for each in witnesses]
    rhythms = [reading.rhythm for reading in readings if reading.rhythm]
    printing = [each for each in witnesses if each.reading.last_output]
    if not rhythms or any(
        each.tail.is_cut_off or each.suspect.state.controller in _SERVICES for each in printing
    ):
        return None
    last = max(filter(None, (x.last_output for x in readings)), key=lambda line: line.time)
    if until - last.time < max(rhythm.too_long for rhythm in rhythms):
        return None
    return Silence(last, until - last.time, min(rhythm.usual for rhythm in rhythms))


def only_rank_of(witness: Witness, witnesses: Sequence[Witness]) -> int | None:
    ranks = _ranks_of(witness, witnesses)
    return ranks.pop() if len(ranks) == 1 else None


def _with_rank(member: Member | None, witnesses: Sequence[Witness]) -> Member | None:
    if member and member.rank is None:
        return member._replace(rank=only_rank_of(member.witness, witnesses))
    return member


def _role(witness: Witness) -> Role:
    return role_of(witness.suspect.info.replica)


def _ranks_of(witness: Witness, witnesses: Sequence[Witness]) -> set[int]:
    """Return a pod's ranks, including those that are inferred from gaps in the numbering."""
    if own := witness.reading.ranks:
        is_whole_job = len(witnesses) == 1 and len(own) > 1
        return {
            *own,
            *range(0 if is_whole_job else min(own), min(max(own), min(own) + _MOST_RANKS_IN_A_POD)),
        }
    others = [each.reading.ranks for each in witnesses if each is not witness]
    has_one_each = bool(others) and all(len(ranks) == 1 for ranks in others)
    missing = set(range(len(witnesses))).difference(*others)
    return missing if has_one_each and len(missing) == 1 else set()


def _quiet(witnesses: Sequence[Witness], kind: str | None) -> list[Member]:
    """Return the pods that made no such complaint, or else the ranks that made none."""
    pods = [x for x in witnesses if not (_complainers(x, kind) or _may_have_complained(x))]
    pods = [each for each in pods if each.suspect.state.status != "succeeded"] or pods
    if len(pods) == 1 and (ranks := _ranks_of(pods[0], witnesses)):
        return [Member(pods[0], rank) for rank in ranks]
    return [Member(each) for each in pods] or [
        Member(each, rank) for each in witnesses for rank in _quiet_ranks(each, witnesses, kind)
    ]


def _quiet_ranks(witness: Witness, witnesses: Sequence[Witness], kind: str | None) -> set[int]:
    cleared, workers = _complainers(witness, kind), witness.reading.workers
    if not (cleared and witness.reading.ranks):
        return set()
    if None in cleared:  # those that the launcher had to stop had not failed by themselves
        return {each.rank for each in workers if each.was_stopped and each.rank is not None}
    if kind is None:
        cleared |= {each.rank for each in workers if each.code > 0}
    return {rank for rank in _ranks_of(witness, witnesses) if rank not in cleared}


def _complainers(witness: Witness, kind: str | None) -> set[int | None]:
    return {each.rank for each in witness.reading.complaints if kind in (None, each.category)}


def _may_have_complained(witness: Witness) -> bool:
    """Tell whether the pod failed by itself, and the end of its log is missing."""
    return witness.tail.is_cut_off and witness.ending.code is not None


def _one_of(members: list[Member]) -> Member | None:
    if len(members) == 1:
        return members[0]
    if behind := _furthest_behind(members):
        return behind
    first = members[0].witness
    return Member(first) if all(member.witness is first for member in members) else None


def _furthest_behind(members: Sequence[Member]) -> Member | None:
    steps = [(step, member) for member in members if (step := _last_step(member))]
    if len(steps) < max(len(members), 2):
        return None
    if all(step.number is not None for step, _ in steps):
        (least, member), (next_least, _) = sorted(steps, key=lambda pair: pair[0].number or 0)[:2]
        return member._replace(fell_behind=True) if least.number != next_least.number else None
    (least, member), (next_least, _) = sorted(steps, key=lambda pair: pair[0].time)[:2]
    rhythm = member.witness.reading.rhythm
    margin = _CLEARLY_SOONER * rhythm.usual if rhythm else 1
    return member._replace(fell_behind=True) if next_least.time - least.time >= margin else None


def _last_step(member: Member) -> LastStep | None:
    steps = member.witness.reading.last_steps
    if member.witness.suspect.state.status == "unknown":  # its recorder may have missed the last
        return None
    if member.rank is not None:
        return steps.get(member.rank)
    return max(steps.values(), key=lambda step: step.time, default=None)
