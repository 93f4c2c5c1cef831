"""The sidecar: it records one pod until the job ends, from inside the pod or from outside."""

import asyncio
import logging
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from jobtape.recorders.identity import identify_in_cluster, own_pod
from jobtape.recorders.last_pass import Outcome, close_and_report, expect_the_end, run_last_pass
from jobtape.recorders.loop import OnStop, on_stop_signal
from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.recorders.sidecar import endings, guard
from jobtape.recorders.sidecar.lifetime import Lifetime
from jobtape.recorders.sidecar.pod_watcher import PodWatcher, WatchState
from jobtape.recorders.stalls.runs import StallWatches
from jobtape.settings import SidecarConfig, flush_interval, in_effect
from jobtape_archive.common.tasks import background_tasks, first_of
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.notes import OUTLASTED_GRACE
from jobtape_archive.store.client import open_store
from jobtape_monitors.kube.client import Kube, connect
from jobtape_monitors.monitor import MonitorFactory

log = logging.getLogger("jobtape.record.sidecar")

_HURRIED_SECONDS = 1
_FIRST_REPLY_SECONDS = 5
_RESTART_POLICY_REMOVED = (
    "An old admission webhook or operator removed the sidecar's `restartPolicy: Always`, "
    "so the job cannot start while the sidecar runs. The sidecar exits, and the job is not "
    "recorded. Inject with --sidecar classic."
)


async def record_pod(
    config: SidecarConfig,
    name: str,
    namespace: str | None,
    kubeconfig: Path | None = None,
    context: str | None = None,
    on_stop: OnStop = on_stop_signal,
) -> Outcome:
    """Record one pod to its end. An injected sidecar goes on even with no API server."""
    if config.files_only:
        return await _record_files(in_effect(config), name, namespace, on_stop)
    async with AsyncExitStack() as stack:
        try:
            kube = await stack.enter_async_context(connect(kubeconfig, context, config.max_retries))
        except JobtapeError as error:
            if not guard.injected_as():
                raise
            watcher = PodWatcher(namespace or "default", name, config)
            watcher.enter(WatchState.UNAVAILABLE, error)
            return await Sidecar(config, None, watcher, on_stop).run()
        watcher = PodWatcher(namespace or kube.namespace, name, config)
        async with background_tasks(watcher.follow(kube)):
            return await Sidecar(config, kube, watcher, on_stop).run()


async def _record_files(
    config: SidecarConfig, name: str, namespace: str | None, on_stop: OnStop
) -> Outcome:
    """Store the outputs until SIGTERM, and ask the API server nothing."""
    if not guard.injected_as():
        raise UsageError("--files-only works only inside the pod. Give it to `jobtape inject`.")
    watcher = PodWatcher(namespace or "default", name, config)
    watcher.enter(WatchState.UNAVAILABLE)
    return await Sidecar(config, None, watcher, on_stop).run()


