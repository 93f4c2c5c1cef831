"""Waits for a run to appear in the archive, or for its record to close."""

import logging
import time
from contextlib import suppress
from datetime import datetime

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import PodRecord, RunRecord, find_run, load_attempts, subfolders
from jobtape_reader.query.names import RunName, RunNotFoundError, parse_run

log = logging.getLogger("jobtape.read.logs.follow")

_PAUSE = Backoff(0.5, 5, factor=1.2)  # a job may wait in a queue for hours


def until_started(store: Store, name: str, asked: datetime) -> RunRecord:
    """Wait until the run has started, and return it. Ignores attempts that ended before `asked`."""
    wanted, polls = parse_run(name), 0
    known = (pod for run in _candidates(store, wanted) for pod in run.pods)
    before = {pod.info.uid for pod in known if pod.current_state.deleted or _had_ended(pod, asked)}
    with suppress(RunNotFoundError):  # it may be a pod's name
        if (found := find_run(store, name)).name != wanted.name:
            return found
    while True:
        runs = _candidates(store, wanted)
        started = [x for x in runs if wanted.attempt or {pod.info.uid for pod in x.pods} - before]
        if started:
            return started[0] if len(started) == 1 else find_run(store, name)
        if not polls and runs:
            log.info(
                "%s has ended, so jobtape is waiting for its next attempt. To read the attempt "
                "that has ended, leave out --wait.",
                runs[0].full_name,
            )
        elif not polls:
            log.info("Waiting for %s to appear in %s.", name, store.url)
        polls += 1
        time.sleep(_PAUSE.pause(polls))


def until_closed(run: RunRecord, seconds: float) -> RunRecord:
    """Reload the attempt until no recorder is writing to it, or until `seconds` have passed."""
    deadline = clock.monotonic() + seconds
    while True:
        run = find_run(run.store, run.attempt_name)
        if not run.recording or clock.monotonic() >= deadline:
            return run
        time.sleep(0.5)


def _candidates(store: Store, wanted: RunName) -> list[RunRecord]:
    """Return the attempt that the name stands for, in each namespace that has one."""
    namespaces = [wanted.namespace] if wanted.namespace else wait(subfolders(store, ""))
    found = wait(in_parallel(lambda each: load_attempts(store, each, wanted.name), namespaces))
    first = wanted.attempt - 1 if wanted.attempt else -1
    return [run for attempts in found for run in attempts[first:][:1]]


def _had_ended(pod: PodRecord, time: datetime) -> bool:
    return (pod.has_ended or not pod.recording) and (pod.ended or pod.last_heard) < time
