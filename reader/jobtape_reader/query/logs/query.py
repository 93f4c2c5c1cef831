"""Selects the pods, containers and lines that a reader asks for."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import compress, count
from typing import NamedTuple, SupportsIndex

from jobtape_archive.common.names import close_names, matches_glob
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import UsageError
from jobtape_archive.format.logs.stamps import STAMP
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_reader.query.logs.items import LogItem, LogProblem, without_stamp
from jobtape_reader.query.pods import PodRecord
from jobtape_reader.query.times import Moment, to_stamp

_NAMES_SHOWN = 8


class Context(NamedTuple):
    """How many lines to keep on each side of a match."""

    before: int
    after: int


@dataclass(frozen=True, kw_only=True)
class Query:
    """The filters of `jobtape logs`."""

    pods: Sequence[str] = ()  # names or globs; none means all
    replicas: Sequence[str] = ()
    containers: Sequence[str] = ()
    since: str | None = None  # stamps; both ends are included
    until: str | None = None
    grep: re.Pattern[str] | None = None
    context: Context | None = None  # ContextFilter applies it
    tail: int | None = None  # for each container, after the other filters

    def wants_pod(self, pod: PodRecord) -> bool:
        return _matches(pod.info.name, self.pods) and _matches(pod.info.replica, self.replicas)

    def wants_container(self, name: str) -> bool:
        return (
            name in self.containers if name in OWN_CONTAINERS else _matches(name, self.containers)
        )

    def filtered(self, items: Iterable[LogItem]) -> Iterator[LogItem]:
        """Yield the items, with only the lines whose own stamp and text match the query."""
        for item in items:
            if isinstance(item, LogProblem) or not (self.since or self.until or self.grep):
                yield item
            elif data := b"".join(self._wanted_lines(BytesIO(item.data).readlines())):
                yield item._replace(data=data)

    def in_time(self, lines: list[bytes]) -> list[bytes]:
        """Return the lines whose stamps are in the wanted range."""
        if not (self.since or self.until):
            return lines
        since, until = (self.since or "").encode(), (self.until or "~").encode()
        return [line for line in lines if since <= line[:STAMP] <= until]

    def matches(self, lines: list[bytes]) -> Iterable[int]:
        """Return the indexes of the lines that have the wanted text."""
        if not self.grep:
            return range(len(lines))
        return compress(count(), map(self.grep.search, _texts(lines)))

    def _wanted_lines(self, lines: list[bytes]) -> Iterable[bytes]:
        lines = self.in_time(lines)
        return compress(lines, map(self.grep.search, _texts(lines))) if self.grep else lines


def _texts(lines: list[bytes]) -> list[str]:
    """Return each line without its stamp and its newline."""
    return b"".join(map(without_stamp, lines)).decode("utf-8", "replace").split("\n")[: len(lines)]


def make_query(
    *,
    pods: Sequence[str] = (),
    replicas: Sequence[str] = (),
    containers: Sequence[str] = (),
    since: Moment | None = None,
    until: Moment | None = None,
    grep: str | None = None,
    before: int | None = None,
    after: int | None = None,
    context: int | None = None,
    tail: int | None = None,
) -> Query:
    """Build a query from what a person typed. A tail of -1 means all lines, as for kubectl."""
    first, last = (None if moment is None else to_stamp(moment) for moment in (since, until))
    if first and last and first > last:
        raise UsageError(f"`since` ({first}) is after `until` ({last}). Swap them.")
    if tail is not None and (not isinstance(tail, SupportsIndex) or tail < -1):
        raise UsageError(f"A tail cannot be {tail!r} lines. Give 0 or more, or -1 for all.")
    try:
        pattern = re.compile(grep) if grep else None
    except (re.error, OverflowError, RecursionError) as error:
        raise UsageError(
            f"{grep!r:.80} is not a regular expression: {error}. To match a special character "
            "literally, put a backslash before it."
        ) from None
    return Query(
        pods=pods,
        replicas=replicas,
        containers=containers,
        since=first,
        until=last,
        grep=pattern,
        context=_context(grep, before, after, context),
        tail=None if tail == -1 else tail,
    )


def _context(
    grep: str | None, before: int | None, after: int | None, both: int | None
) -> Context | None:
    given = [lines for lines in (before, after, both) if lines is not None]
    if not given:
        return None
    for lines in given:
        if not isinstance(lines, SupportsIndex) or lines < 0:
            raise UsageError(f"The context of a match cannot be {lines!r} lines. Give 0 or more.")
    if grep is None:
        raise UsageError(
            "Context is the lines around a match, and there is no pattern to match. "
            "Give one with --grep, or with `grep=` in Python."
        )
    return Context(*(int((both or 0) if lines is None else lines) for lines in (before, after)))


def require(kind: str, patterns: Sequence[str], names: Iterable[str]) -> None:
    """Raise UsageError for a pattern that matches none of the names."""
    known = list(dict.fromkeys(names))
    for pattern in patterns:
        if not any(_matches(name, [pattern]) for name in known):
            if close := close_names(pattern, known):
                advice = f"Did you mean {' or '.join(close)}?"
            else:
                more = ", ..." if len(known) > _NAMES_SHOWN else ""
                advice = (
                    f"The recorded names are: {', '.join(known[:_NAMES_SHOWN]) or 'none'}{more}."
                )
            raise UsageError(f"No recorded {kind} matches {pattern!r}. {one_line(advice)}")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return not patterns or any(matches_glob(name, pattern) for pattern in patterns)
