"""Records a local process as a pod of its own, in the namespace `_local`."""

import asyncio
import logging
import math
import os
import shlex
import signal
import socket
import uuid
from datetime import datetime
from functools import partial
from typing import NoReturn

from jobtape.recorders import resources
from jobtape.recorders.last_pass import close_and_report, run_last_pass
from jobtape.recorders.local.inheritance import exit_as, shell_code
from jobtape.recorders.local.output import CommandOutput
from jobtape.recorders.local.process import LocalProcess
from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.recorders.restore.choose import restore
from jobtape.recorders.stalls.runs import StallWatches
from jobtape.settings import SidecarConfig, flush_interval
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import start, stop
from jobtape_archive.model.pods import (
    LOCAL_NAMESPACE,
    Note,
    PodInfo,
    PodState,
    Status,
    StatusChange,
)
from jobtape_archive.model.redaction import Redactor
from jobtape_archive.store.client import Store, open_store
from jobtape_monitors.logs.process import CONTAINER, ProcessLogMonitor
from jobtape_monitors.logs.spool import SpoolBudget
from jobtape_monitors.progress.monitor import ProgressMonitor
from jobtape_monitors.resources.monitor import ResourceMonitor
from jobtape_monitors.resources.target import Container, Target
from jobtape_monitors.stacks.monitor import StackMonitor

log = logging.getLogger("jobtape.record.local")

_NOT_FOUND, _NOT_RUNNABLE = 127, 126  # a shell's exit codes
_MOST_WORDS, _LONGEST_COMMAND = 500, 4000  # each heartbeat has a copy of the command
# How long to wait for an unresponsive store after a signal that ended the command, or a later one.
_STALL_AFTER_STOP_SECONDS, _STALL_AFTER_LATE_STOP_SECONDS = 10, 3
_HURRIED_SECONDS = 1
_CLEAN_UP_SECONDS = 2


async def record_command(config: SidecarConfig, run: str, command: list[str]) -> NoReturn:
    """Run and record a command, and then exit as it did, whatever has happened to the store."""
    uid = str(uuid.uuid4())
    pod = PodInfo(
        namespace=LOCAL_NAMESPACE,
        name=run,
        uid=uid,
        run=run,
        replica="main",
        submission=uid,
        created=clock.now(),
        command=_as_recorded(command),
    )
    store = open_store(config.store)
    try:
        await restore(config, store, pod)
        returncode = await _record(config, store, pod, command)
    finally:
        await store.close()
    exit_as(returncode)


def _as_recorded(command: list[str]) -> str:
    """Return the command as a shell would take it, redacted as a pod's spec is."""
    words = [os.fsencode(word).decode(errors="replace") for word in command[:_MOST_WORDS]]
    text = shlex.join(Redactor().object({"command": words})["command"])
    is_whole = len(command) <= _MOST_WORDS and len(text) <= _LONGEST_COMMAND
    return text if is_whole else f"{text[:_LONGEST_COMMAND]} [...]"


async def _record(config: SidecarConfig, store: Store, pod: PodInfo, command: list[str]) -> int:
    sources = resources.of_command(config) if config.monitor_resources else None
    interval, monitors = flush_interval(config), monitors_for(config, kube=None, sources=sources)
    monitors["the logs"] = partial(ProcessLogMonitor, SpoolBudget())
    state = PodState(status="running", node=socket.gethostname(), created=pod.created)
    recording = Recording(kind="run", store=store, interval=interval, monitors=monitors)
    recorder = PodRecorder(recording, pod, state)
    logs = recorder.monitor_of(ProcessLogMonitor)
    assert logs
    output = CommandOutput()
    process = LocalProcess(output)
    reading = start(output.record(logs))
    pause = partial(asyncio.sleep, interval)
    try:
        async with recorder.periodic_flushes(pause, uploads=config.sync_interval > 0):
            async with StallWatches().watching(recorder):
                returncode = await _run(process, command, state, recorder)
            while not (reading.done() or process.late_stops):  # its reader may be slow
                await asyncio.wait([reading], timeout=0.1)
            await asyncio.wait([reading], timeout=_HURRIED_SECONDS)
            await stop(reading)
            await _store_the_rest(recorder, process, returncode)
            if not recorder.closed:  # cleaning up may wait for the store again
                asyncio.get_running_loop().call_later(_CLEAN_UP_SECONDS, exit_as, returncode)
        await _report(recorder)
    finally:
        await recorder.close()
    return returncode


async def _run(
    process: LocalProcess, command: list[str], state: PodState, recorder: PodRecorder
) -> int:
    """Run the command to its end, and keep `state` up to date. Returns -N after signal N."""
    status: Status = "failed"
    before_its_start = clock.now()
    try:
        process.start(command)
    except OSError as error:
        message = f"Cannot start {command[0]!r}: {error.strerror}."
        log.error("%s Check its name, and that it is executable.", message)
        state.notes = [Note(time=clock.now(), reason="StartError", message=message)]
        code = _NOT_FOUND if isinstance(error, FileNotFoundError) else _NOT_RUNNABLE
    else:
        state.started = _change_status(state, "running")
        _attach_monitors(process.pid, before_its_start, recorder)
        code = await process.wait()
        status = "succeeded" if not code else "stopped" if process.was_stopped else "failed"
    state.finished, state.exit_code = _change_status(state, status), shell_code(code)
    return code


def _attach_monitors(pid: int, started: datetime, recorder: PodRecorder) -> None:
    """Give the monitors the process, which in a cluster they learn from the pod's status."""
    if usage := recorder.monitor_of(ResourceMonitor):
        usage.follow(Target(recorder.info, [Container(CONTAINER, started, str(pid))]))
    if progress := recorder.monitor_of(ProgressMonitor):
        progress.begin({CONTAINER}, started)
    if stacks := recorder.monitor_of(StackMonitor):
        stacks.command = pid


async def _store_the_rest(recorder: PodRecorder, process: LocalProcess, returncode: int) -> None:
    """Make the last pass, unless a signal cuts it short."""
    last_pass = start(run_last_pass(recorder, True, lambda: returncode != 0, math.inf))
    while not (last_pass.done() or _should_give_up(process, recorder.destination.store)):
        await asyncio.wait([last_pass], timeout=0.1)
    await asyncio.wait([last_pass], timeout=_HURRIED_SECONDS)
    last_pass.cancel()
    await asyncio.wait([last_pass], timeout=_HURRIED_SECONDS)


async def _report(recorder: PodRecorder) -> None:
    cause = "A signal ended the wait for the store."
    outcome = await close_and_report(recorder, False, _HURRIED_SECONDS, cause)
    outputs = recorder.summary().outputs
    if not outcome.stored or (outputs and not outputs.complete):
        log.warning("The record of %s is incomplete.", recorder.info.run)


def _should_give_up(process: LocalProcess, store: Store) -> bool:
    """Tell whether signals should end the last pass.

    Ctrl-C or a second signal ends it at once. Any other stop signal ends it only if the store is
    not responding.
    """
    stalled = store.activity.stalled_seconds
    if process.late_stops:
        is_urgent = len(process.late_stops) > 1 or signal.SIGINT in process.late_stops
        return is_urgent or stalled > _STALL_AFTER_LATE_STOP_SECONDS
    return process.was_stopped and stalled > _STALL_AFTER_STOP_SECONDS


def _change_status(state: PodState, status: Status) -> datetime:
    now = clock.now()
    state.status = status
    state.changes.append(StatusChange(time=now, status=status))
    return now
