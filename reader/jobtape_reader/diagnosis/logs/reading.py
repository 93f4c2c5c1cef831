"""Runs one log through all the stages, and keeps what blame.py needs."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from math import inf

from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.activity import Activity
from jobtape_reader.diagnosis.logs.detectors import detect
from jobtape_reader.diagnosis.logs.explanation import explained
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.last_words import with_last_words
from jobtape_reader.diagnosis.logs.launchers import WorkerExit, worker_exits
from jobtape_reader.diagnosis.logs.lines import Line, Printed, clean
from jobtape_reader.diagnosis.logs.ranking import (
    left_without_complaint,
    likeliest_cause,
    weightiest,
)
from jobtape_reader.diagnosis.logs.rhythm import (
    LastStep,
    Rhythm,
    last_output,
    last_steps,
    rhythm_of,
    work_before,
)
from jobtape_reader.diagnosis.logs.survival import Ending, judge
from jobtape_reader.diagnosis.logs.tracebacks.finder import find_tracebacks
from jobtape_reader.diagnosis.signatures.signature import SignatureSet

_MOST_COMPLAINTS = 256
_A_BURST = 3  # seconds


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one log shows. It keeps few lines, since a run may have a thousand logs."""

    cause: Finding | None = None  # the likeliest failure of its own
    complaints: list[Finding] = field(default_factory=list)  # each rank's first, about its peers
    launchers_complaint: Finding | None = None  # apart, as it points to no rank
    survived: list[Finding] = field(default_factory=list)  # its last errors that were not fatal
    workers: list[WorkerExit] = field(default_factory=list)
    left_without_complaint: set[int] = field(default_factory=set)
    ranks: frozenset[int] = frozenset()
    rhythm: Rhythm | None = None
    last_steps: dict[int | None, LastStep] = field(default_factory=dict)
    last_output: Line | None = None  # its last ordinary line before any complaint or stop
    last_time: float | None = None
    uses_nccl: bool = False
    is_all_aftermath: bool = False  # the failure may be further back than these lines


def read_log(printed: Iterable[Printed], ending: Ending, signatures: SignatureSet) -> Reading:
    """Return what the end of a log says about its container's end."""
    lines = clean(printed)
    workers = worker_exits(lines)
    lines = _with_global_ranks(lines, workers)
    detected = detect(lines, find_tracebacks(lines), signatures)
    activity = Activity(lines, detected)
    judged = list(judge(detected, lines, activity, ending, workers))
    findings = [each for each in judged if not _is_launchers_complaint(each)]
    complaints = _first_of_each_rank(each for each in findings if each.is_complaint)
    cause = likeliest_cause(findings, complaints, workers)
    cause = cause and explained(cause, findings, activity)
    launchers = weightiest(each for each in judged if _is_launchers_complaint(each))
    until = min([ending.stopped or inf, *(each.line.time for each in complaints)])
    left = left_without_complaint(workers, complaints)
    is_explained = launchers or (complaints and not left)
    if ending.code and ending.signal in (None, "SIGABRT") and not is_explained:
        cause = with_last_words(cause, lines, activity, signatures, until)
    work = work_before(activity, until)
    ranks = {line.rank for line in lines} | {worker.rank for worker in workers}
    return Reading(
        cause=cause,
        complaints=complaints,
        launchers_complaint=launchers,
        survived=[each for each in findings if _might_mislead(each, cause)][-2:],
        workers=workers,
        left_without_complaint=left,
        ranks=frozenset(rank for rank in ranks if rank is not None),
        rhythm=rhythm_of(activity, work),
        last_steps=last_steps(activity, work),
        last_output=last_output(work),
        last_time=lines[-1].time if lines else None,
        is_all_aftermath=_is_all_aftermath(lines, judged),
        uses_nccl=any("nccl" in line.text.lower() for line in lines),
    )


def _with_global_ranks(lines: list[Line], workers: list[WorkerExit]) -> list[Line]:
    """Turn ranks within the pod into ranks within the job, where the launcher relates the two."""
    offsets = {
        x.rank - x.local_rank for x in workers if x.rank is not None and x.local_rank is not None
    }
    if len(offsets) != 1:
        return lines
    [offset] = offsets
    return [
        line if line.local_rank is None else line._replace(rank=line.local_rank + offset)
        for line in lines
    ]


def _is_launchers_complaint(finding: Finding) -> bool:
    is_of_peers = finding.is_complaint or (finding.role, finding.category) == ("cause", "network")
    return finding.is_from_launcher and is_of_peers


def _first_of_each_rank(complaints: Iterable[Finding]) -> list[Finding]:
    first: dict[tuple[int | None, str | None], Finding] = {}
    for complaint in complaints:
        key = complaint.rank, complaint.category
        if key not in first or (first[key].is_mild and not complaint.is_mild):
            first[key] = complaint
    return list(first.values())[:_MOST_COMPLAINTS]


def _is_all_aftermath(lines: Sequence[Line], findings: Sequence[Finding]) -> bool:
    """Tell whether the lines begin with errors, a shutdown or a burst, and not with work."""
    opening = lines[: len(lines) // 4 + 1]
    if not lines or any(
        vocabulary.PROGRESS.search(x.text) and not vocabulary.SHUTDOWN.search(x.text)
        for x in opening
    ):
        return False
    return (
        lines[-1].time - lines[0].time < _A_BURST
        or any(each.role != "survived" and each.first < len(opening) for each in findings)
        or any(line.is_indented or vocabulary.SHUTDOWN.search(line.text) for line in opening)
    )


def _might_mislead(finding: Finding, cause: Finding | None) -> bool:
    if finding.weight is Weight.UNCAUGHT and finding.role == "cause" and cause:
        is_before = finding.first < cause.first and finding.line.stream == cause.line.stream
        return is_before and finding.line.text != cause.line.text  # as in a script that went on
    is_harmless = finding.match is not None and finding.match.signature.role == "harmless"
    return finding.role == "survived" and finding.weight >= Weight.KNOWN_ERROR and not is_harmless
