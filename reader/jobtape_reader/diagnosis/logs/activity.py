"""Classifies the ordinary lines between errors, which show a job working or shutting down."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from heapq import merge
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.finding import Finding
from jobtape_reader.diagnosis.logs.lines import Line

_LINES_EXAMINED = 12  # after each finding, and at the log's end
_NUMBER = attrgetter("number")
_HEAD = 300  # characters of a line in which its words are looked for
_WORDS_OF_A_NOTICE = 9
_RECURRING, _NOISY = 3, 100
_ONE_WRITE, _BURST, _SLOW_EXIT = 0.005, 0.03, 5  # seconds
_BUFFERED = 10  # lines
_STEADY = 6  # pauses
# java.util.logging puts the time and the method on a line of their own, above each message.
_JAVA_HEAD = re.compile(r"[A-Z][a-z]{2} \d\d?, \d{4} [\d:]+.[AP]M \S+ \S+")
_LETTER = re.compile(r"[^\W\d_]|\d[%/]")  # a rule of dashes says nothing


class Aftermath(NamedTuple):
    """The ordinary lines after a finding, from the finding's rank or from no known rank."""

    lines: list[Line]
    progress: list[Line]  # steps of a loop
    moved_on: int  # how many others say that something else was begun, or belong to a new loop
    before_shutdown: int  # how many came before any word of a shutdown
    is_shutdown: bool
    is_prompt: bool  # no other error came between the finding and these lines
    is_steady: bool  # a loop went on at its own pace, and so was no burst of a dying job


class _Kind(NamedTuple):
    says_shutdown: bool
    says_moving_on: bool
    says_monitor: bool


