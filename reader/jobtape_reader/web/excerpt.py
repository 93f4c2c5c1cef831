"""Chooses the lines that a report has room for: the start and end of each container's log."""

import re
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice
from typing import NamedTuple

from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import in_threads
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.logs.formats import heading, problem_stamp, split_printable
from jobtape_reader.query.logs.items import LogItem, LogOrigin, LogProblem
from jobtape_reader.query.logs.merge import merge
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.logs.reader import read_logs

MOST_LINES = 4000
LONGEST_LINE = 1000
_USUAL_LINE = 250  # a container whose lines are longer than this, on average, shows fewer
_START_SHARE = 5  # a fifth of a container's room goes to its first lines
_ERROR = re.compile(r"(?i)\b(?:\w*error|\w*exception|traceback|fatal|panic|killed)\b(?![=_])")


class ExcerptRow(NamedTuple):
    """A line of the job's, or one of jobtape's own, as the report shows it."""

    stamp: str
    origin: LogOrigin
    text: str
    kind: str = ""  # "error" for a line that looks like one; "gap" and "note" are jobtape's own

    @property
    def is_line(self) -> bool:
        return self.kind in ("", "error")


class Excerpt:
    """The chosen rows of all the logs, merged by time, and counts of what was cut."""

    def __init__(self, run: RunRecord, most_lines: int = MOST_LINES) -> None:
        self.damaged: list[DamagedObjectError] = []
        self.cut_logs = 0
        everything = read_logs(run, Query())
        self._room = max(most_lines // max(len(everything), 1), 2 * _START_SHARE)
        # One more than there is room for tells whether the log is longer than that.
        ends = read_logs(run, Query(tail=self._room + 1))
        logs = in_threads(self._choose, everything, ends)
        self.rows = list(chain(*merge(iter([([r.stamp for r in log], log)]) for log in logs)))
        self.cut_lines = sum(len(row.text) > LONGEST_LINE for row in self.rows if row.is_line)
        one_day = len({row.stamp[:10] for row in self.rows if row.is_line}) <= 1
        self.shown_of_stamps = slice(11, 23) if one_day else slice(5, 19)

    def _choose(self, whole: Iterator[LogItem], end: Iterator[LogItem]) -> list[ExcerptRow]:
        rows = list(deque(self._rows(end), maxlen=2 * self._room))
        if _fitting(iter(rows), self._room) != rows:
            first = _fitting(self._rows(whole), self._room // _START_SHARE)
            last = _fitting(reversed(rows), self._room - self._room // _START_SHARE)[::-1]
            told = "lines are left out of this report here; `jobtape logs` has them"
            rows = [*first, last[0]._replace(text=told, kind="note"), *last]
            self.cut_logs += 1
        return list(_with_headings(rows))

    def _rows(self, items: Iterator[LogItem]) -> Iterator[ExcerptRow]:
        for item in items:
            if isinstance(item, LogProblem):
                if isinstance(item.cause, DamagedObjectError):
                    self.damaged.append(item.cause)
                yield ExcerptRow(
                    problem_stamp(item), item.origin, one_line(str(item))[:LONGEST_LINE], "gap"
                )
                continue
            lines = zip(*split_printable(item), strict=True)
            for stamp, text in islice(lines, item.continued, None):
                shown = text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + " […]"
                yield ExcerptRow(stamp, item.origin, shown, "error" if _ERROR.search(shown) else "")


def _fitting(rows: Iterator[ExcerptRow], room: int) -> list[ExcerptRow]:
    """Return as many of the first rows as fit."""
    taken, characters = [], room * _USUAL_LINE
    for row in islice(rows, room):
        characters -= len(row.text)
        if characters < 0:
            break
        taken.append(row)
    return taken


def _with_headings(rows: list[ExcerptRow]) -> Iterator[ExcerptRow]:
    instance = None
    for row in rows:
        if row.origin.instance != instance and (text := heading(row.origin)):
            yield row._replace(text=text, kind="note")
        instance = row.origin.instance
        yield row
