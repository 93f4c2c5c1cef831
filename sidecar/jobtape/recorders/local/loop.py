"""Records a local process as a pod of its own, in the namespace `_local`."""

import asyncio
import logging
import math
import signal
import socket
import uuid
from datetime import datetime
from functools import partial

from jobtape.recorders.last_pass import run_last_pass
from jobtape.recorders.local.process import LocalProcess
from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.recorders.restore.choose import restore
from jobtape.settings import SidecarConfig, flush_interval
from jobtape_archive.common import clock
from jobtape_archive.model.pods import (
    LOCAL_NAMESPACE,
    Note,
    PodInfo,
    PodState,
    Status,
    StatusChange,
)
from jobtape_archive.store.client import Store, open_store
from jobtape_monitors.logs.process import ProcessLogMonitor
from jobtape_monitors.logs.spool import SpoolBudget

log = logging.getLogger("jobtape.record.local")

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # a shell's exit codes


async def record_command(config: SidecarConfig, run: str, command: list[str]) -> int:
    """Run and record a command. Returns its exit code, whatever happens to the store meanwhile."""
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
        return await _record(config, store, pod, command)
    finally:
        await store.close()


async def _record(config: SidecarConfig, store: Store, pod: PodInfo, command: list[str]) -> int:
    interval, monitors = flush_interval(config), monitors_for(config, kube=None)
    state = PodState(status="running", node=socket.gethostname(), created=pod.created)
    recording = Recording(kind="run", store=store, interval=interval, monitors=monitors)
    recorder = PodRecorder(recording, pod, state)
    output = ProcessLogMonitor(SpoolBudget(), recorder.destination)
    recorder.monitors["the logs"] = output
    pause = partial(asyncio.sleep, interval)
    try:
        async with recorder.periodic_flushes(pause, uploads=config.sync_interval > 0):
            code = await _run(command, output, state)
            stopped = asyncio.Event()  # a SIGTERM ends a wait for the store, but no upload
            asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopped.set)
            await run_last_pass(recorder, True, lambda: code != 0, math.inf, stopped.is_set)
    finally:
        await recorder.close()
    if not recorder.closed:
        log.warning("The record of %s is not whole.", pod.run)
    return code


async def _run(command: list[str], output: ProcessLogMonitor, state: PodState) -> int:
    """Run the command to its end, keep `state` up to date, and return the exit code."""
    status: Status = "failed"
    try:
        process = LocalProcess(command)
    except OSError as error:
        message = f"Cannot start {command[0]!r}: {error.strerror}."
        log.error("%s Check its name, and that it may be executed.", message)
        state.notes = [Note(time=clock.now(), reason="StartError", message=message)]
        code = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    else:
        state.started = _change_status(state, "running")
        code = await process.run(output.write)
        status = "succeeded" if not code else "stopped" if process.told_to_stop else "failed"
    state.finished, state.exit_code = _change_status(state, status), code
    return code


def _change_status(state: PodState, status: Status) -> datetime:
    now = clock.now()
    state.status = status
    state.changes.append(StatusChange(time=now, status=status))
    return now
