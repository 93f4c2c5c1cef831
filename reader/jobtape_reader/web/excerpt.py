"""The part of the logs that a report has room for: the start and the end of each container's."""

import re
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice
from typing import NamedTuple

from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import AT_ONCE
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.logs.formats import note_time, opening, split_printable
from jobtape_reader.query.logs.merge import merge
from jobtape_reader.query.logs.pieces import Note, Piece, Source
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.logs.reader import read_logs

MOST_LINES = 4000
LONGEST_LINE = 1000
_USUAL_LINE = 250  # a container whose lines are longer than this, on average, shows fewer
_START_SHARE = 5  # a fifth of a container's room goes to its first lines
_ERROR = re.compile(r"(?i)\b(?:\w*error|\w*exception|traceback|fatal|panic|killed)\b(?![=_])")


class Row(NamedTuple):
    stamp: str
    source: Source
    text: str
    kind: str = ""  # "error" for a line that looks like one; "gap" and "note" are jobtape's own

    @property
    def is_line(self) -> bool:
        return self.kind in ("", "error")


class Excerpt:
    def __init__(self, run: RunRecord) -> None:
        self.damaged: list[DamagedObjectError] = []
        self.cut_logs = 0
        everything = read_logs(run, Query())
        self._room = max(MOST_LINES // max(len(everything), 1), 2 * _START_SHARE)
        # One more than there is room for tells whether the log is longer than that.
        ends = read_logs(run, Query(tail=self._room + 1))
        with ThreadPoolExecutor(AT_ONCE) as pool:
            logs = list(pool.map(self._choose, everything, ends))
        self.rows = list(chain(*merge(iter([([r.stamp for r in log], log)]) for log in logs)))
        self.cut_lines = sum(len(row.text) > LONGEST_LINE for row in self.rows if row.is_line)
        one_day = len({row.stamp[:10] for row in self.rows if row.is_line}) <= 1
        self.shown_of_stamps = slice(11, 23) if one_day else slice(5, 19)

    def _choose(self, whole: Iterator[Piece], end: Iterator[Piece]) -> list[Row]:
        rows = list(deque(self._rows(end), maxlen=2 * self._room))
        if _fitting(iter(rows), self._room) != rows:
            first = _fitting(self._rows(whole), self._room // _START_SHARE)
            last = _fitting(reversed(rows), self._room - self._room // _START_SHARE)[::-1]
            told = "lines are left out of this report here; `jobtape logs` has them"
            rows = [*first, last[0]._replace(text=told, kind="note"), *last]
            self.cut_logs += 1
        return list(_with_openings(rows))

    def _rows(self, pieces: Iterator[Piece]) -> Iterator[Row]:
        for piece in pieces:
            if isinstance(piece, Note):
                if isinstance(piece.problem, DamagedObjectError):
                    self.damaged.append(piece.problem)
                yield Row(
                    note_time(piece), piece.source, one_line(str(piece))[:LONGEST_LINE], "gap"
                )
                continue
            lines = zip(*split_printable(piece), strict=True)
            for stamp, text in islice(lines, piece.continued, None):
                shown = text if len(text) <= LONGEST_LINE else text[:LONGEST_LINE] + " […]"
                yield Row(stamp, piece.source, shown, "error" if _ERROR.search(shown) else "")


def _fitting(rows: Iterator[Row], room: int) -> list[Row]:
    """As many of the first rows as fit."""
    taken, characters = [], room * _USUAL_LINE
    for row in islice(rows, room):
        characters -= len(row.text)
        if characters < 0:
            break
        taken.append(row)
    return taken


def _with_openings(rows: list[Row]) -> Iterator[Row]:
    instance = None
    for row in rows:
        if row.source.instance != instance and (text := opening(row.source)):
            yield row._replace(text=text, kind="note")
        instance = row.source.instance
        yield row
