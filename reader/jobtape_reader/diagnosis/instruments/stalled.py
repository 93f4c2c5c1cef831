"""Amends a diagnosis from the stalls that a recorder detected, and the stacks that it took."""

from collections.abc import Sequence
from datetime import timedelta

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.format.stalls import Frame
from jobtape_archive.model.pods import LOCAL_NAMESPACE, Status
from jobtape_archive.model.progress import Stall
from jobtape_archive.model.redaction import Redactor
from jobtape_archive.model.replicas import Role, role_of
from jobtape_reader.diagnosis import hangs
from jobtape_reader.diagnosis.instruments.stack_groups import (
    Member,
    StackGroup,
    frame_text,
    group_stacks,
    is_in_a_collective,
)
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.diagnosis.signatures.loading import load_signatures
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.diagnosis.suspects import Suspect
from jobtape_reader.diagnosis.witnesses import read_witnesses
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.stacks import StacksOfStall, read_stacks
from jobtape_reader.query.stalls import stalls_of
from jobtape_reader.query.text import capitalized

# The categories that a hung job may get before its stall is taken into account.
_ENDS_OF_A_HANG = ("hang", "peer-lost", "unknown", "deleted", "deadline-exceeded", "probe-failed")
_TEARDOWN = timedelta(minutes=10)
_OUTLIVED = timedelta(minutes=2)
_SAME_TIME = timedelta(seconds=1)  # Kubernetes' times are in whole seconds
_STALLS_SHOWN, _FRAMES_SHOWN = 3, 5
_WITHOUT_STACKS = (
    "Dump the stack of each rank with `py-spy dump`, and look for the one that differs. If you "
    "record the job with --inspect, jobtape dumps the stacks automatically."
)


def add_stalls(
    answer: Why, run: RunRecord, ranked: Sequence[Suspect], signatures: SignatureSet | None
) -> None:
    """Add the run's stalls to the answer, and blame the last one if it explains the failure."""
    answer.stalls = stalls = stalls_of(run)
    if stalls and _explains(last := stalls[-1], answer):
        if answer.category != "hang" or not last.ended:  # else the logs have told of it already
            _blame_the_stall(answer, last)
            _blame_by_the_logs(answer, run, ranked, signatures or load_signatures())
            stalls = stalls[:-1]
        _blame_by_the_stacks(answer, run, read_stacks(run, last))
    answer.evidence += map(_in_words, stalls[-_STALLS_SHOWN:])


def of_stall_alone(status: Status, stall: Stall) -> Why:
    """Return the answer for a run that has stalled, for when the store cannot be read."""
    answer = Why(status=status, cause="none", summary="", stalls=[stall])
    _blame_the_stall(answer, stall)
    return answer


def _explains(stall: Stall, answer: Why) -> bool:
    """Tell whether the stall is what went wrong, rather than something the run recovered from."""
    if not stall.ended:  # unless a failure at its start is what the others are waiting for
        return not answer.time or answer.time < stall.since - _OUTLIVED
    is_last = answer.time and answer.time <= stall.ended + _TEARDOWN
    if answer.category == "hang":  # its timeouts may have passed for progress
        return bool(is_last)
    came_after = answer.time and answer.time >= stall.noticed - _SAME_TIME
    return bool(is_last and came_after and not stall.resumed and answer.category in _ENDS_OF_A_HANG)


def _blame_the_stall(answer: Why, stall: Stall) -> None:
    length = format_duration((stall.ended or clock.now()) - stall.since)
    since = f"{stall.since:%F %T} UTC"
    if stall.ended:
        answer.explain(f"The job hung: it made no progress for {length}, from {since}.")
    else:
        if answer.time:
            answer.evidence = [f"The job continued after an earlier failure: {answer.summary}"]
        answer.summary = (
            f"The job has stalled: it has made no progress for {length}, since {since}."
        )
        answer.cause, answer.time, answer.last_lines = "none", stall.since, []
        answer.pod = answer.container = answer.exit_code = None
        answer.key_line = answer.key_line_source = None
    answer.conclude("hang", "medium")
    answer.replica, answer.rank, answer.frames, answer.remedy = None, None, [], _WITHOUT_STACKS
    if not stall.ended:
        answer.remedy += " If the job is only slow, set a longer --stall-after."


def _blame_by_the_logs(
    answer: Why, run: RunRecord, ranked: Sequence[Suspect], signatures: SignatureSet
) -> None:
    witnesses = read_witnesses(run, [x for x in ranked if not x.was_retried], signatures)
    lines = filter(None, (witness.reading.last_output for witness in witnesses))
    if last := max(lines, key=lambda line: line.time, default=None):
        answer.evidence.insert(0, f"The run's last output: {Redactor().text(last.text.strip())}")
    odd = hangs.odd_one_out(witnesses)
    if odd or len(witnesses) == 1:
        info = (odd.witness if odd else witnesses[0]).suspect.info
        _set_blamed_pod(answer, run, info.name, info.replica, odd.rank if odd else None)
    if odd:
        how = (
            "stopped printing first"
            if odd.fell_behind
            else "was the only one to start other work after its last step"
        )
        answer.evidence.insert(
            0, f"According to the logs, {_who(run, info.replica, odd.rank)} {how}."
        )


