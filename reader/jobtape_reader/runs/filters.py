"""Selects the runs and attempts that `ls` and `stats` are asked about."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import SupportsIndex, get_args

from jobtape_archive.common.names import matches_glob, nearest
from jobtape_archive.errors import UsageError
from jobtape_archive.format.index.rows import AttemptRow
from jobtape_archive.model.pods import Status
from jobtape_reader.diagnosis.categories import Category
from jobtape_reader.query.labels import Requirement, parse_selector
from jobtape_reader.query.names import check_namespace, in_namespace, parse_run
from jobtape_reader.query.rows import needs_diagnosis
from jobtape_reader.query.times import Moment, to_stamp

STATUSES = (*get_args(Status), "stalled")
CATEGORIES = [word for kind in get_args(Category) for word in get_args(kind)]


@dataclass(frozen=True, kw_only=True)
class RunFilter:
    namespace: str | None = None  # these two may be globs
    name: str | None = None
    attempt: int | None = None
    statuses: frozenset[str] = frozenset()  # none means all
    categories: frozenset[str] = frozenset()
    since: datetime | None = None
    selector: Sequence[Requirement] = ()
    all_attempts: bool = False
    limit: int | None = None

    @property
    def looks_at_every_attempt(self) -> bool:
        """Whether earlier attempts may be listed, and not only each run's newest."""
        filters = self.attempt, self.statuses, self.categories, self.since, self.selector
        return self.all_attempts or any(filters)

    def wants_namespace(self, namespace: str) -> bool:
        return _matches(namespace, self.namespace)

    def wants_name(self, name: str) -> bool:
        return _matches(name, self.name)

    def wants(self, row: AttemptRow) -> bool:
        """Apply the filters that need neither the row's labels nor its diagnosis."""
        statuses = (row.status, "stalled") if row.stalled_since else (row.status,)
        return (
            self.attempt in (None, row.attempt)
            and not (self.statuses and self.statuses.isdisjoint(statuses))
            and not (self.since and row.ended and row.ended < self.since)
        )

    def wants_labels(self, row: AttemptRow) -> bool:
        return all(requirement.holds(row.labels or {}) for requirement in self.selector)

    def wants_diagnosis(self, row: AttemptRow) -> bool:
        """Apply the filter on `categories`, which must not be empty."""
        if row.diagnosis:
            return not self.categories.isdisjoint((row.diagnosis.category, row.diagnosis.cause))
        return not needs_diagnosis(row) and "none" in self.categories


def make_filter(
    *,
    namespace: str | None = None,
    name: str | None = None,
    status: Sequence[str] = (),
    category: Sequence[str] = (),
    since: Moment | None = None,
    selector: str | None = None,
    attempts: bool = False,
    limit: int | None = None,
) -> RunFilter:
    """Build a filter from what a person typed. Raises UsageError."""
    if namespace is not None:
        check_namespace(namespace)
    if limit is not None and (not isinstance(limit, SupportsIndex) or limit < 1):
        raise UsageError(f"The limit cannot be {limit!r}. Give a whole number of runs, 1 or more.")
    run = None if name is None else parse_run(in_namespace(name, namespace))
    return RunFilter(
        namespace=run.namespace if run else namespace,
        name=run.name if run else None,
        attempt=run.attempt if run else None,
        statuses=_words("status", status, STATUSES),
        categories=_words("category", category, CATEGORIES),
        since=None if since is None else datetime.fromisoformat(to_stamp(since)),
        selector=parse_selector(selector or ""),
        all_attempts=attempts,
        limit=limit,
    )


def is_glob(text: str) -> bool:
    return not set(text).isdisjoint("*?[")


def _matches(name: str, pattern: str | None) -> bool:
    return pattern is None or matches_glob(name, pattern)


def _words(kind: str, lists: Iterable[str], known: Sequence[str]) -> frozenset[str]:
    words = [word for text in lists for word in re.split(r"[,\s]+", text.lower().strip(", "))]
    for word in words:
        if word not in known:
            advice = f"Did you mean {nearest(word, known)}? " if word else ""
            raise UsageError(
                f"There is no {kind} {word!r:.40}. {advice}Use one of: {', '.join(sorted(known))}."
            )
    return frozenset(words)
