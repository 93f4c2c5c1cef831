"""The page of an attempt's log, the pages of lines that it fetches, and its search."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

import orjson
from aiohttp import web
from markupsafe import Markup

from jobtape_archive.common.printable import one_line
from jobtape_reader.diagnosis.key_line import find_key_line
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.logs import paging
from jobtape_reader.query.logs.follow import is_over
from jobtape_reader.query.logs.paging import MergedLogs
from jobtape_reader.query.logs.places import LineId, cut_as_text, parse_cut
from jobtape_reader.query.logs.search import Hit, Pattern, search, stored_bytes
from jobtape_reader.query.names import RunName
from jobtape_reader.web.commands import Commands
from jobtape_reader.web.log_rows import RowMaker
from jobtape_reader.web.rendering import render
from jobtape_reader.web.run_view import names_of_replicas, pods_of_replica
from jobtape_reader.web.viewer.archive import Lane, key_of
from jobtape_reader.web.viewer.handlers import Handlers, run_name_in
from jobtape_reader.web.viewer.log_window import LogWindow, window_at, window_of
from jobtape_reader.web.viewer.replies import Page, html
from jobtape_reader.web.viewer.typed_time import time_in

LINES_ON_A_PAGE = 100
SEARCH_SECONDS = 0.25  # of one request
HITS_IN_A_STEP = 100

_LONGEST_LINE = 2**16
_AROUND_A_MATCH = 60, 300  # bytes


class Place(NamedTuple):
    """Where a view opens: at a line, at a time, at the start, or else at the end."""

    line: LineId | None = None
    time: datetime | None = None
    is_start: bool = False
    address: Mapping[str, object] = {}  # a permanent form of the place, for the address bar
    note: str = ""


class Logs(Handlers):
    async def page(self, request: web.Request) -> Page:
        run, query = await self._run_of(request), request.query
        if not run_name_in(request).attempt:
            return Page(run.full_name, Markup(), moved_to=self._links(run).log(**query))
        body = render(
            "viewer/logs.html",
            run=run,
            links=self._links(run),
            commands=Commands(run.store, run),
            replicas=names_of_replicas(run, pods_of_replica(run, "")),
            replica=query.get("replica", ""),
            query=query.get("q", ""),
            page=await self._opened(run, query),
        )
        return Page(f"{run.full_name}: logs", body)

    async def lines(self, request: web.Request) -> web.Response:
        run, query = await self._run_of(request), request.query
        side = next((name for name in ("before", "after") if name in query), None)
        if not side:
            return html(await self._opened(run, query))
        cut, replica = parse_cut(query[side]), query.get("replica", "")

        def filled() -> Markup:
            window = window_of(run, pods_of_replica(run, replica), cut)
            logs = MergedLogs(window.logs, LINES_ON_A_PAGE)
            page = logs.before(cut) if side == "before" else logs.after(cut)
            return self._rendered(run, replica, window, page, {})

        return html(await self._archive.in_thread(Lane.PAGES, filled))

    async def search(self, request: web.Request) -> web.Response:
        """Run one step of a search. The browser cancels by not requesting the next step."""
        run, query = await self._run_of(request), request.query
        start = parse_cut(query["after"]) if "after" in query else {}

        def one_step() -> bytes:
            pattern = Pattern(query.get("q", ""), is_regex="regex" in query)
            pods, rows = pods_of_replica(run, query.get("replica", "")), RowMaker(run, 0)
            step = search(
                run, pods, pattern, start, seconds=SEARCH_SECONDS, most_hits=HITS_IN_A_STEP
            )
            return orjson.dumps(
                {
                    "hits": [_result(hit, rows) for hit in step.hits],
                    "next": step.goes_on and cut_as_text(step.goes_on),
                    "share": step.searched_bytes / max(stored_bytes(pods), step.searched_bytes, 1),
                    "damaged": step.damaged,
                }
            )

        await self._replies.give_way()
        body = await self._archive.in_thread(Lane.SEARCHES, one_step)
        return web.Response(body=body, content_type="application/json")

    async def _opened(self, run: RunRecord, query: Mapping[str, str]) -> Markup:
        """Render the first page of lines, at the place that the query names."""
        replica = query.get("replica", "")
        place = await self._place(run, query)

        def filled() -> tuple[Markup, bool]:
            time = place.line.bookmark.time if place.line else place.time
            near = run.pods[0].info.created if place.is_start else time
            pods = pods_of_replica(run, replica)
            window = window_at(run, pods, near, place.line and place.line.log)
            logs = MergedLogs(window.logs, LINES_ON_A_PAGE)
            page = logs.after({}) if place.is_start else logs.around(place.line or time)
            ids = [each.id for each in page.lines if each.line.data]
            later = (
                x for x in ids if place.is_start or (time and (x.bookmark.time or time) >= time)
            )
            row = place.line if place.line in ids else next(later, None)
            is_lost = place.line and row != place.line and window.has(place.line.log.pod)
            lost = (
                (
                    "That line is not in the record. The log is shown at the place where the line "
                    "would be."
                )
                if is_lost
                else ""
            )
            note = " ".join(filter(None, (place.note, lost, window.left_out)))
            facts = {"row": row, "note": note, **place.address}
            should_have_lines = any(
                x.lines for pod in window.pods for w in pod.writers for x in w.logs
            )
            return self._rendered(run, replica, window, page, facts), should_have_lines and not ids

        markup, lacks_its_lines = await self._archive.in_thread(Lane.PAGES, filled)
        if lacks_its_lines:
            # The cached run may have been pruned since. If so, this raises RunNotFoundError.
            await self._archive.attempts(RunName(run.namespace, run.name, run.attempt), anew=True)
        return markup

    async def _place(self, run: RunRecord, query: Mapping[str, str]) -> Place:
        line, at = query.get("line"), query.get("at", "").strip()
        if line and line != "key":
            return Place(line=LineId.parse(line))
        if at.lower() in ("start", "end") or "follow" in query:
            return Place(is_start=at.lower() == "start")
        if at:
            time = time_in(run, at)
            return Place(time=time, address={"place-at": _as_text(time)})
        why = await self._archive.why(run)
        work = partial(find_key_line, run, why)
        key = await self._archive.answer(Lane.PAGES, ("key line", *key_of(run)), work)
        if key and (line or query.get("replica", "") in ("", run.replica_names[key.log.pod])):
            return Place(line=key, address={"place-line": key})
        if line:
            return Place(note="No key line was found, so the end of the log is shown.")
        is_live = await self._archive.in_thread(Lane.PAGES, partial(_is_live, run))
        return Place(address={"place-follow": is_live})

    def _rendered(
        self,
        run: RunRecord,
        replica: str,
        window: LogWindow,
        page: paging.Page,
        facts: Mapping[str, object],
    ) -> Markup:
        maker, is_live = RowMaker(run, _LONGEST_LINE), _is_live(run)
        return render(
            "viewer/lines.html",
            rows=[row for line in page.lines for row in maker.rows(line, str(line.id))],
            link_start=self._links(run).log(replica=replica, line="ID").removesuffix("ID"),
            label_width=max((len(maker.label(origin)) for origin, _ in window.logs), default=0),
            facts={
                "start": Markup(cut_as_text(page.start)),
                "end": Markup(cut_as_text(page.end)),
                "earlier": page.has_earlier,
                "later": page.has_later,
                "live": is_live,
                "status": run.status,
                "outdated": is_live and window.is_outdated,
                "partial": bool(window.left_out),
                "others-before": _as_text(window.others_before),
                "others-after": _as_text(window.others_after),
                **facts,
            },
        )


def _is_live(run: RunRecord) -> bool:
    return not (run.is_settled and is_over(run))


def _as_text(time: datetime | None) -> str | None:
    return f"{time.astimezone(UTC):%Y-%m-%dT%H:%M:%S.%f}Z" if time else None


def _result(hit: Hit, rows: RowMaker) -> dict[str, object]:
    (start, end), text = hit.match.span, hit.match.text
    first, row = max(start - _AROUND_A_MATCH[0], 0), rows.row(hit.line, "line", "", Markup())
    shown = min(end, start + _AROUND_A_MATCH[1])
    before, match, after = (
        one_line(part.replace(b"\r", b" ").decode(errors="ignore"))
        for part in (text[first:start], text[start:shown], text[shown:][: _AROUND_A_MATCH[1]])
    )
    return {
        "line": str(hit.line.id),
        "stamp": row.stamp,
        "time": row.time,
        "label": one_line(row.label),
        "hue": row.hue,
        "before": "…" * bool(first) + before,
        "match": match,
        "after": after,
    }
