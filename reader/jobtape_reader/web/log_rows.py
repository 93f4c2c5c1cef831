"""The rows of a log on a page: the job's lines, and jobtape's own notes between them."""

import re
from collections.abc import Iterator
from datetime import UTC
from typing import Literal, NamedTuple

from markupsafe import Markup, escape

from jobtape_archive.common import clock
from jobtape_archive.common.printable import one_line
from jobtape_archive.format.logs.links import Link
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.logs.items import LogOrigin, LogProblem
from jobtape_reader.query.logs.paging import RunLine
from jobtape_reader.web.colours import coloured, replica_hues

_ERROR_ENDINGS = ("error", "exception")
_ERROR_WORDS = ("traceback", "fatal", "panic", "killed", "segmentation fault", "out of memory")
ERROR_HINTS = "|".join(_ERROR_ENDINGS + _ERROR_WORDS)  # a quick filter for error lines
_HINT = re.compile(ERROR_HINTS)
_ERROR = re.compile(rf"(?:{'|'.join(_ERROR_ENDINGS)}|\b(?:{'|'.join(_ERROR_WORDS)}))\b(?![=_])")
_JUDGED_CHARACTERS = 1000
_LONGEST_PROBLEM = 1000

Kind = Literal["line", "error", "note", "gap", "seam", "damage"]


class Row(NamedTuple):
    kind: Kind
    id: str  # empty for a row that is not the job's
    stamp: str
    time: str  # as it is shown
    replica: str
    label: str
    hue: int
    text: Markup


def looks_like_an_error(text: str) -> bool:
    start = text[:_JUDGED_CHARACTERS].lower()
    return bool(_HINT.search(start) and _ERROR.search(start))  # the first is far quicker


class RowMaker:
    """Makes the rows of one run."""

    def __init__(self, run: RunRecord, longest_line: int) -> None:
        self._run, self._longest_line, self._hues = run, longest_line, replica_hues(run)
        last = max(pod.ended or clock.now() for pod in run.pods)
        days = {time.astimezone(UTC).date() for time in (run.pods[0].info.created, last)}
        self._shown_of_stamp = slice(11 if len(days) == 1 else 5, 23)

    def rows(self, each: RunLine, line_id: str) -> Iterator[Row]:
        """Yield the gaps and damage before a line, and then the line."""
        origin, line = each
        for cause in line.problems:
            words = one_line(str(LogProblem(origin, cause)))[:_LONGEST_PROBLEM]
            kind: Kind = "damage"
            if isinstance(cause, Link):
                kind = "seam" if cause.kind == "seam" else "gap"
            yield self.own_row(each, kind, words)
        if line.data:
            html, plain = coloured(line.data[PREFIX:], self._longest_line)
            yield self.row(each, "error" if looks_like_an_error(plain) else "line", line_id, html)

    def own_row(self, beside: RunLine, kind: Kind, words: str) -> Row:
        return self.row(beside, kind, "", escape(words))._replace(time="")

    def label(self, origin: LogOrigin) -> str:
        """Return the replica's name, with the number of its retry or restart if it has one."""
        retry = self._run.retry_numbers[origin.pod.info.uid]
        label = f"{origin.label}, retry {retry}" if retry else origin.label
        return f"{label}, restart {origin.instance}" if origin.instance else label

    def row(self, each: RunLine, kind: Kind, line_id: str, text: Markup) -> Row:
        uid, stamp = each.origin.pod.info.uid, each.line.bookmark.stamp
        time, replica = stamp[self._shown_of_stamp].replace("T", " "), self._run.replica_names[uid]
        label = self.label(each.origin)
        return Row(kind, line_id, stamp, time, replica, label, self._hues[uid], text)
