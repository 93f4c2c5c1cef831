"""Snapshots of running pods: one pass of a pod recorder over each, with a tail."""

import asyncio
import logging

from msgspec.structs import replace

from jobtape.recorders.loop import on_stop_signal
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import first_of
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.fields import Json
from jobtape_archive.model.identity import RUN_LABEL, identify
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.paths import pods_path
from jobtape_reader.query.pods import pod_record

log = logging.getLogger("jobtape.record.dump")

_PODS_AT_ONCE = 8
_LOG_SECONDS = 120
_SUBMISSION = "dump"  # all the dumps of one name are one attempt, whichever pods they find


class Dump:
    def __init__(
        self, kube: Kube, recording: Recording, run: str, namespace: str, selector: str | None
    ) -> None:
        self._kube, self._recording = kube, recording
        self._run, self._namespace, self._selector = run, namespace, selector
        self._path = pods_path(namespace)
        self._turns = asyncio.Semaphore(_PODS_AT_ONCE)

    async def repeat(self, seconds: float) -> None:
        """Until SIGTERM. A dump that fails is tried again at the next, unless the call is wrong."""
        stopped = asyncio.Event()
        on_stop_signal(stopped.set)
        while not stopped.is_set():
            due = asyncio.create_task(asyncio.sleep(seconds))
            try:
                await self.once()
            except UsageError:
                raise
            except JobtapeError as error:
                log.warning("%s", error)
            await first_of(asyncio.wait([due]), stopped.wait())

    async def once(self) -> None:
        try:
            pods = await self._kube.list(self._path, labelSelector=self._selector)
        except KubeError as error:
            raise UsageError(f"{error} Check -l.") if error.status == 400 else error from None
        if not pods:
            matching = f" that matches {self._selector!r}" if self._selector else ""
            raise JobtapeError(f"There is no pod in {self._namespace}{matching}. Check -n and -l.")
        results = await asyncio.gather(*map(self._pod, pods), return_exceptions=True)
        if failures := [result for result in results if result]:
            raise failures[0]
        count = f"{len(pods)} pod{'s' * (len(pods) > 1)}"
        log.info("Dumped %s as run %s/%s.", count, self._namespace, self._run)

    async def _pod(self, pod: Json) -> None:
        labels = {**(pod["metadata"].get("labels") or {}), RUN_LABEL: self._run}
        info = identify({**pod, "metadata": {**pod["metadata"], "labels": labels}})
        info = replace(info, submission=_SUBMISSION)
        async with self._turns:
            writers = await load_writers(self._recording.store, info.folder)
            earlier = pod_record(info, writers.found, clock.now())
            recorder = PodRecorder(self._recording, info, earlier.state)
            try:
                recorder.update(pod)
                await recorder.finish_logs(_LOG_SECONDS)
                await recorder.flush(closed=True)
            finally:
                await recorder.close()
        if recorder.store_error:
            raise JobtapeError(f"The dump of {info.name} is not stored. {recorder.store_error}")
        if recorder.lacks_logs:
            raise JobtapeError(f"The dump of {info.name} lacks logs. {' '.join(recorder.problems)}")
