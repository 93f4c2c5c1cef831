"""Watches a run in the store for as long as more of its logs can come."""

import logging
import time
from collections.abc import Iterator
from datetime import datetime

from jobtape_archive.common import clock
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.format.logs.links import END
from jobtape_archive.model.events import conditions_of
from jobtape_archive.model.fields import dig
from jobtape_archive.model.pods import ENDED
from jobtape_archive.store.errors import StoreError
from jobtape_reader.query.catalog import PodRecord, RunRecord, find_run
from jobtape_reader.query.spec import read_objects

log = logging.getLogger("jobtape.read.logs.follow")

_POLL_SECONDS = 1.0
_JOB_BACKOFF = Backoff(10, 600)  # the Job controller's
_JOB_FAILED = ("Failed", "FailureTarget")


def versions(
    run: RunRecord, until: str | None, poll_seconds: float = _POLL_SECONDS
) -> Iterator[tuple[RunRecord, bool]]:
    """Yield the run as it changes, and whether that version is the last."""
    name = run.attempt_name
    while not (is_over(run) or _is_past(until, run)):
        yield run, False
        pause = max(1, len(run.pods) / 20) * poll_seconds  # each pod costs three requests
        run = _reload(run, name, pause)
    yield run, True
    if run.status not in ENDED and is_over(run):
        log.warning(
            "No recorder is recording %s any more, so no more lines will come. Its status is %s.",
            run.full_name,
            run.status,
        )


def _reload(run: RunRecord, name: str, pause: float) -> RunRecord:
    warned = False
    while True:
        time.sleep(pause)
        try:
            return find_run(run.store, name)
        except StoreError as error:
            if not warned:
                log.warning("%s Trying again until it answers.", error)
            warned = True


def is_over(run: RunRecord) -> bool:
    """Tell whether no more lines can come, even from a retry or from a restarted recorder."""
    if run.status in ENDED:
        return not (any(pod.recording and _has_more(pod) for pod in run.pods) or _retry_is_due(run))
    awaited = [pod for pod in run.pods if run.status == "suspended" or not pod.has_ended]
    return not (run.recording or any(map(_collector_may_return, awaited)))


def _is_past(until: str | None, run: RunRecord) -> bool:
    """Tell whether the recorders have had time to store everything up to then."""
    return until is not None and _seconds_since(datetime.fromisoformat(until)) > _delay(run)


def _has_more(pod: PodRecord) -> bool:
    """Tell whether a pod of a run that has ended still has lines on their way to the store."""
    if not (logs := pod.job_logs()):
        ran = pod.state is None or pod.state.started is not None
        return ran and any(writer.logs_monitored for writer in pod.writers)
    return not all(any(link.end == END for link in pod.links(*key)) for key in logs)


def _retry_is_due(run: RunRecord) -> bool:
    """Tell whether the run is a recorded Job that is waiting to retry a failed pod."""
    failed = [pod for pod in run.pods if pod.status == "failed"]
    if run.status != "failed" or not failed:
        return False
    pause = _JOB_BACKOFF.pause(len(failed))
    if _seconds_since(failed[-1].ended or failed[-1].last_heard) > pause + _delay(run):
        return False
    return any(
        owner.get("kind") == "Job"
        and dig(owner, "spec", "template", "spec", "restartPolicy") == "Never"
        and dig(owner, "spec", "backoffLimitPerIndex") is None
        and len(failed) <= (dig(owner, "spec", "backoffLimit") or 0)
        and not any(condition.get("type") in _JOB_FAILED for condition in conditions_of(owner))
        for owner in read_objects(run.store, failed[-1:]).of_role("owner")
    )


def _delay(run: RunRecord) -> float:
    """Return the seconds that it can take something to reach the store."""
    writers = (writer for pod in run.pods for writer in pod.writers)
    return 2 * max((writer.flush_interval or writer.interval for writer in writers), default=0)


def _seconds_since(moment: datetime) -> float:
    return (clock.now() - moment).total_seconds()


def _collector_may_return(pod: PodRecord) -> bool:
    """Tell whether the pod's collector may be restarting.

    If no collector comes back, the pod's status becomes `unknown` after a while.
    """
    stopped_early = pod.status != "unknown" and pod.status not in ENDED
    return stopped_early and any(writer.kind == "collector" for writer in pod.writers)
