"""Searches a run's logs a step at a time. Each step is bounded in time and in matches.

RE2 takes time in proportion to the text whatever the pattern is, and holds no GIL meanwhile.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import dropwhile
from typing import Any, NamedTuple

import re2

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_archive.format.logs.pages import Stretch
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.store.blocking import in_order
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.logs.items import LogOrigin
from jobtape_reader.query.logs.listing import containers_of, logs_in_pod_order
from jobtape_reader.query.logs.paging import RunLine, pages_of
from jobtape_reader.query.logs.places import Cut, LogId
from jobtape_reader.query.logs.query import Query

LONGEST_PATTERN = 1000

_PODS_LISTED_AHEAD = 8
_SLICE_BYTES = 2**18  # searched between two checks of the deadline
_ESCAPES = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")
_OVERDRAWN = re.compile(rb"(?m)^.*\r(?=[^\r\n])")  # all but the last state of a progress bar
_STAMPS = re.compile(rb"\n.{%d}" % PREFIX)


class Match(NamedTuple):
    start: int  # of its line, in the stretch
    text: bytes  # the line, without its stamp and colours
    span: tuple[int, int]  # within that text


class Pattern:
    """Finds lines by their text, and ignores case, timestamps and colour codes."""

    def __init__(self, text: str, *, is_regex: bool) -> None:
        if not text or len(text) > LONGEST_PATTERN:
            raise UsageError(f"Search for 1 to {LONGEST_PATTERN:,} characters.")
        options = re2.Options()
        options.case_sensitive = options.log_errors = False
        options.never_nl = options.never_capture = True
        options.max_mem = 2**20  # the library keeps its last 128 patterns
        typed = text.encode(errors="replace")
        try:
            self._regex: Any = re2.compile(
                b"(?m)" + (typed if is_regex else re2.escape(typed)), options
            )
        except re2.error as error:
            cause = error.args[0].decode(errors="replace").replace("(?m)", "")
            raise UsageError(
                f"That is not a regular expression in RE2 syntax: {cause}. To match a special "
                "character literally, put a backslash before it, or search for plain text."
            ) from None
        self._has_anchor = is_regex and "^" in text

    def matches(self, data: bytes) -> Iterator[Match]:
        """Yield one match for each of these stamped lines that has any."""
        text = _ESCAPES.sub(b"", data) if b"\x1b" in data else data
        text = text.replace(b"\r\n", b"\n") if b"\r" in text else text
        if not (self._has_anchor or self._regex.search(text)):
            return
        text = _STAMPS.sub(b"\n", text[PREFIX:].removesuffix(b"\n"))
        text = _OVERDRAWN.sub(b"", text) if b"\r" in text else text
        starts = _line_starts(data)
        at = 0
        while at <= len(text) and (found := self._regex.search(text, at)):
            first, last = found.span()
            for _ in range(text.count(b"\n", at, first)):
                next(starts)
            start, at = text.rfind(b"\n", 0, first) + 1, text.find(b"\n", last) + 1 or len(text) + 1
            yield Match(next(starts), text[start : at - 1], (first - start, last - start))


class Hit(NamedTuple):
    line: RunLine
    match: Match


@dataclass
class Step:
    """What one step of a search found."""

    hits: list[Hit] = field(default_factory=list)
    searched_bytes: int = 0
    damaged: int = 0  # objects that could not be searched
    goes_on: Cut | None = None  # where the next step begins; None if there is no more


def search(
    run: RunRecord,
    pods: list[PodRecord],
    pattern: Pattern,
    start: Cut,
    *,
    seconds: float,
    most_hits: int,
) -> Step:
    """Search the pods' logs, one after another, from where an earlier step stopped."""
    step, deadline = Step(), clock.monotonic() + seconds
    for origin, stretch in _stretches(run, pods, start):
        step.damaged += sum(isinstance(x, DamagedObjectError) for x in stretch.problems)
        for match in pattern.matches(stretch.data) if stretch.data else ():
            line = stretch.line_at(match.start)
            step.hits.append(Hit(RunLine(origin, line), match))
            if len(step.hits) >= most_hits:
                step.searched_bytes += stretch.span_at(match.start)[1]
                step.goes_on = {LogId.of(origin): line.bookmark}
                return step
        step.searched_bytes += len(stretch.data)
        if clock.monotonic() >= deadline:
            step.goes_on = {LogId.of(origin): stretch.bookmark}
            break
    return step


def stored_bytes(pods: list[PodRecord]) -> int:
    """Return about how much a search of these pods has to read."""
    return sum(
        max(summary.bytes for summary in by_writer.values())
        for pod in pods
        for (container, _), by_writer in pod.summaries.items()
        if container not in OWN_CONTAINERS
    )


def _stretches(
    run: RunRecord, pods: list[PodRecord], start: Cut
) -> Iterator[tuple[LogOrigin, Stretch]]:
    first = next(iter(start), None)
    pods = list(dropwhile(lambda pod: first and pod.info.uid != first.pod, pods))
    listed = in_order((logs_in_pod_order(run.store, pod) for pod in pods), _PODS_LISTED_AHEAD)
    logs = (
        log
        for pod, its_logs in zip(pods, listed, strict=True)
        for container in containers_of(run, pod, its_logs, Query())
        for log in container
    )
    for origin, log in dropwhile(lambda each: first and LogId.of(each[0]) != first, logs):
        for stretch in pages_of(origin, log).stretches(start.get(LogId.of(origin))):
            yield from ((origin, each) for each in stretch.slices(_SLICE_BYTES))


def _line_starts(data: bytes) -> Iterator[int]:
    start = 0
    while True:
        yield start
        start = data.find(b"\n", start) + 1
