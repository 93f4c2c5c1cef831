"""Sorts findings into those the job survived, those caused by its shutdown, and possible causes."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from math import inf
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
_ONE_MESSAGE = 0.02  # seconds over which the lines of one message are spread
_MANY_ALIKE = 5
_STEPS_OF_OTHERS = 4

_OF_MEMORY: set[LogCategory] = {"out-of-memory", "shared-memory"}
_OF_THE_GPU: set[LogCategory] = {"gpu-hardware", "gpu-kernel", "gpu-setup", "gpu-out-of-memory"}
_OF_A_FAULT: set[LogCategory] = {"crash", *_OF_MEMORY, *_OF_THE_GPU}
# The errors that can lead to each signal; the job survived any other. SIGABRT can follow anything.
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
    """Yield each finding with its role and weight adjusted for what the rest of the log shows."""
    log = _Log(findings, lines, ending, workers)
    shutdown = inf  # the number of the line with which it began
    for finding in findings:
        if finding.role not in ("cause", "echo"):
            yield finding
        elif log.was_caused_by_stop(finding):
            yield replace(finding, role="teardown")
        elif log.outlived(finding, after := activity.after(finding)):
            shutdown = inf
            yield replace(finding, role="survived")
        else:
            weight = log.weight_of(finding, after, is_shutting_down=finding.first >= shutdown)
            if weight >= Weight.ERROR and not after.moved_on:
                shutdown = min(shutdown, log.shutdown_after(finding))
            yield replace(finding, weight=weight)


class _Log:
    """What each finding is judged against."""

    def __init__(
        self,
        findings: Sequence[Finding],
        lines: Sequence[Line],
        ending: Ending,
        workers: Sequence[WorkerExit],
    ) -> None:
        self._lines, self._ending, self._has_launcher = lines, ending, bool(workers)
        open_ones = [each for each in findings if each.role in ("cause", "echo")]
        self._alike = Counter(vocabulary.shape_of(each.line.text) for each in open_ones)
        causes = [each for each in open_ones if each.role == "cause"]
        self._last_death = _place_of_last(filter(_is_independent_failure, open_ones))
        self._last_error = _place_of_last(each for each in causes if each.weight >= Weight.ERROR)
        self._last_of_a_rank = _place_of_last(filter(_is_marked_by_torch, causes))
        self._last_traceback = _place_of_last(each for each in causes if each.traceback)
        self._signals = {each.rank: each.signal for each in workers if not each.was_stopped}

    def was_caused_by_stop(self, finding: Finding) -> bool:
        stopped = self._ending.stopped  # in whole seconds
        return finding.role == "cause" and stopped is not None and finding.line.time >= stopped + 1

    def outlived(self, finding: Finding, after: Aftermath) -> bool:
        if _cannot_end_in(self._signal_of(finding), finding):
            return True
        if self._looks_uncaught(finding):
            return self._outlived_uncaught(finding, after)
        is_mild = finding.weight is Weight.WARNING or self._says_it_continues(finding)
        moved_on = 0 if finding.weight is Weight.FATAL_LINE else after.moved_on
        if self._steps_after(finding, after, is_mild=is_mild) + moved_on >= (1 if is_mild else 2):
            return True
        waited = (self._ending.time or 0) - finding.line.time if self._ending.code else 0
        is_slight = finding.weight < Weight.KNOWN_ERROR and not finding.is_complaint
        return is_slight and waited > _LONG_BEFORE

    def weight_of(self, finding: Finding, after: Aftermath, *, is_shutting_down: bool) -> Weight:
        if finding.role == "echo" and not finding.is_complaint:
            return min(finding.weight, Weight.VAGUE)
        if _is_fatal(finding) and after.is_steady and self._last_error == finding.first:
            return Weight.DOUBTFUL  # it ended one thread or process, and the rest never noticed
        if self._looks_uncaught(finding) or finding.weight <= Weight.VAGUE:
            return finding.weight
        alike = 0 if finding.match else self._alike[vocabulary.shape_of(finding.line.text)]
        if is_shutting_down or alike >= _MANY_ALIKE:
            return Weight.NOISE
        went_on = not after.is_shutdown and (after.before_shutdown >= 3 or after.moved_on > 0)
        went_on |= self._failed_again(finding, after)
        if self._says_it_continues(finding) or (went_on and finding.weight <= Weight.KNOWN_ERROR):
            return Weight.DOUBTFUL
        return min(finding.weight, Weight.FATAL_LINE)

    def shutdown_after(self, finding: Finding) -> float:
        """Return the number of a line just below that tells of a shutdown, or else infinity."""
        following = self._lines[finding.last + 1 : finding.last + 4]
        ordinary = (line for line in following if line.level in ("", "info"))
        return next((x.number for x in ordinary if vocabulary.SHUTDOWN.search(x.text)), inf)

    def _failed_again(self, finding: Finding, after: Aftermath) -> bool:
        """Tell whether the job kept printing, and then hit a separate error."""
        printed = [line for line in after.lines if line.number < self._last_error]
        if not (printed and after.before_shutdown):
            return False
        is_later = self._lines[self._last_error].time - finding.line.time > _ONE_MESSAGE
        return is_later or min(len(printed), after.before_shutdown) >= 3

    def _steps_after(self, finding: Finding, after: Aftermath, *, is_mild: bool) -> int:
        """Count the steps that followed, but not the few that other ranks make as one dies."""
        steps = after.progress
        is_a_moment = 0 < len(steps) <= _STEPS_OF_OTHERS and steps[-1].time - steps[0].time < 1
        has_others = self._has_launcher or finding.line.stream
        may_be_theirs = is_a_moment and steps[0].rank is None and not steps[0].stream
        if has_others and may_be_theirs and not is_mild:
            return 0
        return sum(2 if line.redraws > _STEPS_OF_OTHERS else 1 for line in steps)

    def _signal_of(self, finding: Finding) -> str | None:
        if finding.rank is None and len(self._signals) == 1:
            return self._ending.signal or next(iter(self._signals.values()))
        return self._signals.get(finding.rank, self._ending.signal)

    def _looks_uncaught(self, finding: Finding) -> bool:
        if not (traceback := finding.traceback):
            return False
        if not _is_fatal(finding) and self._last_of_a_rank > finding.last:
            return False  # once PyTorch has its ranks, it marks what is uncaught
        fits_the_exit = self._ending.code in (None, 1) or traceback.language != "Python"
        return _is_fatal(finding) or (traceback.fate is Fate.LIKELY_FATAL and fits_the_exit)

    def _says_it_continues(self, finding: Finding) -> bool:
        """Tell whether the program said, in or next to the error, that it would continue."""
        if not finding.traceback:
            return bool(vocabulary.RECOVERY.search(finding.line.text))
        above = self._lines[max(finding.first - 1, 0) : finding.first]
        below = self._lines[finding.last + 1 : finding.last + 2]
        is_a_warning = any(line.level == "warning" for line in above)
        return is_a_warning or any(vocabulary.RECOVERY.search(x.text) for x in (*above, *below))

    def _outlived_uncaught(self, finding: Finding, after: Aftermath) -> bool:
        """Tell whether the job survived an error that looks uncaught.

        This needs stronger evidence than other errors do, because other ranks keep running for a
        moment, and buffered output is printed last.
        """
        progress = after.progress
        if len(progress) >= 2:
            # A rank that dies leaves the others a step or two, unless all are started anew.
            is_its_own = (
                finding.rank in (None, progress[0].rank) or len(progress) > _STEPS_OF_OTHERS
            )
            died_later = is_its_own and progress[1].number < self._last_death
            if died_later or progress[-1].time - finding.line.time > _LONG_AFTER:
                return True
        if _is_fatal(finding):
            return False
        has_gone_on = len(progress) + after.moved_on >= 2 or self._last_traceback > finding.last
        if has_gone_on and self._says_it_continues(finding):
            return True
        if self._has_launcher:
            return False
        if after.is_steady or (len(progress) >= 2 and not _is_one_write(progress)):
            return True
        failed_later = not after.is_shutdown and self._last_error > finding.last + 1
        return failed_later and after.is_prompt and after.moved_on > 0 and not progress


def _place_of_last(findings: Iterable[Finding]) -> int:
    return max((finding.first for finding in findings), default=-1)


def _is_independent_failure(finding: Finding) -> bool:
    """Tell whether this finding is a separate fatal error, not a result of an earlier one."""
    if finding.role == "cause":
        return finding.weight is Weight.UNCAUGHT
    return _is_marked_by_torch(finding)


def _is_marked_by_torch(finding: Finding) -> bool:
    return finding.traceback is not None and "[rank" in finding.line.stream


def _is_fatal(finding: Finding) -> bool:
    return finding.traceback is not None and finding.traceback.fate is Fate.FATAL


def _cannot_end_in(signal: str | None, finding: Finding) -> bool:
    if (
        signal not in _LEADS_TO
        or _is_fatal(finding)
        or finding.is_complaint
        or finding.is_team_rule
    ):
        return False
    return finding.category not in _LEADS_TO[signal]


def _is_one_write(lines: Sequence[Line]) -> bool:
    return lines[-1].time - lines[0].time < _ONE_WRITE * (lines[-1].number - lines[0].number)
