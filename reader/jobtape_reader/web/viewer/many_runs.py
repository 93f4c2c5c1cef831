"""The pages about many runs: the list of `ls`, the failures of `stats`, and a `diff`."""

import math
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from aiohttp import web
from markupsafe import Markup

from jobtape_archive.errors import UsageError
from jobtape_reader.query.names import RunName, parse_run
from jobtape_reader.query.rows import needs_diagnosis
from jobtape_reader.query.times import to_stamp
from jobtape_reader.runs.diff import diff
from jobtape_reader.runs.diff_wording import changes_in_words
from jobtape_reader.runs.filters import CATEGORIES, STATUSES, RunFilter, is_glob, make_filter
from jobtape_reader.runs.listing import MOST_COMPLETED, Listing, narrowed
from jobtape_reader.runs.stats import stats_of
from jobtape_reader.web.commands import Commands
from jobtape_reader.web.rendering import render
from jobtape_reader.web.viewer.archive import Lane, key_of
from jobtape_reader.web.viewer.handlers import Handlers
from jobtape_reader.web.viewer.replies import Page

ROWS_ON_A_PAGE = 50

_WORDS = {"statuses": sorted(STATUSES), "categories": sorted(set(CATEGORIES))}


class TypedFilter(NamedTuple):
    """The filters of `ls`, as they stand in the form."""

    name: str = ""
    namespace: str = ""
    status: str = ""
    category: str = ""
    since: str = ""
    labels: str = ""
    attempts: str = ""

    @classmethod
    def of(cls, query: Mapping[str, str]) -> "TypedFilter":
        return cls(*(query.get(field, "").strip() for field in cls._fields))

    @property
    def of_stats(self) -> dict[str, str]:
        """The filters that the page of statistics also has."""
        return {field: getattr(self, field) for field in ("name", "namespace", "since", "labels")}

    def parsed(self) -> RunFilter:
        """Return the filter, or raise UsageError. A name without wildcards is a substring."""
        is_exact = not self.name or is_glob(self.name) or "@" in self.name
        namespace, slash, part = self.name.rpartition("/")
        since = to_stamp(self.since, zone=UTC) if self.since else None
        return make_filter(
            namespace=self.namespace or None,
            name=(self.name if is_exact else f"{namespace}{slash}*{part}*") or None,
            status=[self.status] if self.status else [],
            category=[self.category] if self.category else [],
            since=datetime.fromisoformat(since) if since else None,
            selector=self.labels,
            attempts=bool(self.attempts),
        )


