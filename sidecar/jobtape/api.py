"""The Python API for reading. It works in a notebook too: requests run on a loop of their own."""

import heapq
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields
from datetime import datetime, timedelta
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict

from jobtape.results import Event, Gap, LogLine, Pod, Sample, StackGroup, Usage, Verdict
from jobtape.settings import DEFAULT_STORE
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_archive.store.client import open_store
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.instruments.stack_groups import group_stacks
from jobtape_reader.diagnosis.signatures.loading import load_signatures
from jobtape_reader.query import events, spec, summary
from jobtape_reader.query.catalog import RunRecord, find_run, list_runs
from jobtape_reader.query.damage import warn_of_damage
from jobtape_reader.query.logs.formats import merge_logs, split_lines, warn
from jobtape_reader.query.logs.items import LogItem, LogProblem
from jobtape_reader.query.logs.merge import Stamped
from jobtape_reader.query.logs.query import make_query, require
from jobtape_reader.query.logs.reader import read_logs
from jobtape_reader.query.samples import read_samples
from jobtape_reader.query.spec import Objects, read_objects
from jobtape_reader.query.stacks import stacks_of_stall
from jobtape_reader.query.usage import usage_rows
from jobtape_reader.transfer import pull

Result = TypeVar("Result", Pod, Event, Verdict, Usage, StackGroup)


class Archive:
    """The runs in a folder or at an fsspec URL. Making one sends no request.

    With no `store`, it is JOBTAPE_STORE, or else ./.jobtape.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        if store is None:
            store = os.environ.get("JOBTAPE_STORE") or DEFAULT_STORE
        self._store = open_store(os.fspath(store))

    def run(self, name: str) -> "Run":
        """Return the run NAMESPACE/NAME, or NAME if that is unique. NAME@1 is its first attempt."""
        return Run(find_run(self._store, name))

    def runs(self, namespace: str | None = None) -> list["Run"]:
        """Return the newest attempt of each run, the oldest run first."""
        return sorted(map(Run, list_runs(self._store, namespace)), key=lambda run: run.created)

    def __repr__(self) -> str:
        return f"Archive({self._store.url!r})"


class Run:
    """One attempt of a run. Its attributes are as they were when the Archive returned it."""

    def __init__(self, record: RunRecord) -> None:
        self._record = record
        facts = summary.run_facts(record)
        self.namespace: str = record.namespace
        self.name: str = record.name
        self.attempt: int = record.attempt
        self.status: str = record.status
        self.created: datetime = facts["created"]
        self.started: datetime | None = facts["started"]
        self.finished: datetime | None = facts["finished"]
        self.completeness: str = facts["completeness"]
        self.last_checkpoint: str | None = facts["last_checkpoint"]
        self.stalled_since: datetime | None = facts["stalled_since"]
        self.pods: list[Pod] = [_public(Pod, row) for row in summary.pod_rows(record)]
        warn_of_damage(record.damaged)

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
        """Return the lines, merged by time and fetched as they are used, as by `jobtape logs`.

        A gap or a damaged segment is logged as a warning where it falls.
        """
        query = make_query(
            pods=_several(pod),
            replicas=_several(replica),
            containers=_several(container),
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
        """Return the gaps and seams that the recorders know of."""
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
        return [_public(Event, asdict(event)) for event in found]

    def why(self, *, rules: str | os.PathLike[str] | None = None) -> Verdict:
        """Return why the run ended as it did, as `jobtape why` says it.

        `rules` is a file of your own signatures. The default is JOBTAPE_RULES.
        """
        return _public(Verdict, _plain(why(self._record, load_signatures(rules))))

    def top(self) -> list[Usage]:
        """Return what each container used, against its limits, as `jobtape top` lists it."""
        return [_public(Usage, _plain(row)) for row in usage_rows(self._record)]

    def samples(self, *, pod: str | Sequence[str] = ()) -> list[Sample]:
        """Return the samples of resource use by pod and time. `pandas.DataFrame` takes the list."""
        query, found = make_query(pods=_several(pod)), []
        require("pod", query.pods, (record.info.name for record in self._record.pods))
        for record in filter(query.wants_pod, chain(*self._record.replicas)):
            samples = read_samples(self._record.store, record, in_full=True)
            warn_of_damage(samples.damaged)
            name, replica = record.info.name, record.info.replica
            for sample in heapq.merge(*samples.series.values(), key=lambda each: each.time):
                found.append(Sample(pod=name, replica=replica, **asdict(sample)))
        return found

    def stacks(self, *, stall: int | None = None) -> list[StackGroup]:
        """Return the stacks of the last stall, or of the one with this number, from 1."""
        stacks = stacks_of_stall(self._record, stall)
        warn_of_damage(stacks.damaged)
        return [_public(StackGroup, _plain(group)) for group in group_stacks(stacks.pods)]

    def pull(
        self, dest: str | os.PathLike[str], *, checkpoint: str | None = None, pod: str | None = None
    ) -> list[Path]:
        """Download the outputs of all pods or of one, and return the files' paths.

        `checkpoint`, such as "latest", takes only that checkpoint.
        """
        return pull.pull(self._record, Path(dest), checkpoint, pod=pod).paths

    def __repr__(self) -> str:
        return f"<Run {self._record.full_name}: {self.status}>"

    def _objects(self) -> Objects:
        objects = read_objects(self._record.store, self._record.pods)
        warn_of_damage(objects.damaged)
        return objects


def _public(kind: type[Result], values: Mapping[str, Any]) -> Result:
    return kind(**{field.name: values[field.name] for field in fields(kind)})


def _plain(result: msgspec.Struct) -> dict[str, Any]:
    """Return its fields, with those that are structs as dicts."""
    plain: dict[str, Any] = msgspec.to_builtins(result, builtin_types=[datetime])
    return plain


def _several(names: str | Sequence[str] | None) -> Sequence[str]:
    return [names] if isinstance(names, str) else names or ()


def _log_lines(item: LogItem) -> Stamped[LogLine]:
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
