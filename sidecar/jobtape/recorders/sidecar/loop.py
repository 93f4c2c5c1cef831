"""The sidecar: it records one pod until the job ends, from inside the pod or from outside."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from jobtape.recorders.last_pass import Outcome, store_the_rest, sum_up
from jobtape.recorders.own_pod import own_pod
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.recorders.sidecar import endings, guard
from jobtape.recorders.sidecar.lifetime import Lifetime
from jobtape.recorders.sidecar.pod_watcher import PodWatcher
from jobtape.settings import SidecarConfig, flush_interval
from jobtape_archive.common.tasks import background_tasks, first_of
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.identity import identify
from jobtape_archive.store.client import open_store
from jobtape_monitors.kube.client import Kube, connect
from jobtape_monitors.logs.monitor import LogOptions
from jobtape_monitors.objects.related import RelatedObjectCache

log = logging.getLogger("jobtape.record.sidecar")

_HURRIED_SECONDS = 1
_FIRST_SIGHT_SECONDS = 5
_STRIPPED = (
    "The sidecar has lost its `restartPolicy: Always`, to an old admission webhook or operator, "
    "so the job cannot start while it runs. It exits, and the job is not recorded. "
    "Inject with --sidecar classic."
)


async def record_pod(
    config: SidecarConfig,
    name: str,
    namespace: str | None,
    kubeconfig: Path | None,
    context: str | None,
) -> Outcome:
    async with AsyncExitStack() as stack:
        try:
            kube = await stack.enter_async_context(connect(kubeconfig, context, config.max_retries))
        except JobtapeError as error:
            if not guard.injected_as():
                raise
            seen = PodWatcher(namespace or "default", name, config)
            seen.fail(error, for_good=True)
            return await Sidecar(config, None, seen).run()
        seen = PodWatcher(namespace or kube.namespace, name, config)
        async with background_tasks(seen.follow(kube)):
            return await Sidecar(config, kube, seen).run()


class Sidecar:
    def __init__(self, config: SidecarConfig, kube: Kube | None, seen: PodWatcher) -> None:
        self._config, self._kube, self._seen = config, kube, seen
        self._life = Lifetime(kube, seen, config.container)
        self._interval = flush_interval(config)

    async def run(self) -> Outcome:
        life, seen = self._life, self._seen
        await self._first_sight()
        if life.form and seen.pod and endings.holds_up_the_job(seen.pod):
            return Outcome(False, [_STRIPPED])
        recording = self._recording()
        recorder = self._new_recorder(recording)
        seen.tell(lambda: self._pass_on_news(recorder))
        guard.leave_message("The sidecar was killed before it had stored everything.")

        def failed() -> bool | None:
            state = recorder.state
            return state.status != "succeeded" if state and life.job_is_over else None

        try:
            async with background_tasks(
                self._flush_steadily(recorder), self._sync_steadily(recorder)
            ):
                exited = await life.until_the_end()
                rest = store_the_rest(recorder, exited, failed, life.seconds_left)
                await first_of(rest, life.until_time_is_up())
            return await sum_up(recorder, seen.blind, life.seconds_left * 0.7)
        finally:
            await recorder.close()
            with suppress(TimeoutError):  # it aborts unfinished uploads
                await asyncio.wait_for(recording.store.close(), min(life.seconds_left * 0.7, 5))

    async def _first_sight(self) -> None:
        seen, life = self._seen, self._life
        if not life.form:
            await seen.changes.until(lambda: seen.pod or seen.error)
        else:  # labels are enough to name the run, but the whole pod says more
            patience = _FIRST_SIGHT_SECONDS if own_pod()["metadata"]["labels"] else None
            await seen.changes.until(lambda: seen.pod or seen.blind or life.stopped, patience)
            await seen.changes.until(lambda: seen.pod or seen.error, 1)
        if seen.error and not seen.pod and not (life.form and own_pod()["metadata"]["uid"]):
            raise seen.error

    def _recording(self) -> Recording:
        config, kube = self._config, self._kube
        logs = LogOptions(
            source=config.log_source,
            log_dir=config.log_dir,
            poll_interval=config.sleep_interval,
            max_retries=config.max_retries,
            skip_own=bool(self._life.form),
        )
        return Recording(
            kind="sidecar",
            store=open_store(config.store),
            interval=self._interval,
            kube=kube,
            logs=logs if config.monitor_logs else None,
            related=RelatedObjectCache(kube) if kube and config.monitor_spec else None,
            dies_with_pod=bool(self._life.form),
        )

    def _new_recorder(self, recording: Recording) -> PodRecorder:
        recorder = PodRecorder(recording, info := identify(self._seen.pod or own_pod()))
        if self._config.outputs:
            with recorder.shielded("preparing the outputs"):
                from jobtape.recorders.monitors import outputs_monitor

                recorder.outputs = outputs_monitor(self._config, recording.store, info)
        log.info("Recording pod %s as run %s/%s.", info.name, info.namespace, info.run)
        return recorder

    def _pass_on_news(self, recorder: PodRecorder) -> None:
        seen = self._seen
        recorder.report("the pod", f"The pod cannot be seen. {seen.error}" if seen.error else None)
        if seen.pod and not seen.error:
            recorder.update(seen.pod)
            main, names = self._config.container, endings.job_containers(seen.pod)
            if main and main not in names:
                recorder.report(
                    "--container-id",
                    f"The pod has no container {main!r}; it has {', '.join(names)}. The sidecar "
                    "waits for all of them. Give --container-id one of these names.",
                )
        if seen.gone:
            recorder.gone()

    async def _pause(self) -> None:
        if await self._seen.changes.until(lambda: self._life.is_hurried, self._interval):
            await asyncio.sleep(min(_HURRIED_SECONDS, self._interval))

    async def _flush_steadily(self, recorder: PodRecorder) -> None:
        while True:
            with recorder.shielded("flushing"):
                await recorder.flush()
            await self._pause()

    async def _sync_steadily(self, recorder: PodRecorder) -> None:
        """This runs on through the last pass, which takes over an upload that is under way."""
        while recorder.outputs and self._config.sync_interval > 0:
            await self._pause()
            with recorder.shielded("storing the outputs"):
                await recorder.outputs.sync()
