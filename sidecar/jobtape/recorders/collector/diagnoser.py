"""Diagnoses a run for a notification, once its end has reached the store."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta

from jobtape.recorders.collector.run_changes import Pods
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import first_of
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.progress import Stall
from jobtape_archive.model.runs import run_status
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_reader.diagnosis.answer import verdict, why
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.query.catalog import RunRecord, load_attempts

log = logging.getLogger("jobtape.record.notifier")

_LONGEST_WAIT = timedelta(seconds=20)
_LONGEST_WAIT_FOR_INSTRUMENTS = timedelta(seconds=45)  # for the stacks, or for a late Xid
_LONGEST_DIAGNOSIS = 85  # seconds, with that wait
_PODS_READ_IN_A_SECOND = 50


class Diagnoser:
    """Reads the archive as `why` does, in a thread, so that recording goes on meanwhile."""

    def __init__(self, store: Store, signatures: SignatureSet) -> None:
        """`store` must belong to the readers' event loop, and not to the recorders'."""
        self._store = store
        self._signatures = signatures
        self._may_wait = True
        self._out_of_time = asyncio.Event()

    def hurry(self, seconds: float) -> None:
        """Stop waiting for records to close, and stop reading the store after `seconds`."""
        self._may_wait = False
        asyncio.get_running_loop().call_later(seconds, self._out_of_time.set)

    async def diagnose(self, pods: Pods, since: datetime, stall: Stall | None = None) -> Why:
        """Return why these pods ended or stalled. If the store fails, use only their states."""
        answer = None
        try:
            if not self._out_of_time.is_set():
                answer = await first_of(
                    self._from_the_store(pods, since, stall), self._raise_at_timeout()
                )
        except Exception as error:  # the notification matters more than its detail
            name = f"{pods[0][0].namespace}/{pods[0][0].run}"
            is_expected = isinstance(error, JobtapeError)
            log.warning(
                "The notification for %s is based on pod statuses only, as its logs could not be "
                "read. %s",
                name,
                error,
                exc_info=not is_expected,
            )
        return answer if answer and answer.category != "none" else verdict(pods, stall)

    async def _from_the_store(self, pods: Pods, since: datetime, stall: Stall | None) -> Why | None:
        run = await self._wait_until_stored(pods, since, stall)
        return await asyncio.to_thread(why, run, self._signatures) if run else None

    async def _raise_at_timeout(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._out_of_time.wait(), _LONGEST_DIAGNOSIS)
        raise JobtapeError("The store did not answer in time.")

    async def _wait_until_stored(
        self, pods: Pods, since: datetime, stall: Stall | None
    ) -> RunRecord | None:
        is_slow = stall or any(info.gpus and state.exit_code for info, state in pods)
        deadline = since + (_LONGEST_WAIT_FOR_INSTRUMENTS if is_slow else _LONGEST_WAIT)
        while True:
            run = await asyncio.to_thread(self._load_attempt, pods, since)
            is_late = not self._may_wait or clock.now() > deadline
            if is_late or (run and (_has_stacks(run, stall) if stall else _has_the_end(run, pods))):
                return run
            await asyncio.sleep(max(1, len(pods) / _PODS_READ_IN_A_SECOND))

    def _load_attempt(self, pods: Pods, since: datetime) -> RunRecord | None:
        """Return the attempt of these pods, without the retries that have come since."""
        first, uids = pods[0][0], {info.uid for info, _ in pods}
        for run in wait(load_attempts(self._store, first.namespace, first.run, brief=True)):
            if any(pod.info.uid in uids for pod in run.pods):
                kept = [
                    pod
                    for pod in run.pods
                    if pod.info.uid in uids or pod.info.created < since.replace(microsecond=0)
                ]
                return replace(run, pods=kept, status=run_status(x.current_state for x in kept))
        return None


def _has_stacks(run: RunRecord, stall: Stall) -> bool:
    """Tell whether every sidecar that takes stacks has stored those of this stall."""
    writers = (w for pod in run.pods if not pod.has_ended for w in pod.writers)
    taken = [w.stacks for w in writers if w.stacks is not None and w.alive(clock.now())]
    return all(times and times[-1] > stall.since for times in taken)


def _has_the_end(run: RunRecord, pods: Pods) -> bool:
    stored = {pod.info.uid: pod for pod in run.pods}
    return all(
        (pod := stored.get(info.uid))
        and (not pod.recording if pod.has_ended else pod.status == state.status)
        for info, state in pods
    )