class Sidecar:
    """Feeds what the watcher sees to a recorder, for as long as its lifetime allows."""

    def __init__(
        self, config: SidecarConfig, kube: Kube | None, watcher: PodWatcher, on_stop: OnStop
    ) -> None:
        self._config, self._kube, self._watcher = config, kube, watcher
        self._life = Lifetime(kube, watcher, config.container, on_stop)
        self._interval = flush_interval(config)

    async def run(self) -> Outcome:
        """Record until the job ends, and then store the rest in the time that is left."""
        config, life, watcher = self._config, self._life, self._watcher
        await self._wait_for_the_pod()
        if life.form and watcher.pod and endings.holds_up_the_job(watcher.pod):
            return Outcome(False, [_RESTART_POLICY_REMOVED])
        recording = Recording(
            kind="sidecar",
            store=open_store(config.store),
            interval=self._interval,
            monitors=self._monitors(),
            logs_monitored=config.monitor_logs,
            dies_with_pod=bool(life.form),
        )
        pod = watcher.pod or own_pod()
        info = await identify_in_cluster(self._kube, pod)
        recorder = PodRecorder(recording, info)
        recorder.labels = pod["metadata"].get("labels") or {}
        log.info("Recording pod %s as run %s/%s.", info.name, info.namespace, info.run)
        watcher.subscribe(partial(self._pass_on_change, recorder))
        if config.monitor_logs:
            from jobtape_monitors.logs.monitor import LogMonitor

            if logs := recorder.monitor_of(LogMonitor):
                life.follow_ended = logs.follow_ended
        guard.leave_message("The sidecar was killed before it had stored everything.")

        def failed() -> bool | None:
            state = recorder.state
            return state.status != "succeeded" if state and life.job_is_over else None

        try:
            async with recorder.periodic_flushes(self._pause, uploads=config.sync_interval > 0):
                async with StallWatches().watching(recorder):
                    exited = await life.until_the_end()
                if life.outlasted_grace_period(exited):
                    recorder.add_note(OUTLASTED_GRACE)
                rest = run_last_pass(recorder, exited, failed, life.seconds_left)
                await first_of(rest, self._until_time_is_up(recording))
            pod_unavailable = watcher.state is WatchState.UNAVAILABLE
            return await close_and_report(recorder, pod_unavailable, life.seconds_left * 0.7)
        finally:
            await recorder.close()
            with suppress(TimeoutError):  # closing the store aborts unfinished uploads
                await asyncio.wait_for(recording.store.close(), min(life.seconds_left * 0.7, 5))

    async def _until_time_is_up(self, recording: Recording) -> None:
        # The stop signal may come during the last pass.
        await self._watcher.changes.until(lambda: self._life.stopped)
        expect_the_end(recording.store, self._life.seconds_left)
        await self._life.until_time_is_up()

    def _monitors(self) -> dict[str, MonitorFactory]:
        in_pod, sources = bool(self._life.form), None
        config = self._config if in_pod else replace(self._config, inspect=False)
        if self._config.inspect and not in_pod:
            log.warning("--inspect does nothing outside the pod. Give it to `jobtape inject`.")
        if config.monitor_resources and self._kube:
            from jobtape.recorders import resources

            sources = resources.of_sidecar(config, self._kube, in_pod=in_pod)
        return monitors_for(config, self._kube, in_pod=in_pod, sources=sources)

    async def _wait_for_the_pod(self) -> None:
        """Wait until the pod can be identified. Raises the watcher's error if it cannot."""
        watcher, life = self._watcher, self._life

        def has_answer() -> bool:
            return watcher.state is not WatchState.WAITING

        def need_not_wait() -> object:
            return watcher.pod or watcher.state is WatchState.UNAVAILABLE or life.stopped

        if life.form:  # labels are enough to name the run, but the whole pod says more
            timeout = _FIRST_REPLY_SECONDS if own_pod()["metadata"]["labels"] else None
            await watcher.changes.until(need_not_wait, timeout)
        await watcher.changes.until(has_answer, 1 if life.form else None)
        if watcher.error and not watcher.pod and not (life.form and own_pod()["metadata"]["uid"]):
            raise watcher.error

    def _pass_on_change(self, recorder: PodRecorder) -> None:
        pod, error = self._watcher.pod, self._watcher.error
        recorder.report("the pod", f"The pod cannot be seen. {error}" if error else None)
        if pod and not error:
            recorder.update(pod)
            main, names = self._config.container, endings.job_containers(pod)
            if main and main not in names:
                recorder.report(
                    "--container-id",
                    f"The pod has no container {main!r}; it has {', '.join(names)}. The sidecar "
                    "waits for all of them. Give --container-id one of these names.",
                )
        if self._watcher.state is WatchState.GONE:
            recorder.gone()

    async def _pause(self) -> None:
        """Wait for the next flush, which comes each second once the pod is being ended."""
        if await self._watcher.changes.until(lambda: self._life.is_hurried, self._interval):
            await asyncio.sleep(min(_HURRIED_SECONDS, self._interval))
