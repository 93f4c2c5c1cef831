"""Ranks the findings of one log, and chooses the one that best explains its end."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.launchers import WorkerExit

SLOW_TEARDOWN = 60  # seconds by which a rank may tell of its failure after its peers noticed

_ENDS_A_WORKER = ("out-of-memory", "gpu-hardware")
_SPOILS_THE_GPU = ("gpu-kernel", "gpu-hardware")  # every later call fails, in words of its own
_ONE_REPORT = 10  # lines


def likeliest_cause(
    findings: Sequence[Finding], complaints: Sequence[Finding], workers: Sequence[WorkerExit]
) -> Finding | None:
    """Return the finding that most likely began the failure, if the log has one of its own."""
    candidates = [x for x in findings if x.role in ("cause", "echo") and not x.is_complaint]
    candidates += _signals(workers, findings)
    if complaints:
        has_left = bool(left_without_complaint(workers, complaints))
        weighed = (_if_possible_cause(complaints, each, has_left) for each in candidates)
        candidates = [each for each in weighed if each]
    best = weightiest(candidates)
    if best and best.category and not (best.is_sure or best.is_team_rule):
        faults = (x for x in candidates if x.is_sure and x.category in _SPOILS_THE_GPU)
        return next(faults, best)
    return best


def weightiest(candidates: Iterable[Finding]) -> Finding | None:
    """Return the best of the findings that have the highest weight.

    Each process's last finding is preferred, since the process survived its earlier ones. Among
    processes, the one that comes first in the log wins.
    """
    candidates = list(candidates)
    top = max(((each.is_team_rule, each.weight) for each in candidates), default=None)
    best: dict[tuple[str, int | None], Finding] = {}
    for finding in candidates:
        process = finding.line.stream, finding.rank
        earlier = best.get(process)
        if (finding.is_team_rule, finding.weight) == top and not (
            earlier and _leads(earlier, finding)
        ):
            best[process] = finding
    return min(best.values(), key=lambda finding: finding.first, default=None)


def left_without_complaint(
    workers: Sequence[WorkerExit], complaints: Sequence[Finding]
) -> set[int]:
    """Return the ranks that a launcher saw exit with an error that was not about their peers."""
    complainers = {complaint.rank for complaint in complaints}
    failed = {x.rank for x in workers if x.code > 0 and x.rank is not None}
    return set() if None in complainers else failed - complainers


def _leads(earlier: Finding, later: Finding) -> bool:
    """Tell whether the later finding only follows from the earlier, or is more of its report."""
    if earlier.traceback and earlier.weight is Weight.UNCAUGHT:
        # What comes after a panic or a crash is a parent's, or a thread's that it brought down.
        return earlier.traceback.language != "Python" or earlier.category == "crash"
    if not earlier.match or later.traceback:
        return False
    if later.match:
        is_same = later.match.signature is earlier.match.signature
        if is_same:
            return later.first - earlier.last <= _ONE_REPORT
        return earlier.is_sure and not later.is_sure and later.first - earlier.last == 1
    return later.first - earlier.last == 1


def _signals(workers: Sequence[WorkerExit], findings: Sequence[Finding]) -> Iterator[Finding]:
    """Yield a finding for each worker's fatal signal, unless the worker logged a known cause."""
    explained_ranks = {
        x.rank for x in findings if x.role == "cause" and x.match and x.weight > Weight.VAGUE
    }
    for worker in workers:
        is_fatal = worker.signal not in (None, "SIGINT", "SIGTERM")
        if is_fatal and explained_ranks.isdisjoint({None, worker.rank}):
            yield Finding(
                role="cause",
                weight=Weight.SIGNAL,
                line=worker.line,
                first=worker.line.number,
                last=worker.line.number,
                rank=worker.rank,
                signal=worker.signal,
            )


def _if_possible_cause(
    complaints: Sequence[Finding], finding: Finding, has_left: bool
) -> Finding | None:
    """Return the finding if it may have caused the complaints, or None if it resulted from them."""
    if finding.is_team_rule:
        return finding
    if finding.is_sure and finding.category in _ENDS_A_WORKER:  # Dask and Spark only warn of that
        finding = replace(finding, weight=max(finding.weight, Weight.KNOWN_ERROR))
    earlier = [x for x in complaints if x.first < finding.first and not x.is_mild]
    if finding.weight < Weight.KNOWN_ERROR:
        is_last_word = has_left and not earlier and finding.weight >= Weight.VAGUE
        outweighs = all(complaint.weight < finding.weight for complaint in complaints)
        return finding if is_last_word or outweighs else None
    return None if any(_follows_from(complaint, finding) for complaint in earlier) else finding


def _follows_from(complaint: Finding, finding: Finding) -> bool:
    if finding.line.time - complaint.line.time > SLOW_TEARDOWN:
        return True
    is_same_rank = finding.rank == complaint.rank
    if finding.signal == "SIGABRT" or finding.category == "crash":
        # NCCL's watchdog aborts its own process once it has complained.
        is_watchdogs = complaint.category == "hang" or "nccl" in complaint.line.text.lower()
        return is_same_rank or (is_watchdogs and None in (finding.rank, complaint.rank))
    return is_same_rank and finding.rank is not None and not finding.signal
