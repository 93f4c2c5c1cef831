"""Lists attempts: settled runs from the index, and all others from their own folders."""

import asyncio
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime

from msgspec.structs import replace

from jobtape_archive.common.tasks import AT_ONCE, in_parallel, in_threads
from jobtape_archive.format.index.files import Index, load_index
from jobtape_archive.format.index.rows import AttemptRow, IndexedRun
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, NewerFormatError
from jobtape_reader.query.catalog import RunRecord, load_attempts, subfolders
from jobtape_reader.query.labels import read_labels
from jobtape_reader.query.rows import Attempt, needs_diagnosis, row_of
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.filters import RunFilter, is_glob

MOST_COMPLETED = 20  # rows whose diagnosis or labels a plain listing reads

_RUNS_AT_ONCE = 2 * AT_ONCE


@dataclass
class Listed:
    """An attempt in a listing, with its full record if that has been loaded."""

    attempt: Attempt
    record: RunRecord | None = None  # None if it came from the index

    @property
    def row(self) -> AttemptRow:
        return self.attempt.row

    def amend(self, **fields: object) -> None:
        self.attempt = self.attempt._replace(row=replace(self.row, **fields))

    async def load(self, store: Store) -> RunRecord | None:
        """Return its record, unless it has been deleted since."""
        if not self.record:
            namespace, name = self.attempt.namespace, self.attempt.name
            found = await load_attempts(store, namespace, name, brief=True, use_roster=True)
            self.record = next((x for x in found if x.attempt == self.row.attempt), None)
        return self.record


@dataclass
class Listing:
    found: list[Listed] = field(default_factory=list)  # the oldest first
    indexed: datetime | None = None  # when the oldest index that was used was written
    unindexed: int = 0  # settled runs that had to be read
    undiagnosed: int = 0  # attempts that are shown, or filtered out, without a diagnosis
    outdated: int = 0  # attempts whose stored diagnosis is from other rules or another engine
    damaged: list[DamagedObjectError] = field(default_factory=list)


def list_attempts(
    store: Store,
    wanted: RunFilter,
    diagnoses: Diagnoses,
    *,
    refresh: bool = False,
    with_labels: bool = True,
    diagnose_all: bool = False,
) -> Listing:
    """Return the attempts that match the filter. With `refresh`, the index is not trusted."""
    listing = wait(find_attempts(store, wanted, refresh=refresh))
    most_diagnosed = None if diagnose_all else MOST_COMPLETED
    listing = narrowed(store, listing, wanted, diagnoses, most_diagnosed, refresh=refresh)
    if with_labels:
        unlabelled = [each for each in listing.found if each.row.labels is None]
        wait(_add_labels(store, unlabelled[-MOST_COMPLETED:]))
    return listing


def narrowed(
    store: Store,
    everything: Listing,
    wanted: RunFilter,
    diagnoses: Diagnoses,
    most_diagnosed: int | None,
    *,
    refresh: bool = False,
) -> Listing:
    """Apply the filters that `find_attempts` does not, and add missing diagnoses.

    At most `most_diagnosed` attempts are diagnosed, the newest first.
    """
    listing, found = copy(everything), everything.found
    if wanted.attempt or wanted.statuses or wanted.since:
        found = [each for each in found if wanted.wants(each.row)]
    if wanted.selector:
        wait(_add_labels(store, found))
        found = [each for each in found if wanted.wants_labels(each.row)]
    shown = found[-wanted.limit :] if wanted.limit and not wanted.categories else found
    needs_same_engine = refresh or diagnoses.has_rules

    def lacks_current_diagnosis(row: AttemptRow) -> bool:
        if not row.diagnosis:
            return needs_diagnosis(row)
        return needs_same_engine and row.diagnosis.engine != diagnoses.engine

    to_diagnose = [each for each in shown if lacks_current_diagnosis(each.row)]
    _diagnose(store, to_diagnose[::-1][:most_diagnosed], diagnoses)
    listing.undiagnosed = sum(not each.row.diagnosis for each in to_diagnose)
    listing.outdated = (
        sum(lacks_current_diagnosis(each.row) for each in to_diagnose) - listing.undiagnosed
    )
    if wanted.categories:
        shown = [each for each in shown if wanted.wants_diagnosis(each.row)]
    listing.found = shown[-wanted.limit :] if wanted.limit else shown
    return listing


