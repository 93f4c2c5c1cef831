"""Learns from a job's output how long it pauses, and what a silence would mean. No I/O."""

import re
from dataclasses import dataclass

from jobtape_archive.model.progress import Phase

_STEP = re.compile(rb"(?i)step|\biter|epoch|batch|loss|it/s|s/it")
_SLOW_PHASE = re.compile(
    rb"(?i)(?<![a-z])(?:eval|validat|testing|predict|generat|sav(?:e|ing)|checkpoint|writing"
    rb"|export|upload|download|loading|compil|tokeniz|pre-?process|prepar|building|indexing"
    rb"|merging|convert|warm(?:ing)?[ -]?up|finished|complete|sleep|back(?:ing)?[ -]?off|map\b)"
)
_LAST_OF_A_COUNT = re.compile(rb"(?<![\d/.])(\d+)/\1(?![\d/.])|100%")
_RESTING = re.compile(
    rb'(?i)HTTP/[\d.]+" \d{3}|(?:handl|serv)(?:ed|ing) request|\b(?:GET|POST) /\S* .*\b\d{3}\b'
    rb"|(?<!socket is )listening (?:on|at|for)|(?:serving|running) on http|ready to accept"
    rb"|^\D*\bidle\b\D*$"
    rb"|waiting for (?:a |the |new |more |next )*(?:work\b|task|job|request|message|connection)"
)
_WAITING_FOR_A_PEER = re.compile(
    rb"(?i)waiting\b.{0,40}(?:barrier|rank|peer|collective|rendezvous)"
)
_WORD = re.compile(rb"(?<![\w/.-])[A-Za-z_]{2,}")
_LINES_OF_A_MOMENT = 6
_WORDS_OF_A_SHAPE = 4
_MOST_SHAPES = 256
_STEPS_OF_A_LOOP, _OTHER_LINES_OF_A_LOOP = 3, 6  # seconds in which one kind of line was printed
_PROVED_LOOP = 300  # seconds for which a loop must have gone on, unless it counts steps
_ONE_BURST = 3  # seconds
_MOMENTS_OF_A_PHASE = 20  # after its announcement; more show that something else has begun


@dataclass(slots=True)
class _Shape:
    """A kind of line: those that begin with the same words, whatever their numbers."""

    first_second: int  # in which it was printed
    second: int = 0  # in which it was last printed
    count: int = 0  # of such seconds
    pause_since: float = 0  # the longest since it was first printed, until the job has a loop
    pause_after: float = 0  # the longest in the phase that it announces


