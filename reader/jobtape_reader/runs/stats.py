"""Adds up the failures of many attempts: by category, by fingerprint and by node."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import datetime

import msgspec

from jobtape_archive.format.index.rows import ShortDiagnosis
from jobtape_archive.store.client import Store
from jobtape_reader.query.rows import Attempt
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.filters import RunFilter
from jobtape_reader.runs.listing import Listing, list_attempts

_FEWEST_ON_A_NODE = 3
_FALSE_ALARM_RATE = 0.05  # the accepted probability that any healthy node is reported
_UNDIAGNOSED = ShortDiagnosis(cause="unknown", category="unknown")


class FailureGroup(msgspec.Struct, kw_only=True):
    """The failures of one category, or of one fingerprint."""

    category: str
    fingerprint: str | None
    failures: int
    gpu_hours_lost: float
    last_time: datetime
    last_run: str
    key_line: str | None  # of that run


class NodeFailures(msgspec.Struct, kw_only=True):
    node: str
    attempts: int  # that had a pod on it
    failures: int  # that are blamed on that pod
    expected: float  # at the rate of the other nodes
    categories: dict[str, int]


class Stats(msgspec.Struct, kw_only=True):
    """The answer of `stats`. Its fields are those of the JSON."""

    attempts: int
    failures: int
    gpu_hours: float
    gpu_hours_lost: float
    categories: list[FailureGroup]  # the costliest first
    fingerprints: list[FailureGroup]
    nodes: list[NodeFailures]  # only those with more failures than expected


def gather_stats(
    store: Store, wanted: RunFilter, diagnoses: Diagnoses, *, refresh: bool
) -> tuple[Stats, Listing]:
    """Return the stats of every attempt that is wanted. It diagnoses all that need it."""
    wanted = replace(wanted, all_attempts=True)
    listing = list_attempts(
        store, wanted, diagnoses, refresh=refresh, with_labels=False, diagnose_all=True
    )
    return stats_of([each.attempt for each in listing.found]), listing


def stats_of(attempts: list[Attempt]) -> Stats:
    failures = list(filter(_has_failed, attempts))
    by_category = _groups(failures, lambda diagnosis: diagnosis.category)
    for group in by_category:
        group.fingerprint = None
    return Stats(
        attempts=len(attempts),
        failures=len(failures),
        gpu_hours=round(sum(each.row.gpu_hours for each in attempts), 2),
        gpu_hours_lost=_lost(failures),
        categories=by_category,
        fingerprints=_groups(failures, lambda diagnosis: diagnosis.fingerprint),
        nodes=sorted(_suspect_nodes(attempts, failures), key=lambda x: (-x.failures, x.node)),
    )


def _diagnosis(attempt: Attempt) -> ShortDiagnosis:
    return attempt.row.diagnosis or _UNDIAGNOSED


def _has_failed(attempt: Attempt) -> bool:
    """Tell whether an attempt counts as a failure.

    One that was deleted or lost counts only if its diagnosis found a problem, such as a hang.
    """
    is_explained = _diagnosis(attempt).category not in ("none", "deleted", "unknown")
    status = attempt.row.status
    return status == "failed" or (status in ("stopped", "unknown") and is_explained)


def _lost(failures: list[Attempt]) -> float:
    return round(sum(each.row.unsaved_gpu_hours for each in failures), 2)


def _end(attempt: Attempt) -> datetime:
    return attempt.row.ended or attempt.row.created


def _groups(
    failures: list[Attempt], key_of: Callable[[ShortDiagnosis], str | None]
) -> list[FailureGroup]:
    by_key = defaultdict(list)
    for failure in failures:
        if key := key_of(_diagnosis(failure)):
            by_key[key].append(failure)
    groups = [
        FailureGroup(
            category=_diagnosis(last).category,
            fingerprint=_diagnosis(last).fingerprint,
            failures=len(together),
            gpu_hours_lost=_lost(together),
            last_time=_end(last),
            last_run=last.full_name,
            key_line=_diagnosis(last).key_line,
        )
        for together in by_key.values()
        for last in [max(together, key=_end)]
    ]
    return sorted(groups, key=lambda x: (-x.gpu_hours_lost, -x.failures, x.category))


def _suspect_nodes(attempts: list[Attempt], failures: list[Attempt]) -> Iterator[NodeFailures]:
    """Yield the nodes with more failures than chance explains.

    An attempt on N nodes gives each of them 1/N of a chance to be blamed.
    """
    counts: Counter[str] = Counter()
    chances: defaultdict[str, float] = defaultdict(float)
    for attempt in attempts:
        counts.update(attempt.row.nodes)
        for node in attempt.row.nodes:
            chances[node] += 1 / len(attempt.row.nodes)
    blamed: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for diagnosis in map(_diagnosis, failures):
        if diagnosis.node in counts and diagnosis.node:
            blamed[diagnosis.node][diagnosis.category] += 1
    all_blamed, all_chances = sum(x.total() for x in blamed.values()), sum(chances.values())
    for node, categories in blamed.items():
        own = categories.total()
        # Half a failure is added, as a few attempts with none do not prove a rate of 0.
        expected = chances[node] * (all_blamed - own + 0.5) / (all_chances - chances[node] + 1)
        is_unlikely = own > expected and _at_least(own, expected) < _FALSE_ALARM_RATE / len(counts)
        if own >= _FEWEST_ON_A_NODE and len(counts) > 1 and is_unlikely:
            yield NodeFailures(
                node=node,
                attempts=counts[node],
                failures=own,
                expected=round(expected, 1),
                categories=dict(categories.most_common()),
            )


def _at_least(count: int, expected: float) -> float:
    """Return the Poisson probability of `count` or more events."""
    logs = (k * math.log(expected) - expected - math.lgamma(k + 1) for k in range(count))
    return 1 - sum(map(math.exp, logs))