def rows_of(attempts: list[RunRecord], known: IndexedRun | None) -> list[AttemptRow]:
    """Return a run's rows, reusing the index's labels and diagnoses where they are still valid."""
    earlier = {(row.attempt, row.created): row for row in known.attempts} if known else {}
    rows = []
    for row in map(row_of, attempts):
        if before := earlier.get((row.attempt, row.created)):
            diagnosis = before.diagnosis if before.digest == row.digest else None
            labels = before.labels if row.labels is None else row.labels
            row = replace(row, diagnosis=diagnosis, labels=labels)
        rows.append(row)
    return rows


async def find_attempts(
    store: Store, wanted: RunFilter, *, refresh: bool = False, runs_at_once: int = _RUNS_AT_ONCE
) -> Listing:
    """Return the attempts of the runs whose namespace and name are wanted."""
    listing, use_roster = Listing(), not refresh
    refresh |= bool(wanted.name and not is_glob(wanted.name))  # a named run is read directly
    namespaces = [wanted.namespace or ""]
    if not wanted.namespace or is_glob(wanted.namespace):
        namespaces = list(filter(wanted.wants_namespace, await subfolders(store, "")))
    found = listing.found
    to_read: list[tuple[Index, str]] = []

    async def look_up(namespace: str) -> None:
        names, index = await asyncio.gather(
            subfolders(store, namespace), load_index(store, namespace)
        )
        trusted = {} if refresh else index.trusted()
        for name in filter(wanted.wants_name, names):
            if run := trusted.get(name):
                listing.indexed = min(filter(None, (listing.indexed, index.written)))
                found.extend(Listed(x) for x in _attempts(namespace, name, run.attempts, wanted))
            else:
                to_read.append((index, name))

    async def read(place: tuple[Index, str]) -> None:
        index, name = place
        records = await load_attempts(
            store, index.namespace, name, brief=True, use_roster=use_roster
        )
        rows = rows_of(records, index.runs.get(name))
        attempts = _attempts(index.namespace, name, rows, wanted)
        found.extend(Listed(each, records[each.row.attempt - 1]) for each in attempts)
        listing.damaged += records[-1].damaged if records else ()
        listing.unindexed += bool(records) and not refresh and all(x.is_settled for x in records)

    await in_parallel(look_up, namespaces)
    await in_parallel(read, to_read, runs_at_once)
    listing.damaged.sort(key=str)
    found.sort(key=lambda each: (each.row.created, each.attempt[:2]))
    return listing


def _attempts(
    namespace: str, name: str, rows: list[AttemptRow], wanted: RunFilter
) -> list[Attempt]:
    shown = rows if wanted.looks_at_every_attempt else rows[-1:]
    return [Attempt(namespace, name, len(rows), row) for row in shown]


async def _add_labels(store: Store, found: list[Listed]) -> None:
    async def add(listed: Listed) -> None:
        if record := await listed.load(store):
            listed.amend(labels=await read_labels(record))

    await in_parallel(add, (each for each in found if each.row.labels is None), _RUNS_AT_ONCE)


def _diagnose(store: Store, found: list[Listed], diagnoses: Diagnoses) -> None:
    def add(listed: Listed) -> None:
        if record := wait(listed.load(store)):
            with suppress(NewerFormatError):  # `why` says so, and the other runs are still listed
                listed.amend(diagnosis=diagnoses.of(record)[0])

    if found:
        _ = diagnoses.engine  # load the engine once here, and not in each thread
        in_threads(add, found)