class Activity:
    """The lines of a log that are neither findings nor warnings."""

    def __init__(self, lines: Sequence[Line], findings: Sequence[Finding]) -> None:
        taken = {finding.line.number for finding in findings}
        taken |= {x.number for each in findings if each.traceback for x in each.traceback.lines}
        self._all = lines
        self.lines = [
            line
            for line in lines
            if line.level in ("", "info")
            and line.number not in taken
            and _LETTER.search(line.text)
            and not _JAVA_HEAD.fullmatch(line.text)
            and not vocabulary.FAILED_REQUEST.search(line.text)
        ]
        self._shapes = {line.number: vocabulary.shape_of(line.text) for line in self.lines}
        self._progress = {
            x.number for x in self.lines if vocabulary.PROGRESS.search(x.text[:_HEAD])
        }
        self._counts = Counter(self._shapes.values())
        self._first_seen = {shape: number for number, shape in reversed(self._shapes.items())}
        self._by_rank: dict[int | None, list[Line]] = defaultdict(list)
        for line in self.lines:
            self._by_rank[line.rank].append(line)
        self._kinds: dict[int, _Kind] = {}

    def shape_of(self, line: Line) -> str:
        return self._shapes[line.number]

    def recurs(self, line: Line) -> bool:
        shape = self.shape_of(line)
        return len(shape) > 1 and self._counts[shape] >= _RECURRING

    def is_progress(self, line: Line) -> bool:
        return line.number in self._progress

    def after(self, finding: Finding) -> Aftermath:
        lines = self._without_monitor(self._following(finding), finding)
        progress: list[Line] = []
        moved_on, before_shutdown, is_shutdown = 0, 0, False
        is_prompt = bool(lines) and self._is_next(lines[0], finding)
        if self._is_flushed_buffer(finding, lines):
            lines = []  # into a pipe, stdout comes at the exit, though it was printed earlier
        is_last_burst = self._ended_the_loop(finding, lines)
        for line in lines:
            kind, is_resumed = self._kind_of(line), self._began_before(line, finding)
            is_new = not (is_last_burst or is_shutdown or kind.says_shutdown or line.is_indented)
            is_shutdown |= kind.says_shutdown and not is_resumed and not progress
            before_shutdown += not (is_shutdown or line.is_indented)
            is_step = self.is_progress(line) and not kind.says_shutdown
            is_new_work = is_new and is_prompt and kind.says_moving_on
            is_routine = self.recurs(line) and not line.text.endswith(":")
            if is_step or (is_routine and (is_resumed or is_new_work)):
                progress.append(line)
            else:
                moved_on += is_new and (kind.says_moving_on or self._is_short_loop(line))
        is_steady = not is_shutdown and self._is_steady(lines)
        return Aftermath(
            lines, progress, moved_on, before_shutdown, is_shutdown, is_prompt, is_steady
        )

    def between(self, earlier: Finding, later: Finding) -> list[Line]:
        start, end = (bisect_right(self.lines, n, key=_NUMBER) for n in (earlier.last, later.first))
        return self.lines[start:end]

    def _without_monitor(self, lines: list[Line], finding: Finding) -> list[Line]:
        """Drop the lines of a monitoring thread, which still prints briefly as the job dies."""
        if lines and lines[-1].time - finding.line.time > _SLOW_EXIT:
            return lines
        return [x for x in lines if self.is_progress(x) or not self._kind_of(x).says_monitor]

    def _ended_the_loop(self, finding: Finding, following: list[Line]) -> bool:
        """Tell whether a traceback broke into a loop, and one burst of lines closed the log."""
        start = bisect_right(self.lines, finding.first, key=_NUMBER)
        was_looping = any(map(self.recurs, self.lines[max(start - _RECURRING, 0) : start]))
        is_a_burst = bool(following) and following[-1].time - finding.line.time < _BURST
        return finding.traceback is not None and was_looping and is_a_burst

    def _is_flushed_buffer(self, finding: Finding, following: list[Line]) -> bool:
        """Tell whether the lines after an error are older output, flushed from a buffer at exit."""
        if finding.is_mild or len(following) < _BUFFERED:
            return False
        is_at_once = following[-1].time - finding.line.time < _ONE_WRITE
        return is_at_once and not any(self._began_before(x, finding) for x in following)

    def _is_steady(self, lines: list[Line]) -> bool:
        times = [x.time for x in lines if self.recurs(x) and not self._kind_of(x).says_monitor]
        return sum(later - earlier > _BURST for earlier, later in pairwise(times)) >= _STEADY

    def _is_next(self, line: Line, finding: Finding) -> bool:
        between = self._all[finding.last + 1 : min(line.number, finding.last + _LINES_EXAMINED)]
        return not any(_LETTER.search(each.text) and each.level != "warning" for each in between)

    def _began_before(self, line: Line, finding: Finding) -> bool:
        return self._first_seen[self.shape_of(line)] < finding.first

    def _is_short_loop(self, line: Line) -> bool:
        """Tell whether a line belongs to a new, short loop.

        Hundreds of similar lines are more likely the noise of a shutdown, and single words a
        listing.
        """
        is_few = self._counts[self.shape_of(line)] < _NOISY
        return self.recurs(line) and is_few and " " in line.text

    def _following(self, finding: Finding) -> list[Line]:
        ranks = [self._by_rank[None], self._by_rank[finding.rank]]
        parts = []
        for lines in [self.lines] if finding.rank is None else ranks:
            start = bisect_right(lines, finding.last, key=_NUMBER)
            rest = start + _LINES_EXAMINED
            parts.append(lines[start:rest] + lines[max(rest, len(lines) - _LINES_EXAMINED) :])
        return list(merge(*parts))

    def _kind_of(self, line: Line) -> _Kind:
        if line.number not in self._kinds:
            text = line.text[:_HEAD]
            # A long sentence is more likely part of an error's explanation.
            is_prose = not line.level and len(text.split()) > _WORDS_OF_A_NOTICE
            moves_on = vocabulary.MOVING_ON.search(text) or vocabulary.BEGINNING.match(text)
            self._kinds[line.number] = _Kind(
                says_shutdown=bool(vocabulary.SHUTDOWN.search(text)),
                says_moving_on=bool(moves_on) and not is_prose,
                says_monitor=bool(vocabulary.MONITOR.search(text)),
            )
        return self._kinds[line.number]
