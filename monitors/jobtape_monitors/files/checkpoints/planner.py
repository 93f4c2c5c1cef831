"""Looks at the checkpoints on disk, and decides which of them are ready to be published."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime
from functools import partial
from typing import NamedTuple

from jobtape_archive.common import clock
from jobtape_archive.format.checkpoints.naming import MOST_LINES, line_of
from jobtape_archive.format.checkpoints.parts import Part, generation_of
from jobtape_archive.format.checkpoints.restored import Restored
from jobtape_archive.format.files.summary import Basis, NotStored, PartSummary, waiting
from jobtape_archive.model.pods import PodInfo
from jobtape_monitors.files.checkpoints.file_set import FileSet, version_of
from jobtape_monitors.files.checkpoints.inspection import inspect
from jobtape_monitors.files.checkpoints.ledger import Ledger
from jobtape_monitors.files.checkpoints.order import SaveOrder
from jobtape_monitors.files.checkpoints.readiness import Evidence, Rules, Totals, readiness_of
from jobtape_monitors.files.checkpoints.steady import SteadyClock
from jobtape_monitors.files.options import OutputOptions
from jobtape_monitors.files.scan import Scan
from jobtape_monitors.files.settling import ChangeTracker, Ending

_OVERDUE_SECONDS = 120
_CLOCK_SLACK = 0.1  # a file's time lags the clock by a tick
_JOB_HEAD_START_SECONDS = 10  # the job may have run before this process


class Save(NamedTuple):
    """A checkpoint on disk, and what its manifest would say of it now."""

    found: FileSet
    summary: PartSummary
    on_disk: list[FileSet]  # all of them, in the order of saving


class Plan(NamedTuple):
    """The work that one scan has found."""

    ready: list[Save]  # the newest first
    stored: list[Save]  # whose manifests may need renewing


class Planner:
    """Compares each checkpoint of a scan with the earlier scans and with the ledger."""

    def __init__(self, pod: PodInfo, options: OutputOptions, ledger: Ledger) -> None:
        self.is_writer = pod.replica in options.writers
        self.rules = Rules(
            layout=options.layout,
            settle=options.settle_seconds,
            one_of_many=not self.is_writer or (len(options.writers) > 1 and not options.each_marks),
            leads=pod.replica == options.writers[0],
        )
        self.not_stored: dict[str, NotStored] = {}  # by name
        # By line: retention would delete an older save at once.
        self.limits: dict[str, datetime] = {}
        self.has_seen_any = False
        # Long unchanged but still not ready, so the marker flag may be wrong.
        self.overdue: set[str] = set()
        self._pod, self._options, self._ledger = pod, options, ledger
        self._changes, self._times = ChangeTracker(), SteadyClock()
        self._order = SaveOrder(self._times, options.process_started)
        self._created = min(pod.created.timestamp(), clock.timestamp())  # this node may be behind
        self._earlier_shift = 0.0  # how far the clock was stepped before this sidecar restarted

    def learn(self, part: Part) -> None:
        """Take note of a part that this replica has stored, in this pod or an earlier one."""
        summary = part.summary
        written = max((entry.mtime_ns for entry in part.files), default=0)
        self._order.learn(summary.name, version_of(summary.id, written), summary.order, part.older)
        if part.pod == self._pod.folder and summary.saved:
            self._order.knows_this_disk = True
            self._earlier_shift = summary.seen_shift

    def learn_restored(self, restored: Restored) -> None:
        for each in restored.all:
            if each.saved:
                self._order.learn(each.name, "", each.saved, restored.older)
                self._order.knows_this_disk = True

    async def plan(
        self,
        scan: Scan,
        ending: Ending,
        in_thread: Callable[[Callable[[], Evidence]], Awaitable[Evidence]],
    ) -> Plan:
        ledger, ids = self._ledger, {found.id for found in scan.sets}
        self.has_seen_any |= bool(ids)
        ledger.keep_only(ids)
        self._changes.keep_only(ids)
        own = [ledger.own_files(found) for found in scan.sets if not found.unreadable]
        self._times.update(scan.sets)
        sets = self._order.arrange([each for each in own if each.files], ledger.stored_as)
        not_stored = {s.name: s.unreadable[0] for s in scan.sets if s.unreadable}
        plan, overdue = Plan([], []), set()
        for index in reversed(range(len(sets))):
            found, is_stored = sets[index], ledger.has_stored(sets[index])
            part = ledger.latest.get(found.id)
            if self._needs_nothing(found, part if is_stored else None, is_stored):
                continue
            evidence = self._evidence(sets, index)
            if not is_stored:
                evidence = await in_thread(
                    partial(inspect, evidence, self.rules.layout, scan.local)
                )
            verdict = readiness_of(evidence, self.rules, ending, ledger.has_marked)
            # Only a pointer or the job's end can improve a stored part's basis.
            if is_stored and part:
                is_better = verdict in ("marker", "exit") and part.summary.basis != "doubtful"
                verdict = verdict if is_better else part.summary.basis
            if not isinstance(verdict, NotStored):
                summary = self._summary(evidence, verdict, scan, ending)
                (plan.stored if is_stored else plan.ready).append(Save(found, summary, sets))
                verdict = waiting(found.name)
            elif evidence.quiet > _OVERDUE_SECONDS:
                overdue.add(found.name)
            if not is_stored:
                not_stored[found.name] = verdict
        self.not_stored, self.overdue = dict(reversed(not_stored.items())), overdue
        return plan

    def _needs_nothing(self, found: FileSet, part: Part | None, is_stored: bool) -> bool:
        limit = self.limits.get(line_of(found.name))
        if self._is_left_by_another_pod(found) or (limit and self._order.of(found) < limit):
            return True
        if not part:
            return is_stored  # then it was restored
        has_pointers = len(part.pointers) >= len(found.pointers)
        return has_pointers and len(part.summary.writers) == 1 and part.summary.basis == "marker"

    def _evidence(self, sets: list[FileSet], index: int) -> Evidence:
        found, times, steady = sets[index], self._times, self._times.steady
        stamp = hash((frozenset(found.listing()), frozenset(found.folders.values())))
        changed = max(steady(f.mtime_ns) for f in (*found.files.values(), *found.folders.values()))
        quiet = self._changes.quiet_seconds(
            found.id, stamp, found.size, changed + times.shift_ns, clock.timestamp()
        )
        next_began = min(steady(file.mtime_ns) for file in sets[-1].files.values())
        earlier = (sets[n] for n in reversed(range(max(index - MOST_LINES, 0), index)))
        before = next(
            (Totals.of(s) for s in earlier if line_of(s.name) == line_of(found.name)), None
        )
        return Evidence(
            found=found,
            quiet=quiet,
            earlier=self._ledger.files(found),
            expected=self._ledger.expected_totals(found) or before,
            followed=found is not sets[-1] and next_began > steady(times.last_write(found)),
            overtaken_by=_overtaken_by(sets, index),
            inherited=self._is_inherited(found),
            markers_had_content=self._ledger.had_content(self.rules.layout.markers),
            steady=steady,
            is_ahead=times.is_ahead(times.last_write(found)),
        )

    def _summary(self, evidence: Evidence, basis: Basis, scan: Scan, ending: Ending) -> PartSummary:
        found, times, pointer = evidence.found, self._times, evidence.found.declared_pointer
        written = times.last_write(found)
        if basis == "marker" and pointer and pointer.is_exact and not self.rules.layout.markers:
            written = pointer.status.mtime_ns  # other replicas' shards are finished by then
        saved = self._order.of(found)
        return PartSummary(
            name=found.name,
            group=found.group,
            generation=generation_of(saved, found.listing()),
            replica=self._pod.replica,
            writers=list(self._options.writers),
            basis=basis,
            modified=datetime.fromtimestamp(written / 1e9, UTC),
            modified_shift=self._earlier_shift + times.shift_at(written) / 1e9,
            seen=scan.started,
            seen_shift=self._earlier_shift + times.shift_ns / 1e9,
            saved=saved,
            began=self._pod.created,
            size=0,  # known after the upload
            count=len(found.files),
            after=self._ledger.stored_before_the_job(found),
            rewrites=self._ledger.rewrites(found),
            final=ending == "succeeded",
            followed=evidence.followed,
        )

    def _is_inherited(self, found: FileSet) -> bool:
        """Tell whether an earlier job wrote this checkpoint.

        Both times are checked, because a copy keeps an mtime, and fsGroup renews a ctime.
        """
        if found.version not in self._order.found_at_first:
            return False
        created, started = self._created, self._options.process_started
        touched = max(self._times.steady(file.ctime_ns) for file in found.files.values()) / 1e9
        # A pod is created while the one that it replaces may still be writing.
        began = max(created, started - _JOB_HEAD_START_SECONDS)
        return self._written(found) < began and touched + _CLOCK_SLACK < max(created, started)

    def _is_left_by_another_pod(self, found: FileSet) -> bool:
        """Tell whether an earlier pod left this checkpoint, in a job with several writers.

        It may be a restored copy that contains other replicas' shards, so it must not be published.
        """
        is_older = self._written(found) - self._earlier_shift < self._created
        restored = self._ledger.restored
        was_there = restored is not None and found.version in restored.older
        is_left = was_there or (is_older and self._is_inherited(found))
        return len(self._options.writers) > 1 and is_left

    def _written(self, found: FileSet) -> float:
        return self._times.steady(self._times.last_write(found)) / 1e9 + _CLOCK_SLACK


def _overtaken_by(sets: list[FileSet], index: int) -> Totals | None:
    """Return the totals of a later checkpoint, if the pointer beside this one names that."""
    if own := sets[index].declared_pointer:
        for later in reversed(sets[index + 1 :]):
            pointer = later.declared_pointer
            if pointer and pointer.is_exact and pointer.path == own.path:
                return Totals.of(later)
    return None
