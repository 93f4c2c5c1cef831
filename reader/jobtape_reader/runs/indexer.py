"""Brings a namespace's index up to date, for `compact`, `prune` and the collector's sweep."""

import asyncio
import math
from datetime import datetime, timedelta

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.format.compressed import compress, is_readable
from jobtape_archive.format.index import rosters
from jobtape_archive.format.index.files import Index, load_index, save_index
from jobtape_archive.format.index.rosters import Answer, Roster, RosterPod
from jobtape_archive.format.index.rows import AttemptRow, IndexedRun, ShortDiagnosis
from jobtape_archive.model.pods import ENDED, pods_folder
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import PodRecord, RunRecord, load_attempts, subfolders
from jobtape_reader.query.labels import read_labels
from jobtape_reader.query.rows import needs_diagnosis
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.listing import rows_of

_DIAGNOSES_AT_ONCE = 2  # each takes an executor thread, which a folder store also needs


class Indexer:
    """One pass over a namespace: `begin`, then `read` and `enter` each run, and `save`."""

    def __init__(
        self,
        store: Store,
        namespace: str,
        diagnoses: Diagnoses,
        *,
        is_thorough: bool = False,
        most_diagnoses: float = math.inf,
    ) -> None:
        """With `is_thorough`, it ignores rosters and redoes the diagnoses of another engine."""
        self.index = Index(namespace)
        self.names: list[str] = []
        self.diagnosed = 0
        self._store, self._namespace, self._diagnoses = store, namespace, diagnoses
        self._is_thorough, self._most_diagnoses = is_thorough, most_diagnoses
        self._read: dict[str, datetime] = {}
        self._entered: list[IndexedRun] = []
        self._diagnosis_slots = asyncio.Semaphore(_DIAGNOSES_AT_ONCE)

    async def begin(self, index: Index | None = None) -> None:
        """Load the index, unless the caller has just done so, and list the runs."""
        self.index = index or await load_index(self._store, self._namespace)
        self.names = await subfolders(self._store, self._namespace)
        if self.index.keys:
            return
        for name in self.names:
            if await self._store.children(pods_folder(self._namespace, name)):
                await save_index(self._store, self._namespace, [])  # so that recorders leave marks
                return
        self.names = []  # not a namespace, but another program's folder in a shared bucket

    async def read(self, name: str) -> list[RunRecord]:
        """Load a run's attempts, and note the time for its index entry."""
        known, now = self.index.runs.get(name), clock.now()
        # The new entry must count as the later one, even if the last indexer's clock was ahead.
        self._read[name] = max(now, known.read + timedelta.resolution) if known else now
        is_quick = not self._is_thorough
        return await load_attempts(
            self._store, self._namespace, name, brief=is_quick, use_roster=is_quick
        )

    def _is_packed(self, name: str, attempts: list[RunRecord]) -> bool:
        """Tell whether the run was packed, and has not changed since."""
        known = self.index.runs.get(name)
        digests = [attempt.digest for attempt in attempts]
        return bool(known and known.is_packed and [x.digest for x in known.attempts] == digests)

    async def enter(self, name: str, attempts: list[RunRecord]) -> IndexedRun:
        """Build a run's index entry for `add`. It diagnoses attempts and stores the roster."""
        pods = [pod for attempt in attempts for pod in attempt.pods]
        is_undamaged = not (attempts and attempts[0].damaged)
        is_large = len(pods) >= rosters.FEWEST_PODS
        old = Roster()
        if is_large:
            old = attempts[0].roster or await rosters.load_roster(
                self._store, self._namespace, name
            )
        rows, answers = rows_of(attempts, self.index.runs.get(name)), list[Answer]()
        for number, attempt in enumerate(attempts):
            if rows[number].labels is None:
                rows[number] = replace(rows[number], labels=await read_labels(attempt))
            if attempt.is_settled and is_undamaged:
                rows[number] = await self._with_diagnosis(attempt, rows[number], old, answers)
        if is_large:
            await self._store_roster(name, pods if is_undamaged else [], answers, old)
        return IndexedRun(
            name=name,
            read=self._read.pop(name),
            attempts=rows,
            is_settled=bool(pods) and is_undamaged and all(pod.is_settled for pod in pods),
            has_open_pods=any(map(is_open, pods)),
            is_packed=self._is_packed(name, attempts),
        )

    def add(self, run: IndexedRun) -> None:
        self._entered.append(run)

    @property
    def has_news(self) -> bool:
        """Whether saving would change anything in the index other than its timestamps."""
        known = self.index.runs
        return bool(self.index.marks or known.keys() - self.names) or any(
            run.name not in known or replace(known[run.name], read=run.read) != run
            for run in self._entered
        )

    async def save(self, *, keep_timestamp: bool = False) -> None:
        """Store the added entries, drop deleted runs, and delete the marks that are dealt with."""
        entered, self._entered = self._entered, []
        names = set(self.names)
        if names:
            await save_index(
                self._store,
                self._namespace,
                entered,
                lambda run: run.name not in names and run == self.index.runs.get(run.name),
                self.index.written if keep_timestamp else None,
            )
        else:  # so that the namespace's folder disappears with its last run
            await self._store.delete_many(self.index.keys)
        await rosters.delete_other_rosters(self._store, self._namespace, names)
        done = {run.name for run in entered}
        spent = {mark for mark in self.index.marks if mark.run in done or mark.run not in names}
        await self._store.delete_many(mark.key for mark in spent)
        self.index.marks = [mark for mark in self.index.marks if mark not in spent]

    async def _with_diagnosis(
        self, attempt: RunRecord, row: AttemptRow, old: Roster, answers: list[Answer]
    ) -> AttemptRow:
        """Return the row with its diagnosis, and add a large attempt's full answer to `answers`."""
        short = row.diagnosis
        whole = next((each for each in old.answers if each.digest == row.digest), None)
        is_large = len(attempt.pods) >= rosters.FEWEST_PODS
        if (needs_diagnosis(row) and self._is_missing_or_outdated(short)) or (
            is_large and self._is_missing_or_outdated(whole)
        ):
            async with self._diagnosis_slots:
                if self.diagnosed < self._most_diagnoses:
                    self.diagnosed += 1
                    short, whole = await asyncio.to_thread(self._diagnoses.of, attempt)
        if is_large and whole:
            answers.append(whole)
        return replace(row, diagnosis=short if needs_diagnosis(row) else None)

    def _is_missing_or_outdated(self, stored: ShortDiagnosis | Answer | None) -> bool:
        return not stored or (self._is_thorough and stored.engine != self._diagnoses.engine)

    async def _store_roster(
        self, name: str, pods: list[PodRecord], answers: list[Answer], old: Roster
    ) -> None:
        settled = [
            RosterPod(folder=pod.info.folder.rpartition("/")[2], info=pod.info, writers=pod.writers)
            for pod in pods
            if pod.is_settled and pod.has_ended  # the recorder of a lost one may come back
        ]
        if (roster := Roster(pods=settled, answers=answers)) != old:
            data = compress(roster)
            key = rosters.roster_key(self._namespace, name)
            await self._store.put(key, data if is_readable(data) else compress(Roster()))


async def forget_deleted_runs(store: Store, namespace: str) -> None:
    """Remove deleted runs from the namespace's index, if it has one."""
    if (index := await load_index(store, namespace)).keys:
        indexer = Indexer(store, namespace, Diagnoses(store))
        await indexer.begin(index)
        await indexer.save(keep_timestamp=True)


def is_open(pod: PodRecord) -> bool:
    """Tell whether the pod's record is still open: no recorder saw the pod end or disappear.

    A pod with no state does not count. Its sidecar could not read the pod, and the job may well
    have succeeded.
    """
    return bool(pod.state and pod.state.status not in ENDED and not pod.state.gone)