class Rhythm:
    """Learns a job's usual pauses from its output. Times are seconds since 1970.

    Pauses are tracked separately for each phase that the job announces. So a slow start or a long
    evaluation does not raise the limit for a silence between two training steps.
    """

    def __init__(self) -> None:
        self.last = 0.0  # the time of its latest progress
        self.last_in_loop = 0.0  # the time of its latest line of a kind that it has often printed
        self.moments = 0  # how many distinct seconds had progress
        self.pause_in_loop = 0.0  # the longest pause in its main loop
        self.has_printed = False
        self.has_proved_loop = False
        self._began = 0.0
        self._shapes: dict[int, _Shape] = {}
        self._highest_count = 0
        self._last_line = b""
        self._likely_loop: _Shape | None = None  # it may yet turn out to be an installer's chatter
        # How many lines of other kinds may come before the likely loop is dropped.
        self._lines_left = 0
        self._announced: dict[int, _Shape] = {}  # the phase that it is in
        self._announced_at, self._announced_moment = 0.0, 0

    @property
    def has_loop(self) -> bool:
        return self.has_proved_loop or self._likely_loop is not None

    @property
    def longest_pause(self) -> float:
        """The longest pause that the job has made in its current phase."""
        pauses = [self.pause_in_loop, *(shape.pause_after for shape in self._announced.values())]
        if not self.has_proved_loop:
            shapes = [self._likely_loop] if self._likely_loop else self._shapes.values()
            pauses += (shape.pause_since for shape in shapes)
        return max(pauses)

    @property
    def phase(self) -> Phase | None:
        """What the last lines say of the silence after them."""
        if _RESTING.search(self._last_line):
            return "resting"
        return "announced" if any(x.count == 1 for x in self._announced.values()) else None

    def begin(self, time: float) -> None:
        """Record the job's start or restart. It may be silent for long before its loop begins."""
        self._began, self.last = time, max(self.last, time)
        self.has_printed, self.has_proved_loop, self._likely_loop = False, False, None
        self._shapes, self._announced, self._highest_count, self._last_line = {}, {}, 0, b""

    def progressed(self, time: float) -> None:
        """Record any progress, such as a change of a file, and learn from the pause before it."""
        self.moments += int(time) > int(self.last)
        pause, self.last = time - self.last, max(self.last, time)
        if pause < 1 or not self.has_printed:
            return
        for shape in self._announced.values():
            shape.pause_after = max(shape.pause_after, pause)
        if not self.has_proved_loop:
            for shape in self._shapes.values():
                shape.pause_since = max(shape.pause_since, pause)
        elif not self._announced:
            self.pause_in_loop = max(self.pause_in_loop, pause)

    def printed(self, time: float, text: bytes) -> None:
        """Record the last lines that the job printed in one second."""
        lines = list(filter(bytes.strip, text.splitlines()[-_LINES_OF_A_MOMENT:]))
        only_waits = lines and all(map(_WAITING_FOR_A_PEER.search, lines))
        if time < self._began or (only_waits and self.has_printed):
            return
        self.progressed(time)
        self.has_printed = True
        for line in lines:
            self._take(line, time)

    def _take(self, line: bytes, time: float) -> None:
        slow = _SLOW_PHASE.search(line)  # which may follow a logger's long prefix
        is_last = bool(_LAST_OF_A_COUNT.search(line))
        key = hash((*_WORD.findall(line, 0, 200)[:_WORDS_OF_A_SHAPE], slow and slow[0], is_last))
        shape, self._last_line = self._count(key, int(time)), line
        is_main_line = shape.count >= max(_STEPS_OF_A_LOOP, 0.9 * self._highest_count)
        if is_main_line:
            self.last_in_loop = time
        is_later = time - self._announced_at > _ONE_BURST
        if (
            is_main_line and is_later
        ) or self.moments > self._announced_moment + _MOMENTS_OF_A_PHASE:
            self._announced = {}
        if slow or is_last:
            self._announced[key] = shape
            if not is_main_line:  # a word that every step has begins no phase
                self._announced_at, self._announced_moment = time, self.moments
        if not self.has_proved_loop:
            self._look_for_a_loop(line, shape, is_slow=bool(slow))

    def _look_for_a_loop(self, line: bytes, shape: _Shape, *, is_slow: bool) -> None:
        # The progress bar of a download, or of a checkpoint that is being loaded, does not count
        # training steps.
        counts_steps = _STEP.search(line) and not (is_slow and b"%|" in line)
        recurs = shape.count >= _OTHER_LINES_OF_A_LOOP
        has_lasted = recurs and not is_slow and shape.second - shape.first_second >= _PROVED_LOOP
        if has_lasted or (counts_steps and shape.count >= _STEPS_OF_A_LOOP):
            self.has_proved_loop, self._likely_loop = True, None
            self.pause_in_loop = max(self.pause_in_loop, shape.pause_since)
        elif recurs:
            self._likely_loop, self._lines_left = shape, 0 if is_slow else 1
        elif self._lines_left:
            self._lines_left -= 1
        else:
            self._likely_loop = None

    def _count(self, key: int, second: int) -> _Shape:
        if key not in self._shapes and len(self._shapes) >= _MOST_SHAPES:
            ranked = sorted(self._shapes.items(), key=lambda x: (x[1].pause_after, x[1].count))
            self._shapes = dict(ranked[_MOST_SHAPES // 2 :])
            self._announced = {key: x for key, x in self._announced.items() if key in self._shapes}
        shape = self._shapes.setdefault(key, _Shape(second))
        if second > shape.second:
            shape.second, shape.count = second, shape.count + 1
            self._highest_count = max(self._highest_count, shape.count)
        return shape
