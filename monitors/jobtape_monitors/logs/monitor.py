"""Records the logs of every container of one pod."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import ChangeSignal, start, stop
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format import layout
from jobtape_archive.format.logs.links import END, Link, LogSummary, proved_stretches
from jobtape_archive.format.logs.segments import Chain
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json
from jobtape_archive.model.pods import OWN_CONTAINERS, SIDECAR
from jobtape_archive.model.restarts import may_restart
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import NotFoundError
from jobtape_monitors.kube.paths import pod_path
from jobtape_monitors.logs import moments
from jobtape_monitors.logs.api.follow import FollowSlots, FollowSource
from jobtape_monitors.logs.api.instance import InstanceApi
from jobtape_monitors.logs.api.poll import PollSource
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import StartProof
from jobtape_monitors.logs.instances import Instance, instances
from jobtape_monitors.logs.node.source import FileSource
from jobtape_monitors.logs.reader import Event, InstanceReader, LogSource
from jobtape_monitors.logs.spool import Spool, SpoolBudget
from jobtape_monitors.monitor import Destination, Monitor, Summary

_MAX_FOLLOWS = 48
_RESUME_SECONDS = 3
_CONFIRM_SECONDS = 2
_STATUS_SECONDS = 2


@dataclass(frozen=True, kw_only=True)
class LogOptions:
    """Where logs are read from, and how. `in_pod` is for a recorder within the pod."""

    source: str = "api"
    log_dir: str | Path = "/var/log/pods"
    poll_interval: float = 2.0
    max_retries: int = 3
    tail: int | None = None
    in_pod: bool = False


class SharedLogLimits:
    """The limits that all the pods of one process share."""

    def __init__(self) -> None:
        self.slots = FollowSlots(_MAX_FOLLOWS)
        self.spool = SpoolBudget()


class LogMonitor(Monitor):
    """Reads each instance of each container of one pod, in a task of its own."""

    def __init__(
        self, kube: Kube, options: LogOptions, shared: SharedLogLimits, destination: Destination
    ) -> None:
        self._kube, self._options, self._shared = kube, options, shared
        self._store, self._info, self._writer = destination
        self._spool = Spool(self._store, shared.spool)
        self._pod: Json = {}
        self._created = clock.timestamp()
        self._readers: dict[tuple[str, int], InstanceReader] = {}
        self._chains: dict[tuple[str, int], Chain] = {}
        self._running: dict[InstanceReader, asyncio.Task[None]] = {}
        self._earlier: asyncio.Task[list[LogSummary]] | None = None
        self._changes = ChangeSignal()  # announces each reader that leaves `_running`
        # "stop" or "gone", which a reader that starts later must also get.
        self._ending: Event | None = None

    @property
    def unstored_bytes(self) -> int:
        return self._spool.unstored + sum(reader.assembler.unsealed for reader in self._running)

    @property
    def problems(self) -> list[str]:
        return [reader.problem for reader in self._readers.values() if reader.problem]

    @property
    def has_unread(self) -> bool:
        return bool(self.problems)

    def follow_ended(self, container: str) -> float | None:
        """Return when a container's log stream ended, or infinity while it is open.

        Once the sidecar has lost its permissions, this is the only sign of the container's exit.
        """
        sources = (x.source for x in reversed(self._running) if x.instance.container == container)
        newest = next(sources, None)
        return newest.follow_ended if isinstance(newest, FollowSource) else None

    def summarize(self, summary: Summary) -> None:
        summary.logs += (chain.summary for chain in self._chains.values())

    def update(self, pod: Json) -> None:
        """Take a version of the pod, and start reading each instance that is new in it."""
        self._pod = pod
        for instance in instances(pod):
            if reader := self._readers.get((instance.container, instance.number)):
                reader.update(instance)
            elif not (self._options.in_pod and instance.container in OWN_CONTAINERS):
                self._start(instance)

    def gone(self) -> None:
        """Stop reading a deleted pod. The next flush declares what could not be read."""
        self._end_readers("gone")

    async def flush(self, *, final: bool = False, timeout: float | None = None) -> None:
        """Store what was read. Raises StoreError, and then keeps it for the next try."""
        if self._ending == "gone":
            await self._changes.until(lambda: not self._running, _CONFIRM_SECONDS)
        await asyncio.gather(*(_seal_confirmed(reader) for reader in list(self._running)))
        await self._spool.drain()

    async def drain(self, *, exited: bool = False) -> None:
        """Read what there is, and stop. `exited`: the job has exited, whatever its status says."""
        try:
            if exited:
                await self._mark_job_exited()
            self._end_readers(self._ending or "stop")
            await self._changes.until(lambda: not self._running)
        finally:
            await stop(*self._running.values())

    def resume(self) -> None:
        """Let the logs that have no end yet be read again, into the same chains."""
        self._ending = None
        for key, reader in list(self._readers.items()):
            if reader.problem or not any(link.end == END for link in reader.chain.summary.links):
                del self._readers[key]

    async def close(self) -> None:
        await stop(*self._running.values())
        if self._earlier:
            await stop(self._earlier)
        await self._spool.close()

    def _start(self, instance: Instance) -> None:
        container, number = instance.container, instance.number
        self._earlier = self._earlier or start(self._load_earlier())
        folder = layout.chain_folder(self._info.folder, container, number, self._writer)
        chain = Chain(folder, LogSummary(container=container, instance=number))
        reader = self._readers[container, number] = InstanceReader(
            self._info.name,
            instance,
            LogAssembler(
                StartProof(instance.started, self._recording_since()), tail=self._options.tail
            ),
            self._chains.setdefault((container, number), chain),
            self._spool,
            partial(self._proved_earlier, container, number),
            self._options.max_retries,
        )
        reader.source = self._source(reader)
        reader.assembler.on_new_bytes = partial(moments.tell, self.observer, container)
        if self._ending:
            reader.on(self._ending)
        self._running[reader] = task = start(reader.run())
        task.add_done_callback(lambda _: self._running.pop(reader))
        task.add_done_callback(lambda _: self._changes.announce())

    def _recording_since(self) -> float:
        """Return when this recorder began. For a sidecar, that is when its container started."""
        own = container_statuses(self._pod).get(SIDECAR) if self._options.in_pod else None
        started = own.current.started if own and own.current and own.is_running else None
        return started.timestamp() if started else self._created

    def _source(self, reader: InstanceReader) -> LogSource:
        info, options, (container, number, *_) = self._info, self._options, reader.instance
        if options.source == "files":
            # The node knows a static pod by another UID than the API does.
            annotations = self._pod["metadata"].get("annotations") or {}
            uid = Path(annotations.get("kubernetes.io/config.mirror", info.uid)).name
            folder = Path(options.log_dir, f"{info.namespace}_{info.name}_{uid}", container)
            return FileSource(folder / f"{number}.log", reader.assembler, reader.on_data)
        restarts = may_restart(self._pod, container)
        api = InstanceApi(self._kube, info, lambda: reader.instance, self._refresh, restarts)
        common = api, reader.assembler, reader.on_data, options.poll_interval
        if options.source == "poll":
            return PollSource(*common)
        return FollowSource(*common, self._shared.slots, outlives_rights=options.in_pod)

    async def _refresh(self) -> None:
        """Fetch the pod again. Raises NotFoundError if another pod has taken its name.

        A pod that is simply gone is no error, as no log can have come from the wrong pod.
        """
        try:
            pod = await self._kube.get(pod_path(self._info.namespace, self._info.name))
        except NotFoundError:
            return
        if pod["metadata"]["uid"] != self._info.uid:
            raise NotFoundError(f"pod {self._info.name} was replaced by another of that name")
        self.update(pod)

    async def _mark_job_exited(self) -> None:
        """Mark the containers as exited, except jobtape's and the sidecars that stop after ours."""
        spec = self._pod.get("spec") or {}
        jobs = {entry["name"] for entry in spec.get("containers") or []} - OWN_CONTAINERS
        inits = [entry["name"] for entry in spec.get("initContainers") or []]
        outlasting = inits[: inits.index(SIDECAR)] if SIDECAR in inits else []
        with suppress(TimeoutError, JobtapeError):
            # A short job can exit before its status shows that it started.
            async with asyncio.timeout(_STATUS_SECONDS):
                while not jobs <= {container for container, _ in self._readers}:
                    await self._refresh()
                    await asyncio.sleep(0.1)
        for reader in self._running:
            if reader.instance.container not in {*OWN_CONTAINERS, *outlasting}:
                reader.update(reader.instance._replace(finished=clock.timestamp()))

    async def _load_earlier(self) -> list[LogSummary]:
        try:
            async with asyncio.timeout(_RESUME_SECONDS):
                writers = await load_writers(self._store, self._info.folder)
        except (TimeoutError, JobtapeError):
            return []  # some lines are then stored twice, but readers show them once
        return [summary for writer in writers.found for summary in writer.logs]

    async def _proved_earlier(self, container: str, number: int) -> list[Link]:
        assert self._earlier is not None
        earlier = await asyncio.shield(self._earlier)
        return proved_stretches(
            link
            for summary in [*earlier, self._chains[container, number].summary]
            if (summary.container, summary.instance) == (container, number)
            for link in summary.links
        )

    def _end_readers(self, event: Event) -> None:
        self._ending = event
        for reader in self._running:
            reader.on(event)


async def _seal_confirmed(reader: InstanceReader) -> None:
    with suppress(TimeoutError, JobtapeError):  # the reader hits the same error, and reports it
        async with asyncio.timeout(_CONFIRM_SECONDS):
            await reader.source.confirm()
    reader.seal(partial=True)