def _blame_by_the_stacks(answer: Why, run: RunRecord, stacks: StacksOfStall) -> None:
    groups = group_stacks(stacks.pods)
    workers = [group for group in groups if group.role == "worker" and group.frames]
    answer.evidence += dict.fromkeys(
        f"A stack could not be taken: {x.problem}" for x in groups if x.problem
    )
    answer.evidence += map(str, stacks.damaged)
    if not workers:
        return
    unseen = [x for x in stacks.without if role_of(x.replica) < Role.LAUNCHER]
    if unseen:
        answer.evidence.append(
            f"No stacks were recorded for {len(unseen)} of the run's pods, such as "
            f"{unseen[0].name}."
        )
    odd, *others = workers
    is_alone = not others and not unseen and not any(x.problem for x in groups)
    if not odd.odd or not (others or is_alone):
        place = max(workers, key=lambda group: len(group.processes))
        waiting = _waiting(place, is_over=bool(answer.stalls[-1].ended))
        answer.summary += (
            f" The stacks do not point to one rank: {waiting} at {_place(place.place)}."
        )
        answer.remedy = (
            "`jobtape stacks` shows all the stacks. If every rank is in the same collective, "
            "suspect the network or a GPU, and run the job again with NCCL_DEBUG=INFO."
        )
        return
    _blame_the_odd_one(answer, run, odd, others)


def _blame_the_odd_one(
    answer: Why, run: RunRecord, odd: StackGroup, others: list[StackGroup]
) -> None:
    first: Member = odd.processes[0]
    is_one = len(odd.processes) == 1
    who = _who(run, first.replica, first.rank)
    if others and first.rank is None and run.namespace == LOCAL_NAMESPACE:
        who = f"process {first.pid}"
    if not is_one:
        who += f", and {len(odd.processes) - 1} more,"
    is_over = bool(answer.stalls[-1].ended)
    singular, plural = ("was", "were") if is_over else ("is", "are")
    verb = singular if is_one else plural
    said = f"{capitalized(who)} {verb} stuck at {_place(odd.place)}"
    if others:
        most = max(others, key=lambda group: len(group.processes))
        said += f", while {_waiting(most, is_over)} at {_place(most.place, with_code=False)}"
    if is_over and answer.replica not in (None, first.replica):
        answer.summary = "The job hung."  # the stacks know better than the logs
    answer.summary += f" {said}."
    is_one_pod = len({member.pod for member in odd.processes}) == 1
    if is_one_pod:
        _set_blamed_pod(answer, run, first.pod, first.replica, first.rank if is_one else None)
    if not answer.key_line:  # else they are the frames that led to that line
        answer.frames = [frame_text(x) for x in (odd.user_frames or odd.frames)[-_FRAMES_SHOWN:]]
    is_clear = is_one and any(map(is_in_a_collective, others)) and not is_in_a_collective(odd)
    answer.confidence = "high" if is_clear else answer.confidence
    answer.remedy = (
        f"Find out why {odd.place.file}:{odd.place.line} does not return. Common causes are a "
        "read, a lock or a data loader that blocks, or a collective that only some ranks call. "
        "`jobtape stacks` shows every process."
    )


def _set_blamed_pod(answer: Why, run: RunRecord, pod: str, replica: str, rank: int | None) -> None:
    if pod != answer.pod:
        state = next(each.state for each in reversed(run.pods) if each.info.name == pod)
        answer.pod, answer.exit_code = pod, state.exit_code if state else None
        answer.last_lines = []
    answer.replica, answer.rank = replica, rank


def _who(run: RunRecord, replica: str, rank: int | None) -> str:
    if run.namespace == LOCAL_NAMESPACE:
        return "the process" if rank is None else f"rank {rank}"
    return f"replica {replica}" if rank is None else f"rank {rank} ({replica})"


def _waiting(group: StackGroup, is_over: bool) -> str:
    if len(group.processes) == 1:
        return f"1 process {'waited' if is_over else 'waits'}"
    return f"{len(group.processes)} processes {'waited' if is_over else 'wait'}"


def _place(frame: Frame, *, with_code: bool = True) -> str:
    code = f" (`{frame.code}`)" if frame.code and with_code else ""
    return f"{frame.file}:{frame.line}, in {frame.function}{code}"


def _in_words(stall: Stall) -> str:
    began = f"The job stalled at {stall.since:%F %T} UTC"
    if not stall.ended:
        return f"{began}, and has made no progress since."
    length = format_duration(stall.ended - stall.since)
    return f"{began}, and {f'resumed after {length}' if stall.resumed else 'never resumed'}."
