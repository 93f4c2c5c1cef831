"""One attempt of a run, and all that can be asked of it."""

import heapq
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields
from datetime import datetime, timedelta
from functools import cached_property
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

from msgspec.structs import asdict

from jobtape.api.conversions import as_dict, as_list, as_result
from jobtape.results import Change, Event, Gap, LogLine, Pod, Sample, StackGroup, Usage, Verdict
from jobtape_archive.common.printable import one_line
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.instruments.stack_groups import group_stacks
from jobtape_reader.diagnosis.signatures.loading import load_signatures
from jobtape_reader.query import events, spec, summary
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.damage import warn_of_damage
from jobtape_reader.query.logs.formats import merge_logs, split_lines, warn
from jobtape_reader.query.logs.items import LogItem, LogProblem
from jobtape_reader.query.logs.merge import Stamped
from jobtape_reader.query.logs.query import make_query, require
from jobtape_reader.query.logs.reader import read_logs
from jobtape_reader.query.names import RunNotFoundError
from jobtape_reader.query.samples import read_samples
from jobtape_reader.query.spec import Objects, read_objects
from jobtape_reader.query.stacks import stacks_of_stall
from jobtape_reader.query.usage import usage_rows
from jobtape_reader.runs.diff import diff
from jobtape_reader.runs.listing import Listed
from jobtape_reader.transfer import pull

log = logging.getLogger("jobtape.read.api")


