"""Tells what the job outlived, and what only came with its end, from what may have ended it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from jobtape_reader.diagnosis.categories import LogCategory
from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.activity import Activity, Aftermath
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.launchers import WorkerExit
from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Fate

_LONG_AFTER = 30  # seconds of progress, which no dying job has
_LONG_BEFORE = 600  # seconds from an error to the exit
_ONE_WRITE = 0.002  # seconds between lines that left a buffer together
_MANY_ALIKE = 5

_OF_MEMORY: set[LogCategory] = {"out-of-memory", "shared-memory"}
_OF_A_FAULT: set[LogCategory] = {
    *_OF_MEMORY,
    "crash",
    "gpu-hardware",
    "gpu-kernel",
    "gpu-setup",
    "gpu-out-of-memory",
}
# What can end in each signal. Any other error was outlived. An abort can follow anything.
_LEADS_TO: dict[str | None, set[LogCategory]] = {
    **dict.fromkeys(("SIGKILL", "SIGTERM"), _OF_MEMORY),
    **dict.fromkeys(("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE"), _OF_A_FAULT),
}


class Ending(NamedTuple):
    """How the container that printed a log ended."""

    code: int | None = None  # None if it did not end by itself
    signal: str | None = None
    time: float | None = None
    stopped: float | None = None  # from when it was being stopped from outside


def judge(
    findings: Sequence[Finding],
    lines: Sequence[Line],
    activity: Activity,
    ending: Ending,
    workers: Sequence[WorkerExit],
) -> Iterator[Finding]:
    """Yield each finding with its role and weight as the rest of the log shows them."""
    open_ones = [each for each in findings if each.role in ("cause", "echo")]
    alike = Counter(vocabulary.shape_of(each.line.text) for each in open_ones)
    uncaught = (each.first for each in open_ones if _is_another_death(each))
    last_uncaught = max(uncaught, default=-1)
    signals = {worker.rank: worker.signal for worker in workers if not worker.was_stopped}
    only_signal = ending.signal or (next(iter(signals.values())) if len(signals) == 1 else None)
    is_shutting_down = False
    for finding in findings:
        if finding.role not in ("cause", "echo"):
            yield finding
            continue
        signal = only_signal if finding.rank is None else signals.get(finding.rank, ending.signal)
        after, is_excused = activity.after(finding), _is_excused(finding, lines)
        if finding.role == "cause" and ending.stopped and finding.line.time >= ending.stopped + 1:
            yield replace(finding, role="teardown")
        elif _cannot_end_in(signal, finding) or (
            _outlived_uncaught(finding, after, is_excused, last_uncaught, bool(workers))
            if _looks_uncaught(finding, ending)
            else _outlived(finding, after, is_excused, ending)
        ):
            is_shutting_down = False
            yield replace(finding, role="survived")
        else:
            is_noise = is_shutting_down or (
                not finding.match and alike[vocabulary.shape_of(finding.line.text)] >= _MANY_ALIKE
            )
            weight = _weight(finding, after, ending, is_excused=is_excused, is_noise=is_noise)
            is_shutting_down |= weight >= Weight.ERROR and _shutdown_follows(finding, lines)
            yield replace(finding, weight=weight)


def _is_another_death(finding: Finding) -> bool:
    """Tell whether an earlier traceback, with progress since, cannot be what this one came of."""
    if finding.role == "cause":
        return finding.weight is Weight.UNCAUGHT
    return finding.traceback is not None and "[rank" in finding.line.stream


def _looks_uncaught(finding: Finding, ending: Ending) -> bool:
    if not (traceback := finding.traceback):
        return False
    is_pythons_code = ending.code in (None, 1) or traceback.language != "Python"
    return traceback.fate is Fate.FATAL or (traceback.fate is Fate.LIKELY_FATAL and is_pythons_code)


def _cannot_end_in(signal: str | None, finding: Finding) -> bool:
    is_fatal = finding.traceback is not None and finding.traceback.fate is Fate.FATAL
    if signal not in _LEADS_TO or is_fatal or finding.is_complaint or finding.is_teams:
        return False
    return finding.category not in _LEADS_TO[signal]


def _is_excused(finding: Finding, lines: Sequence[Line]) -> bool:
    """Tell whether the program said, at the error or around its traceback, that it would go on."""
    if not finding.traceback:
        return bool(vocabulary.RECOVERY.search(finding.line.text))
    above = lines[max(finding.first - 1, 0) : finding.first]
    below = lines[finding.last + 1 : finding.last + 2]
    return any(line.level == "warning" for line in above) or any(
        vocabulary.RECOVERY.search(line.text) for line in (*above, *below)
    )


def _outlived_uncaught(
    finding: Finding, after: Aftermath, is_excused: bool, last_uncaught: int, has_launcher: bool
) -> bool:
    """Other ranks go on for a moment, and buffered output comes out last, so more is needed."""
    progress = after.progress
    if len(progress) < 2:
        return False
    # A rank that dies leaves the others a step or two, unless a launcher starts them all anew.
    is_its_own = finding.rank is None or len(progress) > 4 or progress[0].rank == finding.rank
    if (is_its_own and progress[1].number < last_uncaught) or progress[
        -1
    ].time - finding.line.time > _LONG_AFTER:
        return True
    if finding.traceback and finding.traceback.fate is Fate.FATAL:
        return False
    is_one_write = progress[-1].time - progress[0].time < _ONE_WRITE * (
        progress[-1].number - progress[0].number
    )
    return is_excused or not (is_one_write or has_launcher)


def _outlived(finding: Finding, after: Aftermath, is_excused: bool, ending: Ending) -> bool:
    is_mild = is_excused or finding.weight is Weight.WARNING
    if len(after.progress) + after.moved_on >= (1 if is_mild else 2):
        return True
    if finding.is_complaint:  # a rank that has timed out may take long to end
        return False
    waited = (ending.time or 0) - finding.line.time if ending.code else 0
    return waited > _LONG_BEFORE and finding.weight < Weight.KNOWN_ERROR


def _weight(
    finding: Finding, after: Aftermath, ending: Ending, *, is_excused: bool, is_noise: bool
) -> Weight:
    if finding.role == "echo" and not finding.is_complaint:
        return min(finding.weight, Weight.VAGUE)
    if _looks_uncaught(finding, ending) or finding.weight in (Weight.VAGUE, Weight.WARNING):
        return finding.weight
    if is_noise:
        return Weight.NOISE
    went_on = not after.is_shutdown and sum(not x.is_indented for x in after.lines) >= 3
    if is_excused or (went_on and finding.weight <= Weight.KNOWN_ERROR):
        return Weight.DOUBTFUL
    return min(finding.weight, Weight.FATAL_LINE)


def _shutdown_follows(finding: Finding, lines: Sequence[Line]) -> bool:
    following = lines[finding.last + 1 : finding.last + 4]
    return any(x.level in ("", "info") and vocabulary.SHUTDOWN.search(x.text) for x in following)
