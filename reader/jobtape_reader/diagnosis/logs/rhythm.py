"""Measures how often a job's loop prints, so that a silence can be judged against that."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from statistics import median
from typing import NamedTuple

from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.activity import Activity
from jobtape_reader.diagnosis.logs.lines import Line

SHORTEST_HANG = 59  # seconds: a minute, by clocks that count whole seconds

_FEWEST_BEATS = 4
_ONE_BEAT = 0.05  # seconds; lines that are closer were printed together
_TIMES_THE_USUAL, _TIMES_THE_LONGEST = 4, 1.5
_MOST_LINES_SINCE = 20
_ELAPSED = re.compile(r"\[(?:(\d{1,4}):)?(\d\d):(\d\d)<")
_COUNT = re.compile(r"(?<![\d/])(\d{1,12})(?:/| of )(\d{1,12})(?![\d/])")
_STEP = re.compile(r"(?i)(?:\b|_)(?:step|iter(?:ation)?|batch|cycle|round)\W{0,4}(\d{1,12})")


class Rhythm(NamedTuple):
    """The pauses of a loop that was still printing near the log's end, in seconds."""

    usual: float
    longest: float

    @property
    def too_long(self) -> float:
        """The shortest silence that counts as a hang for this loop."""
        usual, longest = self.usual * _TIMES_THE_USUAL, self.longest * _TIMES_THE_LONGEST
        return max(SHORTEST_HANG, usual, longest)


class LastStep(NamedTuple):
    """The last line of its loop that a rank printed."""

    time: float
    number: int | None
    is_followed: bool  # that rank later printed a line about other work, not about waiting


def work_before(activity: Activity, until: float) -> list[Line]:
    """Return the lines before a time, without those of a monitor that prints beside the steps."""
    before = [line for line in activity.lines if line.time < until]
    steps = (x for x in reversed(before) if activity.recurs(x) and activity.is_progress(x))
    if not (last_step := next(steps, None)):
        return before
    others = [line for line in before if not activity.is_progress(line)]
    beside = {activity.shape_of(line) for line in others if line.number < last_step.number}
    since = Counter(activity.shape_of(line) for line in others if line.time > last_step.time + 1)
    monitors = {shape for shape in beside if since[shape] > 1}
    return [line for line in before if activity.shape_of(line) not in monitors]


def rhythm_of(activity: Activity, before: list[Line]) -> Rhythm | None:
    """Return the rhythm of these lines: None without a loop, or if a silence would mean nothing."""
    if before and (length := _length_of_open_bar(before[-1])):
        return Rhythm(length / before[-1].redraws, length / before[-1].redraws)
    counts = Counter(activity.shape_of(line) for line in before)
    recent = {activity.shape_of(line) for line in before[-_MOST_LINES_SINCE:]}
    if not recent or vocabulary.FINISHED.search(before[-1].text):
        return None
    loop = max(sorted(recent), key=counts.__getitem__)
    steps = [line for line in before if activity.shape_of(line) == loop]
    pauses = [pause for pause in _pauses(steps) if pause >= _ONE_BEAT] or _pauses_of_fast_loop(
        steps
    )
    if len(pauses) < _FEWEST_BEATS - 1 or _was_output_held_back(activity, before, loop):
        return None
    return Rhythm(median(pauses), max(_pauses([x for x in before if x.number >= steps[0].number])))


def last_output(work: list[Line]) -> Line | None:
    """Return the last line. For a progress bar, its elapsed time is added to its timestamp."""
    return work[-1]._replace(time=work[-1].time + _length_of_open_bar(work[-1])) if work else None


def last_steps(activity: Activity, work: list[Line]) -> dict[int | None, LastStep]:
    """Return, by rank, the last step that was printed."""
    steps = [x for x in work if activity.is_progress(x)] or [x for x in work if activity.recurs(x)]
    last_lines = {x.rank: x for x in work if not vocabulary.WAITING.search(x.text)}
    return {
        rank: LastStep(
            line.time, _step_number(line), last_lines.get(rank, line).number > line.number
        )
        for rank, line in {line.rank: line for line in steps}.items()
    }


def _length_of_open_bar(line: Line) -> int:
    """Return the seconds that an unfinished bar shows, or 0 for any other line."""
    elapsed = _ELAPSED.search(line.text) if line.redraws >= _FEWEST_BEATS else None
    if not elapsed or "100%" in line.text:
        return 0
    hours, minutes, seconds = map(int, elapsed.groups("0"))
    return hours * 3600 + minutes * 60 + seconds


def _step_number(line: Line) -> int | None:
    return int(found[1]) if (found := _STEP.search(line.text)) else None


def _pauses(lines: Sequence[Line]) -> list[float]:
    return [later.time - earlier.time for earlier, later in pairwise(lines)]


def _pauses_of_fast_loop(steps: Sequence[Line]) -> list[float]:
    """Return the pauses of a loop that prints very fast, unless it may be just a listing."""
    count = _COUNT.search(steps[-1].text)
    is_midway = count and int(count[1]) < int(count[2]) and count[0] not in steps[0].text
    return _pauses(steps) if is_midway or steps[-1].time - steps[0].time >= 1 else []


def _was_output_held_back(activity: Activity, before: list[Line], loop: str) -> bool:
    """Tell whether output was only held back: in a buffer, or as a bar that ends no line."""
    most_redraws = max(line.redraws for line in before[:-1])
    return any(
        line.redraws > 2 * most_redraws + 2
        or (line is not before[-1] and not line.redraws and activity.shape_of(line) == loop)
        for line in activity.lines
        if line.number >= before[-1].number
    )
