"""Implements `jobtape dump`, which stores snapshots of pods with the last lines of their logs."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtape.recorders.loop import OnStop, on_stop_signal
from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import first_of, in_parallel
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.fields import Json
from jobtape_archive.model.identity import RUN_LABEL, identify
from jobtape_archive.model.restarts import is_final
from jobtape_archive.store.client import open_store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube, connect
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.paths import pods_path
from jobtape_reader.query.pods import pod_record

log = logging.getLogger("jobtape.record.dump")

_PODS_AT_ONCE = 8
_DRAIN_SECONDS = 120
_SINGLE_DUMP_INTERVAL = 60  # the heartbeat interval, in seconds, of a dump without --every
_SUBMISSION = "dump"  # all the dumps of one name are one attempt, whichever pods they find


class DumpOptions(NamedTuple):
    """The flags of `jobtape dump`."""

    store: str
    run: str
    tail: int
    namespace: str | None = None
    selector: str | None = None
    every: float | None = None  # seconds
    kubeconfig: Path | None = None
    context: str | None = None


async def dump(options: DumpOptions, on_stop: OnStop = on_stop_signal) -> None:
    """Store a snapshot of the selected pods, once or until SIGTERM."""
    store = open_store(options.store)
    config = SidecarConfig(image="jobtape", log_source="poll", stall_after="off")
    async with AsyncExitStack() as stack:
        stack.push_async_callback(store.close)
        kube = await stack.enter_async_context(connect(options.kubeconfig, options.context))
        recording = Recording(
            kind="dump",
            store=store,
            interval=options.every or _SINGLE_DUMP_INTERVAL,
            monitors=monitors_for(config, kube, tail=options.tail),
        )
        dumper = _Dumper(kube, recording, options)
        stack.push_async_callback(dumper.close)
        if not options.every:
            await dumper.take_snapshot()
            return
        stopped = asyncio.Event()
        on_stop(stopped.set)
        while not stopped.is_set():
            due = clock.monotonic() + options.every
            try:
                await dumper.take_snapshot()
            except UsageError:
                raise
            except JobtapeError as error:  # the next one may work
                log.warning("%s", error)
            await first_of(asyncio.sleep(due - clock.monotonic()), stopped.wait())


class _Dumper:
    """Keeps one recorder for each pod, so that a pass reads and stores only what is new."""

    def __init__(self, kube: Kube, recording: Recording, options: DumpOptions) -> None:
        self._kube, self._recording, self._options = kube, recording, options
        self._recorders: dict[str, PodRecorder] = {}  # by UID

    async def take_snapshot(self) -> None:
        namespace, selector = (
            self._options.namespace or self._kube.namespace,
            self._options.selector,
        )
        try:
            pods = await self._kube.list(pods_path(namespace), labelSelector=selector)
        except KubeError as error:
            raise (
                UsageError(f"{error} Check the selector given with -l.")
                if error.status == 400
                else error
            ) from None
        await self._close_recorders(
            self._recorders.keys() - {pod["metadata"]["uid"] for pod in pods}
        )
        if not pods:
            matching = f" that matches {selector!r}" if selector else ""
            raise JobtapeError(f"There is no pod in {namespace}{matching}. Check -n and -l.")
        failures: list[Exception] = []

        async def dump_one(pod: Json) -> None:
            try:
                await self._dump_pod(pod)
            except Exception as error:  # the other pods are still stored
                failures.append(error)

        await in_parallel(dump_one, pods, _PODS_AT_ONCE)
        if failures:
            raise failures[0]
        count = f"{len(pods)} pod{'s' * (len(pods) > 1)}"
        log.info("Dumped %s as run %s/%s.", count, namespace, self._options.run)

    async def close(self) -> None:
        await self._close_recorders(set(self._recorders))

    async def _close_recorders(self, uids: set[str]) -> None:
        async def close(recorder: PodRecorder) -> None:
            await recorder.close()
            # Readers then treat the writer as closed once its heartbeats are overdue.
            with suppress(StoreError):
                await recorder.file.close_as_it_was()

        await in_parallel(close, map(self._recorders.pop, uids), _PODS_AT_ONCE)

    async def _dump_pod(self, pod: Json) -> None:
        uid = pod["metadata"]["uid"]
        recorder = self._recorders[uid] = self._recorders.get(uid) or await self._new_recorder(pod)
        if recorder.closed:
            return
        recorder.resume()
        recorder.update(pod)
        await recorder.drain(_DRAIN_SECONDS)
        is_last = not self._options.every or (is_final(pod) and not recorder.has_unread)
        await recorder.flush(final=True, closed=is_last)
        name = recorder.info.name
        if recorder.store_error:
            raise JobtapeError(f"The dump of {name} is not stored. {recorder.store_error}")
        if recorder.has_unread:
            raise JobtapeError(f"The dump of {name} lacks logs. {' '.join(recorder.problems)}")

    async def _new_recorder(self, pod: Json) -> PodRecorder:
        labels = {**(pod["metadata"].get("labels") or {}), RUN_LABEL: self._options.run}
        info = identify({**pod, "metadata": {**pod["metadata"], "labels": labels}}, clock.now())
        info = replace(info, submission=_SUBMISSION)
        writers = await load_writers(self._recording.store, info.folder)
        earlier = pod_record(info, writers.found, clock.now())
        return PodRecorder(self._recording, info, earlier.state)