class ManyRuns(Handlers):
    async def runs(self, request: web.Request) -> Page:
        typed, commands = TypedFilter.of(request.query), Commands(self._archive.store)
        page = partial(
            render,
            "viewer/runs.html",
            site=self._site,
            typed=typed,
            words=_WORDS,
            namespaces=self._archive.namespaces,
            commands=commands,
        )
        try:
            wanted = typed.parsed()
        except UsageError as error:
            return Page("Runs", page(listing=None, problem=self._replies.problem(error)), 400)
        everything = await self._archive.listing()
        # Without a category, the page itself asks for each diagnosis that the index lacks.
        most_diagnosed = MOST_COMPLETED if wanted.categories else 0

        def filled() -> Markup:
            listing = self._narrowed(everything.value, wanted, most_diagnosed)
            pages = max(math.ceil(len(listing.found) / ROWS_ON_A_PAGE), 1)
            number = min(_page_number(request), pages)
            rows = listing.found[::-1][(number - 1) * ROWS_ON_A_PAGE :][:ROWS_ON_A_PAGE]
            return page(
                problem=None,
                listing=listing,
                source=everything,
                rows=[each.attempt for each in rows],
                page=number,
                pages=pages,
                shows_attempts=wanted.looks_at_every_attempt,
                needs_diagnosis=needs_diagnosis,
            )

        if wanted.categories or wanted.selector:  # these may read runs, and more each time
            return Page("Runs", await self._archive.in_thread(Lane.MANY_RUNS, filled))
        key = typed, _page_number(request), everything.read, everything.is_stale
        return Page("Runs", Markup(await self._archive.markup(key, filled)))

    async def stats(self, request: web.Request) -> Page:
        typed = TypedFilter(**TypedFilter.of(request.query).of_stats)
        page = partial(render, "viewer/stats.html", site=self._site, typed=typed)
        try:
            wanted = replace(typed.parsed(), all_attempts=True)
        except UsageError as error:
            return Page("Failures", page(stats=None, problem=self._replies.problem(error)), 400)
        everything = await self._archive.listing()

        def filled() -> Markup:
            listing = self._narrowed(everything.value, wanted, most_diagnosed=None)
            return page(
                problem=None,
                stats=stats_of([each.attempt for each in listing.found]),
                source=everything,
                damaged=listing.damaged,
                link_to=self._link_to,
            )

        key = typed, everything.read, everything.is_stale
        return Page("Failures", await self._archive.answer(Lane.MANY_RUNS, key, filled))

    async def listed(self, _: web.Request) -> web.Response:
        """Reply once the list is fresh, so that a page with a stale list knows when to reload."""
        await self._archive.listing(allow_stale=False)
        return web.Response(status=204)

    async def diff(self, request: web.Request) -> Page:
        typed = [text.strip() for text in request.query.getall("run", [])]
        page = partial(render, "viewer/diff.html", site=self._site, typed=[*typed, "", ""])
        try:
            if len(typed) != 2:
                raise UsageError("Choose two attempts to compare, as NAMESPACE/NAME@ATTEMPT.")
            names = [await self._with_its_namespace(parse_run(text)) for text in typed]
            runs = [(await self._archive.run(name)).value for name in names]
        except UsageError as error:
            return Page("What changed", page(problem=self._replies.problem(error)), 400)
        before, after = sorted(runs, key=lambda run: run.pods[0].info.created)
        pair = [before.attempt_name, after.attempt_name]
        if not all(name.attempt for name in names):
            return Page("What changed", Markup(), moved_to=self._site.url("-/diff", run=pair))

        def filled() -> Markup:
            found = diff(before, after, self._archive.diagnoses.signatures)
            return page(
                typed=pair,
                problem=None,
                before=before,
                after=after,
                found=found,
                changes=changes_in_words(found.in_short),
                command=Commands(self._archive.store).of_store("diff", *pair, "-o", "json"),
            )

        key = key_of(before), key_of(after)
        return Page("What changed", await self._archive.answer(Lane.DIAGNOSES, key, filled))

    async def _with_its_namespace(self, name: RunName) -> RunName:
        if name.namespace:
            return name
        listed = (each.attempt for each in (await self._archive.listing()).value.found)
        namespaces = {each.namespace for each in listed if each.name == name.name}
        if len(namespaces) != 1:
            how_many = "Several namespaces have" if namespaces else "No namespace has"
            raise UsageError(
                f"{how_many} a run named {name.name}. Write it as NAMESPACE/NAME@ATTEMPT."
            )
        return name._replace(namespace=namespaces.pop())

    def _narrowed(
        self, everything: Listing, wanted: RunFilter, most_diagnosed: int | None
    ) -> Listing:
        found = everything.found
        if wanted.namespace:
            found = [each for each in found if wanted.wants_namespace(each.attempt.namespace)]
        if wanted.name:
            found = [each for each in found if wanted.wants_name(each.attempt.name)]
        if not wanted.looks_at_every_attempt:
            found = [each for each in found if each.attempt.is_newest]
        named = replace(everything, found=found)
        return narrowed(self._archive.store, named, wanted, self._archive.diagnoses, most_diagnosed)

    def _link_to(self, full_name: str) -> Markup:
        namespace, _, rest = full_name.partition("/")
        name, _, attempt = rest.partition("@")
        return self._site.run(namespace, name, int(attempt) if attempt.isdecimal() else 1).page()


def _page_number(request: web.Request) -> int:
    typed = request.query.get("page", "")
    return max(int(typed[:9]), 1) if typed.isdecimal() else 1
