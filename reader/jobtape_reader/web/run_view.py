"""The data for the sections of a run's page, cut to size. Each section is read on first use."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, Generic, NamedTuple, TypeVar

from markupsafe import Markup

from jobtape_archive.common.names import natural_key
from jobtape_archive.common.tasks import in_threads
from jobtape_archive.errors import UsageError
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.diagnosis.instruments.stack_groups import StackGroup, group_stacks
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query import summary
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.events import TimelineEvent, events
from jobtape_reader.query.files import listing
from jobtape_reader.query.files.listing import Checkpoint, OutputFile
from jobtape_reader.query.files.stored import outputs_summary
from jobtape_reader.query.rows import attempt_of
from jobtape_reader.query.samples import read_samples
from jobtape_reader.query.spec import Objects, as_yaml, read_objects, spec
from jobtape_reader.query.stacks import stacks_of_stall
from jobtape_reader.web.charts import Chart, charts
from jobtape_reader.web.colours import replica_hues
from jobtape_reader.web.commands import Commands
from jobtape_reader.web.containers import ReplicaType, replica_types
from jobtape_reader.web.links import RunLinks
from jobtape_reader.web.rendering import shortened
from jobtape_reader.web.timeline import Timeline

MOST_PODS = 32
MOST_EVENTS = 300
MOST_FILES = 300
MOST_CHECKPOINTS = 50
MOST_SPECS = 12
MOST_STACKS = 20
LONGEST_SPEC = 30_000
_MOST_BATCHES = 200  # of samples, which is 13 hours of one pod; past that, the overviews are read

T = TypeVar("T")


class Some(NamedTuple, Generic[T]):
    """The part of a list that fits on a page, and the length of the whole list."""

    shown: list[T]
    total: int


class RunView:
    """One attempt's page. `replica` filters its pods, and `path` its files and checkpoints."""

    SECTIONS = ("timeline", "details", "files")  # each has a template

    def __init__(
        self, run: RunRecord, why: Why, links: RunLinks, replica: str = "", path: str = ""
    ) -> None:
        self.run, self.why, self.links = run, why, links
        self.replica, self.path = replica, path
        self.commands = Commands(run.store, run)
        self._damaged = list(run.damaged)

    @property
    def damaged(self) -> list[DamagedObjectError]:
        """The objects that could not be read for the sections that were used so far."""
        return list({str(error): error for error in self._damaged}.values())

    def note_damage(self, errors: Iterable[DamagedObjectError]) -> None:
        self._damaged += errors

    @cached_property
    def facts(self) -> dict[str, Any]:
        return attempt_of(self.run).facts() | {"duration": summary.duration(self.run.pods)}

    @cached_property
    def hues(self) -> dict[str, int]:
        return replica_hues(self.run)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {pod.info.name: self.run.replica_names[pod.info.uid] for pod in self.run.pods}

    @property
    def replica_names(self) -> list[str]:
        return names_of_replicas(self.run, self.pods)

    def replica_of(self, pod_name: str) -> str:
        return self._names.get(pod_name, pod_name)

    @property
    def headline(self) -> str:
        """The summary of `why`, with pod names replaced by the replica names that the page uses."""

        def renamed(found: re.Match[str]) -> str:
            name, word = self.replica_of(found[2]), "Replica" if found[1] == "P" else "replica"
            return found[0] if name == found[2] else f"{word} {name}"

        return re.sub(r"\b([Pp])od ([\w.-]*\w)", renamed, self.why.summary)

    @cached_property
    def pods(self) -> list[PodRecord]:
        """The pods to show. The blamed pod, the key line's pod and failed pods are preferred."""
        ordered = pods_of_replica(self.run, self.replica)
        source = self.why.key_line_source
        ranked = sorted(
            ordered,
            key=lambda pod: (
                pod.info.name != self.why.pod,
                not source or pod.info.uid != source.uid,
                pod.status != "failed",
            ),
        )
        chosen = {pod.info.folder for pod in ranked[:MOST_PODS]}
        return [pod for pod in ordered if pod.info.folder in chosen]

    @cached_property
    def timeline(self) -> Timeline:
        saving = [pod for pod in self.pods if _may_have_outputs(pod)]
        return Timeline(self.pods, self._events, listing.checkpoints(self._only(saving)))

    @cached_property
    def charts(self) -> list[Chart]:
        writers = (writer for pod in self.pods for writer in pod.writers)
        in_full = sum(x.samples.batch_count for x in writers if x.samples) <= _MOST_BATCHES
        found = in_threads(lambda x: read_samples(self.run.store, x, in_full=in_full), self.pods)
        self.note_damage(error for samples in found for error in samples.damaged)
        return list(charts(self.run, list(zip(self.pods, found, strict=True)), self.timeline))

    @cached_property
    def replica_types(self) -> list[ReplicaType]:
        blamed_first = sorted(self.pods, key=lambda pod: pod.info.name != self.why.pod)
        return replica_types(self.run, blamed_first, self._objects)

    @cached_property
    def events(self) -> Some[TimelineEvent]:
        return Some(self._events[-MOST_EVENTS:], len(self._events))

    @cached_property
    def specs(self) -> Some[tuple[str, str, Markup]]:
        found = list(self._specs())
        shown = [(kind, name, _as_yaml(body)) for kind, name, body in found[:MOST_SPECS]]
        return Some(shown, len(found))

    @cached_property
    def stacks(self) -> Some[StackGroup]:
        found = stacks_of_stall(self.run, None)
        self.note_damage(found.damaged)
        groups = group_stacks(found.pods)
        return Some(groups[:MOST_STACKS], len(groups))

    @cached_property
    def checkpoints(self) -> Some[tuple[Checkpoint, bool]]:
        """The checkpoints, the newest first, each with whether `pull` chooses it for its name."""
        found = listing.checkpoints(self._only(list(filter(_may_have_outputs, self.run.pods))))
        pulled = {each.name: each for each in found if each.whole}
        wanted = [each for each in reversed(found) if self.path in each.name]
        shown = [(each, pulled.get(each.name) is each) for each in wanted[:MOST_CHECKPOINTS]]
        return Some(shown, len(wanted))

    @cached_property
    def files(self) -> Some[OutputFile]:
        """The files of the replicas that are shown. Files that are not whole come first."""
        pods = pods_with_outputs_of(self.run, {pod.info.replica for pod in self.pods})
        found = [file for file in listing.files(self._only(pods)) if self.path in file.path]
        found.sort(key=lambda x: (x.state == "whole", natural_key(x.replica), natural_key(x.path)))
        return Some(found[:MOST_FILES], len(found))

    @cached_property
    def _objects(self) -> Objects:
        objects = read_objects(self.run.store, self.pods)
        self.note_damage(objects.damaged)
        return objects

    @cached_property
    def _events(self) -> list[TimelineEvent]:
        return events(self._only(self.pods), self._objects)

    def _specs(self) -> Iterator[tuple[str, str, dict[str, Any]]]:
        found = spec(self._objects)
        pods = sorted(found["pods"].items(), key=lambda item: item[0] != self.why.pod)
        others = [*found["owners"].items(), *found["services"].items()]
        for name, body in [*pods[:1], *others, *pods[1:]]:
            without_events = {key: value for key, value in body.items() if key != "events"}
            yield body.get("kind", "Pod"), name.rpartition("/")[2], without_events

    def _only(self, pods: list[PodRecord]) -> RunRecord:
        """Return a copy of the run with only these pods. Its `damaged` list is this view's own.

        Other requests may share `self.run`, so reading must not add errors to it.
        """
        return replace(self.run, pods=pods, damaged=self._damaged)


def names_of_replicas(run: RunRecord, pods: list[PodRecord]) -> list[str]:
    return list(dict.fromkeys(run.replica_names[pod.info.uid] for pod in pods))


def pods_of_replica(run: RunRecord, name: str) -> list[PodRecord]:
    """Return the pods of one replica, or all pods if `name` is empty. Raises UsageError."""
    pods = run.pods_by_replica
    if not (chosen := [pod for pod in pods if name in ("", run.replica_names[pod.info.uid])]):
        raise UsageError(f"{run.full_name} has no replica {name[:100]}. Choose one from its page.")
    return chosen


def pods_with_outputs_of(run: RunRecord, replicas: set[str]) -> list[PodRecord]:
    """Return these replicas' pods, and any pod that uploads outputs which all replicas share."""
    return [
        pod
        for pod in run.pods
        if pod.info.replica in replicas or ((outputs := outputs_summary(pod)) and outputs.shared)
    ]


def _may_have_outputs(pod: PodRecord) -> bool:
    return bool(outputs_summary(pod)) or not pod.writers or not pod.writers[-1].closed


def _as_yaml(body: dict[str, Any]) -> Markup:
    return Markup.escape(shortened(as_yaml(body), LONGEST_SPEC))