@dataclass(init=False, repr=False, eq=False)
class Run:
    """One attempt of a run. The fields are those of `jobtape ls -o json`, and do not update."""

    namespace: str
    name: str
    attempt: int
    attempts: int
    status: str
    created: datetime
    started: datetime | None
    finished: datetime | None
    duration_seconds: float | None
    replicas: int
    gpus: int
    completeness: str
    last_checkpoint: str | None
    stalled_since: datetime | None
    silent_seconds: float | None
    labels: dict[str, str] | None  # None if they have not been read
    cause: str | None  # these are None if it has not been diagnosed; see why()
    category: str | None
    key_line: str | None
    fingerprint: str | None

    def __init__(self, store: Store, listed: Listed) -> None:
        self._store, self._listed = store, listed
        facts = listed.attempt.facts()
        for field in fields(self):
            setattr(self, field.name, facts[field.name])

    @cached_property
    def pods(self) -> list[Pod]:
        """The attempt's pods. They may be read from the store on first use."""
        return [as_result(Pod, row) for row in summary.pod_rows(self._record)]

    def logs(
        self,
        *,
        pod: str | Sequence[str] = (),
        replica: str | Sequence[str] = (),
        container: str | Sequence[str] = (),
        since: str | datetime | timedelta | None = None,
        until: str | datetime | timedelta | None = None,
        tail: int | None = None,
        grep: str | None = None,
        before: int | None = None,
        after: int | None = None,
        context: int | None = None,
    ) -> Iterator[LogLine]:
        """Return the log lines, merged by time, as `jobtape logs` prints them.

        Lines are downloaded as you iterate. A gap or a damaged segment is logged as a warning when
        the iteration reaches it.
        """
        query = make_query(
            pods=as_list(pod),
            replicas=as_list(replica),
            containers=as_list(container),
            since=since,
            until=until,
            tail=tail,
            grep=grep,
            before=before,
            after=after,
            context=context,
        )
        batches = merge_logs(read_logs(self._record, query), _log_lines)
        return (line for batch in batches for line in batch)

    def gaps(self) -> list[Gap]:
        """Return each place where log lines are missing (a gap) or may be missing (a seam)."""
        return [
            Gap(
                pod=pod.info.name,
                container=container,
                instance=instance,
                kind=hole.kind,
                reason=hole.reason,
                since=datetime.fromisoformat(hole.since) if hole.since else None,
                until=datetime.fromisoformat(hole.until) if hole.until else None,
            )
            for pod in self._record.pods
            for (container, instance), verdict in pod.job_logs().items()
            for hole in verdict.holes
        ]

    def spec(self) -> dict[str, Any]:
        """Return the last known objects, as `jobtape spec` prints them."""
        return spec.spec(self._objects())

    def events(self) -> list[Event]:
        """Return the events and status changes, the oldest first."""
        found = events.events(self._record, self._objects())
        return [as_result(Event, asdict(event)) for event in found]

    def why(self, *, rules: str | os.PathLike[str] | None = None) -> Verdict:
        """Return the diagnosis that `jobtape why` prints.

        `rules` is a file of your own diagnosis rules. It defaults to JOBTAPE_RULES.
        """
        return as_result(Verdict, as_dict(why(self._record, load_signatures(rules))))

    def top(self) -> list[Usage]:
        """Return what each container used, against its limits, as `jobtape top` lists it."""
        return [as_result(Usage, as_dict(row)) for row in usage_rows(self._record)]

    def samples(self, *, pod: str | Sequence[str] = ()) -> list[Sample]:
        """Return the samples of resource use, ordered by pod and time, for `pandas.DataFrame`."""
        query, found = make_query(pods=as_list(pod)), []
        require("pod", query.pods, (record.info.name for record in self._record.pods))
        for record in filter(query.wants_pod, chain(*self._record.replicas)):
            samples = read_samples(self._record.store, record, in_full=True)
            warn_of_damage(samples.damaged)
            name, replica = record.info.name, record.info.replica
            for sample in heapq.merge(*samples.series.values(), key=lambda each: each.time):
                found.append(Sample(pod=name, replica=replica, **asdict(sample)))
        return found

    def stacks(self, *, stall: int | None = None) -> list[StackGroup]:
        """Return the stack traces of the last stall. `stall=1` chooses the first instead."""
        stacks = stacks_of_stall(self._record, stall)
        warn_of_damage(stacks.damaged)
        return [as_result(StackGroup, as_dict(group)) for group in group_stacks(stacks.pods)]

    def diff(self, other: "Run", *, rules: str | os.PathLike[str] | None = None) -> list[Change]:
        """Return what changed from this attempt to the other, as `jobtape diff` lists it."""
        found = diff(self._record, other._record, load_signatures(rules))
        warn_of_damage(found.damaged)
        for note in found.notes:
            log.warning("%s", one_line(note))
        return [as_result(Change, as_dict(change)) for change in found.changes]

    def pull(
        self, dest: str | os.PathLike[str], *, checkpoint: str | None = None, pod: str | None = None
    ) -> list[Path]:
        """Download the output files to `dest`, and return their paths.

        `checkpoint`, such as "latest", downloads only that checkpoint. `pod` downloads only that
        pod's files.
        """
        return pull.pull(self._record, Path(dest), checkpoint, pod=pod).paths

    def __repr__(self) -> str:
        return f"<Run {self._listed.attempt.full_name}: {self.status}>"

    @property
    def _record(self) -> RunRecord:
        if record := self._listed.record or wait(self._listed.load(self._store)):
            return record
        raise RunNotFoundError(
            f"{self._listed.attempt.full_name} has been deleted from the store since it was listed."
        )

    def _objects(self) -> Objects:
        objects = read_objects(self._record.store, self._record.pods)
        warn_of_damage(objects.damaged)
        return objects


def _log_lines(item: LogItem) -> Stamped[str, LogLine]:
    if isinstance(item, LogProblem):
        warn(item)
        return [], []
    origin, pod = item.origin, item.origin.pod
    stamps, texts = split_lines(item)
    return stamps, [
        LogLine(
            timestamp=datetime.fromisoformat(stamp),
            node=pod.state.node if pod.state else None,
            pod=pod.info.name,
            replica=pod.info.replica,
            container=origin.container,
            instance=origin.instance,
            value=text,
            raw=line[PREFIX:],
        )
        for stamp, text, line in zip(stamps, texts, BytesIO(item.data), strict=True)
    ]
