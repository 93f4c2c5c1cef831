"""Learns from a job's output how long it pauses, and what a silence would mean. No I/O."""

import re
from collections import Counter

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
    rb"|(?<!socket is )listening (?:on|at|for)|(?:serving|running) on http|ready to accept|\bidle\b"
    rb"|waiting for (?:a |the |new |more |next )*(?:work\b|task|job|request|message|connection)"
)
_WORD = re.compile(rb"(?<![\w/.-])[A-Za-z_]{2,}")
_LINES_OF_A_MOMENT = 6
_WORDS_OF_A_SHAPE = 4
_MOST_SHAPES = 256
_STEPS_OF_A_LOOP, _OTHER_LINES_OF_A_LOOP = 3, 6  # seconds in which one kind of line was printed
_ONE_BURST = 2  # seconds


class Rhythm:
    """Times are seconds since 1970. A line's shape is its first words, without its numbers."""

    def __init__(self) -> None:
        self.last = 0.0  # of its latest progress
        self.longest_pause = 0.0
        self.has_printed = self.has_loop = False
        self.is_in_its_loop = False  # its last line is of a kind that it has often printed
        self._began = 0.0
        self._shapes: Counter[int] = Counter()  # in how many seconds each was printed
        self._second, self._shapes_of_second = 0, set[int]()
        self._last_lines: list[bytes] = []

    @property
    def phase(self) -> Phase | None:
        """What the last lines say of the silence after them."""
        if self._last_lines and _RESTING.search(self._last_lines[-1]):
            return "resting"
        # After the first time, that phase is among the pauses.
        new = (line for line in self._last_lines if self._shapes[_shape(line)] <= 1)
        is_announced = any(_SLOW_PHASE.search(x) or _LAST_OF_A_COUNT.search(x) for x in new)
        return "announced" if is_announced else None

    def begin(self, time: float) -> None:
        """Take the job's start, or its restart. It may be silent for long before its loop."""
        self._began, self.last = time, max(self.last, time)
        self.has_printed = self.has_loop = self.is_in_its_loop = False
        self._shapes.clear()
        self._last_lines = []

    def wrote(self, time: float) -> None:
        """Take a change of one of the job's files."""
        if time > self.last:
            if self.has_printed:
                self.longest_pause = max(self.longest_pause, time - self.last)
            self.last = time

    def printed(self, time: float, text: bytes) -> None:
        """Take the last lines of one second."""
        if time < self._began:
            return
        if time - self._second > _ONE_BURST + 1:
            self._last_lines = []
        if int(time) > self._second:
            self._second, self._shapes_of_second = int(time), set()
        self.wrote(time)
        self.has_printed = True
        lines = [line for line in text.splitlines()[-_LINES_OF_A_MOMENT:] if line.strip()]
        self._last_lines = (self._last_lines + lines)[-_LINES_OF_A_MOMENT:]
        for line in lines:
            self._count(line)

    def _count(self, line: bytes) -> None:
        shape = _shape(line)
        if shape not in self._shapes_of_second:
            if len(self._shapes) >= _MOST_SHAPES:
                self._shapes = Counter(dict(self._shapes.most_common(_MOST_SHAPES // 2)))
                self._shapes_of_second.clear()
            self._shapes_of_second.add(shape)
            self._shapes[shape] += 1
        count = self._shapes[shape]
        self.is_in_its_loop = count >= _STEPS_OF_A_LOOP
        if self.is_in_its_loop and not self.has_loop:
            # The bar of a download, or of a checkpoint that is being loaded, is no loop of the job.
            is_step, is_phase = _STEP.search(line), _SLOW_PHASE.search(line)
            is_other = count >= _OTHER_LINES_OF_A_LOOP and not is_phase
            self.has_loop = bool(is_step and not (is_phase and b"%|" in line)) or is_other


def _shape(line: bytes) -> int:
    words = _WORD.findall(line, 0, 200)[:_WORDS_OF_A_SHAPE]
    slow = _SLOW_PHASE.search(line)  # which may follow a logger's long prefix
    return hash((*words, slow and slow[0], bool(_LAST_OF_A_COUNT.search(line))))
