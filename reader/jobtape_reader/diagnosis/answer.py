"""Puts the answer together."""

from collections.abc import Iterable
from datetime import datetime
from functools import cache

import msgspec

from jobtape_archive.common import clock
from jobtape_archive.model.causes import Cause
from jobtape_archive.model.containers import KILLED
from jobtape_archive.model.pods import PodInfo, PodState, Status
from jobtape_archive.model.redaction import Redactor
from jobtape_archive.model.runs import run_status
from jobtape_reader.diagnosis import evidence
from jobtape_reader.diagnosis.blame import Suspect, culprit, suspects
from jobtape_reader.diagnosis.last_words import last_words
from jobtape_reader.diagnosis.tails import Tail, read_tail
from jobtape_reader.diagnosis.wording import exit_code, in_words
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.restores import Restore, restores
from jobtape_reader.query.spec import Objects, read_objects

_LINES_SHOWN = 20


class Failure(msgspec.Struct, kw_only=True, frozen=True):
    pod: str
    container: str | None
    cause: Cause
    exit_code: int | None
    time: datetime


class Why(msgspec.Struct, kw_only=True):
    """The answer of `why`. Its fields are those of the JSON."""

    status: Status
    cause: Cause
    pod: str | None = None
    container: str | None = None
    exit_code: int | None = None
    time: datetime | None = None
    summary: str
    evidence: list[str] = []
    last_lines: list[str] = []
    later: list[Failure] = []  # the other pods that failed or were stopped
    retried: list[Failure] = []  # pods that failed, and that another took over from
    restores: list[Restore] = []  # pods that were started from a checkpoint
    remedy: str = ""


def verdict(pods: Iterable[tuple[PodInfo, PodState]]) -> Why:
    """Return what the states of one attempt's pods say, with no look at the store."""
    ranked = suspects((info, state, clock.now()) for info, state in pods)
    answer = _from_states(run_status(suspect.state for suspect in ranked), ranked, ranked[0])
    if answer.cause != "none" and (retries := evidence.retries(ranked[0], ranked, Objects())):
        answer.summary += f" {retries}"
    return answer


def why(run: RunRecord) -> Why:
    """Return why a run died. It reads one pod's objects and log, and more only to tell which."""
    records = {pod.info.uid: pod for pod in run.pods}
    ranked = suspects((pod.info, pod.current_state, pod.last_heard) for pod in run.pods)

    @cache
    def tail(uid: str, container: str | None, instance: int | None) -> Tail:
        return read_tail(run.store, records[uid], container, instance)

    def tail_of(suspect: Suspect) -> Tail:
        jobs = (c for c in suspect.state.containers if c.role == "job")
        container, exit = suspect.diagnosis.container or next(jobs, None), suspect.diagnosis.exit
        name, instance = container.name if container else None, exit.instance if exit else None
        return tail(suspect.info.uid, name, instance)

    lead = ranked[0] if run.status == "succeeded" else culprit(ranked, tail_of)
    answer = _from_states(run.status, ranked, lead)
    if answer.cause != "none":
        objects = read_objects(run.store, [records[lead.info.uid]])
        _add_last_lines(answer, lead, tail_of(lead))
        if retries := evidence.retries(lead, ranked, objects):
            answer.summary += f" {retries}"
        answer.evidence += [
            *evidence.from_events(objects, answer.evidence),
            *map(str, objects.damaged),
        ]
        if lead.diagnosis.cause == "unknown":
            writers = records[lead.info.uid].writers
            answer.evidence += sorted({problem for each in writers for problem in each.problems})
    answer.restores = restores(run)
    if answer.restores:
        answer.evidence.append(f"{answer.restores[-1].pod}: {answer.restores[-1]}")
    answer.evidence += map(str, run.damaged)
    return answer


def _from_states(status: Status, ranked: list[Suspect], lead: Suspect) -> Why:
    others = sorted(
        (suspect for suspect in ranked if suspect.diagnosis.cause != "none"),
        key=lambda suspect: suspect.time,
    )
    if status == "succeeded" or lead.diagnosis.cause == "none" or _is_overcome(lead, ranked):
        retried = [_failure(suspect) for suspect in others if suspect.was_retried]
        going_on = f"Nothing has failed {'since the last retry' if retried else 'so far'}."
        return Why(
            status=status,
            cause="none",
            exit_code=0 if status == "succeeded" else None,
            summary="The run succeeded." if status == "succeeded" else going_on,
            retried=retried,
        )
    others = [suspect for suspect in others if suspect.info.uid != lead.info.uid]
    summary, remedy = in_words(lead)
    return Why(
        status=status,
        **msgspec.structs.asdict(_failure(lead)),
        summary=summary,
        evidence=list(evidence.from_state(lead)),
        later=[_failure(suspect) for suspect in others if not suspect.was_retried],
        retried=[_failure(suspect) for suspect in others if suspect.was_retried],
        remedy=remedy,
    )


def _is_overcome(lead: Suspect, ranked: list[Suspect]) -> bool:
    return lead.was_retried and all(s.was_retried or s.diagnosis.cause == "none" for s in ranked)


def _failure(suspect: Suspect) -> Failure:
    container = suspect.diagnosis.container
    is_process = not suspect.state.containers and suspect.state.exit_code is not None
    return Failure(
        pod=suspect.info.name,
        container=container.name if container else "main" if is_process else None,
        cause=suspect.diagnosis.cause,
        exit_code=exit_code(suspect),
        time=suspect.time,
    )


def _add_last_lines(answer: Why, lead: Suspect, tail: Tail) -> None:
    # Logs are stored as printed, but this answer gets pasted into tickets.
    lines = Redactor().text("\n".join(tail.lines)).split("\n") if tail.lines else []
    answer.last_lines = [line for line in lines if line][-_LINES_SHOWN:]
    if lead.fell_silent:
        answer.evidence.insert(0, f"Its last line was printed at {lead.time:%F %T} UTC.")
    if tail.is_cut_off:
        answer.evidence.append("The end of its log is missing from the record.")
    answer.evidence += map(str, tail.damaged)
    if not lines and answer.cause == "error":
        answer.evidence.append("The record has no line of its log.")
    if words := last_words(lines):
        answer.evidence.append(f"Its log says: {words.line}")
        is_traceback = words.kind == "traceback"
        was_survived = is_traceback and answer.exit_code in KILLED  # no exception ends in a kill
        if lead.diagnosis.cause == "error" and not was_survived:
            answer.summary += (
                f" It raised {words.line[:200].rstrip('.')}."
                if is_traceback
                else f" {words.meaning}"
            )
            answer.remedy = words.remedy
