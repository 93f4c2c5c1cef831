"""Records a local process as a pod of its own, in the namespace `_local`."""

import asyncio
import logging
import socket
import uuid
from contextlib import suppress
from datetime import datetime

from jobtape.recorders.local.process import LocalProcess
from jobtape.recorders.monitors import outputs_monitor
from jobtape.recorders.restore import restore
from jobtape.recorders.writer_file import WriterFile
from jobtape.settings import SidecarConfig, flush_interval
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import background_tasks
from jobtape_archive.model.pods import (
    LOCAL_NAMESPACE,
    Note,
    PodInfo,
    PodState,
    Status,
    StatusChange,
)
from jobtape_archive.store.client import Store, open_store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.logs.process import ProcessLogMonitor
from jobtape_monitors.logs.spool import SpoolBudget

log = logging.getLogger("jobtape.record.local")

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # a shell's exit codes


async def record_command(config: SidecarConfig, run: str, command: list[str]) -> int:
    """Returns the command's exit code, whatever happens to the store meanwhile."""
    uid = str(uuid.uuid4())
    pod = PodInfo(
        namespace=LOCAL_NAMESPACE,
        name=run,
        uid=uid,
        run=run,
        replica="main",
        submission=uid,
        created=clock.now(),
    )
    store = open_store(config.store)
    try:
        await restore(config, store, pod)
        return await LocalRun(config, store, pod).record(command)
    finally:
        await store.close()


class LocalRun:
    def __init__(self, config: SidecarConfig, store: Store, pod: PodInfo) -> None:
        self._config, self._pod = config, pod
        self._interval = flush_interval(config)
        self._file = WriterFile(store, pod, "run", self._interval)
        self._log = ProcessLogMonitor(store, pod.folder, self._file.id, SpoolBudget())
        self._outputs = outputs_monitor(config, store, pod)
        self._state = PodState(status="running", node=socket.gethostname(), created=pod.created)
        self._store_error = ""

    async def record(self, command: list[str]) -> int:
        async with background_tasks(self._sync_outputs_steadily()):
            code = await self._run(command)
            self._log.finish()
            if self._outputs and await self._flush():
                await self._outputs.finish(code != 0)
        for _ in range(max(self._config.max_retries, 1)):
            if await self._flush(closed=True):
                break
        else:
            log.warning("The record of %s is not whole.", self._pod.run)
        await self._log.close()
        return code

    async def _run(self, command: list[str]) -> int:
        try:
            process = LocalProcess(command)
        except OSError as error:
            message = f"Cannot start {command[0]!r}: {error.strerror}."
            log.error("%s Check its name, and that it may be executed.", message)
            self._state.notes = [Note(time=clock.now(), reason="StartError", message=message)]
            missing = isinstance(error, FileNotFoundError)
            return self._end("failed", _NOT_FOUND if missing else _NOT_RUNNABLE)
        self._state.started = self._change("running")
        async with background_tasks(self._flush_steadily()):
            code = await process.run(self._log.write)
        failure: Status = "stopped" if process.told_to_stop else "failed"
        return self._end(failure if code else "succeeded", code)

    def _end(self, status: Status, code: int) -> int:
        self._state.finished, self._state.exit_code = self._change(status), code
        return code

    def _change(self, status: Status) -> datetime:
        now = clock.now()
        self._state.status = status
        self._state.changes.append(StatusChange(time=now, status=status))
        return now

    async def _flush_steadily(self) -> None:
        while True:
            await self._flush()
            await asyncio.sleep(self._interval)

    async def _sync_outputs_steadily(self) -> None:
        while self._outputs and self._config.sync_interval > 0:
            await asyncio.sleep(self._interval)
            if self._state.finished:
                return
            with suppress(StoreError):
                await self._outputs.sync()

    async def _flush(self, *, closed: bool = False) -> bool:
        outputs = self._outputs
        try:
            await self._log.flush()
            summary, problems = (outputs.summary, outputs.problems) if outputs else (None, [])
            await self._file.write(self._state, [self._log.summary], summary, problems, closed)
        except StoreError as error:
            if str(error) != self._store_error:
                log.warning("%s", error)
            self._store_error = str(error)
            return False
        self._store_error = ""
        return True
