"""Makes the report: all the sections of a run, and an excerpt of its logs, in one offline file."""

import base64
import hashlib
import heapq
from collections.abc import Iterator
from itertools import count, groupby

from markupsafe import Markup

from jobtape_archive.common.tasks import in_threads
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.key_line import find_key_line
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.logs.items import LogOrigin
from jobtape_reader.query.logs.listing import ContainerLogs, logs_of_pods
from jobtape_reader.query.logs.paging import RunLine, pages_of
from jobtape_reader.query.logs.places import LogId
from jobtape_reader.query.logs.query import Query
from jobtape_reader.web.excerpt import CONTEXT, LONGEST_LINE, Allowance, LogExcerpt, Omission
from jobtape_reader.web.links import RunLinks
from jobtape_reader.web.log_rows import Row, RowMaker
from jobtape_reader.web.rendering import assets, render
from jobtape_reader.web.run_view import RunView

MOST_LINES = 4000
MOST_SEARCHED_BYTES = 2**29
_LAST_STARTS = 4  # of a container that restarts, beside its first
_KEY_LINE = "key"  # its id in the page


def report(
    run: RunRecord, signatures: SignatureSet | None = None
) -> tuple[str, list[DamagedObjectError]]:
    """Render the page of a run, and list the damaged objects that it met."""
    view = RunView(run, why(run, signatures), RunLinks())
    logs = ReportLogs(view)
    sections = {name: render(f"sections/{name}.html", view=view) for name in view.SECTIONS}
    script = assets(["page.js", "log.js", "report-log.js"])
    html = render(
        "report.html",
        view=view,
        logs=logs,
        sections=sections,
        style=Markup(assets(["style.css"])),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
    return str(html), view.damaged


class ReportLogs:
    """The excerpts of all the logs, merged by time, and counts of what is left out."""

    longest_line = LONGEST_LINE

    def __init__(self, view: RunView) -> None:
        self._maker = RowMaker(view.run, LONGEST_LINE)
        self._key_line = find_key_line(view.run, view.why)
        self._numbers = count(1)
        everything = logs_of_pods(view.run, view.pods, Query())
        logs = list(self._first_and_last_starts(everything))
        shares = max(len(logs), 1)
        self._allowance = Allowance(
            max(MOST_LINES // shares, 2 * CONTEXT), MOST_SEARCHED_BYTES // shares
        )
        excerpts = in_threads(lambda log: self._excerpt(*log), logs)
        of_each = map(self._rows, (origin for origin, _ in logs), excerpts)
        self.rows = list(heapq.merge(*of_each, key=lambda row: row.stamp))
        omissions = [x for each in excerpts for x in each.parts if isinstance(x, Omission)]
        self.shown = sum(bool(row.id) for row in self.rows)
        self.omitted = sum(each.lines for each in omissions)
        self.is_all_searched = all(each.is_searched for each in omissions)
        self.has_unshown_findings = any(each.has_unshown_findings for each in excerpts)
        self.omitted_logs = len(everything) - len(logs)
        self.has_cut_lines = any(row.text.endswith(" […]") for row in self.rows)
        self.label_width = max((len(row.label) for row in self.rows), default=0)
        view.note_damage(error for each in excerpts for error in each.damaged)

    def _first_and_last_starts(self, logs: ContainerLogs) -> Iterator[tuple[LogOrigin, StoredLog]]:
        for _, together in groupby(logs, lambda log: LogId.of(log[0])[:2]):
            first, *later = together
            yield from (first, *later[-_LAST_STARTS:])

    def _excerpt(self, origin: LogOrigin, log: StoredLog) -> LogExcerpt:
        key = self._key_line
        bookmark = key.bookmark if key and key.log == LogId.of(origin) else None
        lines = max((chain.summary.lines for chain in log.chains if chain.summary), default=0)
        return LogExcerpt(pages_of(origin, log), self._allowance, bookmark, lines)

    def _rows(self, origin: LogOrigin, excerpt: LogExcerpt) -> Iterator[Row]:
        omission = None
        for part in excerpt.parts:
            if isinstance(part, Omission):
                omission = part
                continue
            line = RunLine(origin, part)
            if omission:
                yield self._maker.own_row(line, "note", _in_words(omission))
                omission = None
            is_key_line = line.id == self._key_line
            yield from self._maker.rows(
                line, _KEY_LINE if is_key_line else f"L{next(self._numbers)}"
            )


def _in_words(omission: Omission) -> str:
    if not omission.is_searched:
        return f"About {omission.lines:,} lines are left out here, and not searched for errors."
    return f"{omission.lines:,} line{' is' if omission.lines == 1 else 's are'} left out here."
