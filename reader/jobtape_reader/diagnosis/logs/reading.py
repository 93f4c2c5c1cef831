"""Takes one log through the stages, and ranks what it finds."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from math import inf

from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.activity import Activity
from jobtape_reader.diagnosis.logs.detectors import detect, last_line_finding
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.launchers import WorkerExit, worker_exits
from jobtape_reader.diagnosis.logs.lines import Line, Printed, clean
from jobtape_reader.diagnosis.logs.rhythm import LastStep, Rhythm, last_steps, rhythm_of
from jobtape_reader.diagnosis.logs.survival import Ending, judge
from jobtape_reader.diagnosis.logs.tracebacks.finder import find_tracebacks
from jobtape_reader.diagnosis.signatures.signature import SignatureSet

SLOW_TEARDOWN = 60  # seconds by which a rank may tell of its failure after its peers noticed
_MOST_COMPLAINTS = 256
_A_BURST = 3  # seconds
_ENDS_A_WORKER = ("out-of-memory", "gpu-hardware")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """What one log shows. It keeps few lines, since a run may have a thousand logs."""

    cause: Finding | None = None  # the likeliest failure of its own
    complaints: list[Finding] = field(default_factory=list)  # each rank's first, about its peers
    launchers_complaint: Finding | None = None  # a launcher makes one whichever rank is at fault
    survived: list[Finding] = field(default_factory=list)  # the last that might mislead
    workers: list[WorkerExit] = field(default_factory=list)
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
    candidates = [x for x in findings if x.role in ("cause", "echo") and not x.is_complaint]
    candidates += _signals(workers, findings)
    cause = _likeliest([x for each in candidates if (x := _in_the_light_of(complaints, each))])
    launchers = _likeliest([each for each in judged if _is_launchers_complaint(each)])
    if not (cause or complaints or launchers) and ending.code and not ending.signal:
        line = _odd_last_line(activity)
        cause = last_line_finding(line, lines, signatures) if line else None
    until = min([ending.stopped or inf, *(each.line.time for each in complaints)])
    ranks = {line.rank for line in lines} | {worker.rank for worker in workers}
    return Reading(
        cause=cause,
        complaints=complaints,
        launchers_complaint=launchers,
        survived=[each for each in findings if _might_mislead(each)][-2:],
        workers=workers,
        ranks=frozenset(rank for rank in ranks if rank is not None),
        rhythm=rhythm_of(activity, until),
        last_steps=last_steps(activity, until),
        last_output=next((line for line in reversed(activity.lines) if line.time < until), None),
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
    return finding.is_launchers and is_of_peers


def _first_of_each_rank(complaints: Iterable[Finding]) -> list[Finding]:
    first: dict[tuple[int | None, str | None], Finding] = {}
    for complaint in complaints:
        key = complaint.rank, complaint.category
        if key not in first or (first[key].is_mild and not complaint.is_mild):
            first[key] = complaint
    return list(first.values())[:_MOST_COMPLAINTS]


def _signals(workers: Sequence[WorkerExit], findings: Sequence[Finding]) -> Iterable[Finding]:
    """Yield a finding for each worker's fatal signal, unless its own last words explain that."""
    spoke = {
        each.rank
        for each in findings
        if each.role == "cause" and each.match and each.weight >= Weight.DOUBTFUL
    }
    for worker in workers:
        if worker.signal not in (None, "SIGINT", "SIGTERM") and spoke.isdisjoint(
            {None, worker.rank}
        ):
            number = worker.line.number
            yield Finding(
                role="cause",
                weight=Weight.SIGNAL,
                line=worker.line,
                first=number,
                last=number,
                rank=worker.rank,
                signal=worker.signal,
            )


def _in_the_light_of(complaints: Sequence[Finding], finding: Finding) -> Finding | None:
    """Return the finding if it can be what the ranks complained of, and no result of that."""
    if not complaints or finding.is_teams:
        return finding
    is_sure = finding.match is not None and finding.match.signature.confidence == "high"
    if is_sure and finding.category in _ENDS_A_WORKER:  # Dask and Spark only warn of that
        finding = replace(finding, weight=max(finding.weight, Weight.KNOWN_ERROR))
    if finding.weight < Weight.KNOWN_ERROR:
        return finding if all(x.weight < finding.weight for x in complaints) else None
    earlier = (x for x in complaints if x.first < finding.first and not x.is_mild)
    return None if any(_follows_from(x, finding) for x in earlier) else finding


def _follows_from(complaint: Finding, finding: Finding) -> bool:
    if finding.line.time - complaint.line.time > SLOW_TEARDOWN:
        return True
    is_same_rank = finding.rank == complaint.rank
    if finding.signal == "SIGABRT" or finding.category == "crash":  # as NCCL's watchdog ends
        return is_same_rank or (
            complaint.category == "hang" and None in (finding.rank, complaint.rank)
        )
    return is_same_rank and finding.rank is not None and not finding.signal


def _likeliest(candidates: Sequence[Finding]) -> Finding | None:
    """Of the weightiest, take each process's last, as it outlived the rest; of those, the first."""

    def standing(finding: Finding) -> tuple[bool, Weight]:
        return finding.is_teams, finding.weight

    top = max(map(standing, candidates), default=None)
    best: dict[tuple[str, int | None], Finding] = {}
    for finding in candidates:
        process = finding.line.stream, finding.rank
        if standing(finding) == top and not (process in best and _was_the_end(best[process])):
            best[process] = finding
    return min(best.values(), key=lambda finding: finding.first, default=None)


def _was_the_end(finding: Finding) -> bool:
    """Tell whether what follows must come from a parent, or from a thread that it brought down."""
    if not finding.traceback or finding.weight is not Weight.UNCAUGHT:
        return False
    return finding.traceback.language != "Python" or finding.category == "crash"


def _odd_last_line(activity: Activity) -> Line | None:
    """Return the last line since the job's loop that is no part of any routine."""
    for line in reversed(activity.lines):
        if vocabulary.SHUTDOWN.search(line.text) or line.is_indented:
            continue
        if line.level or activity.recurs(line) or vocabulary.PROGRESS.match(line.text):
            return None
        if len(line.text.split()) > 1:
            return None if vocabulary.MOVING_ON.match(line.text) else line
    return None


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


def _might_mislead(finding: Finding) -> bool:
    is_harmless = finding.match is not None and finding.match.signature.role == "harmless"
    return finding.role == "survived" and finding.weight >= Weight.KNOWN_ERROR and not is_harmless
