"""Reads from a workload's status whether it has succeeded or failed."""

from jobtape.injection.kinds.table import kind_of
from jobtape_archive.common import clock
from jobtape_archive.model.events import conditions_of, has_succeeded
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import ENDED, Status
from jobtape_archive.model.status import advance

# Read only once success is ruled out, so a word that just says "ended" means failure.
_FAILURE_FIELDS = {
    ("jobDeploymentStatus",): ("Failed", "ValidationFailed", "Complete"),  # Ray
    ("applicationState", "state"): ("FAILED",),  # Spark
    ("state", "phase"): ("Failed", "Aborted", "Terminated"),  # Volcano
    ("phase",): ("Failed", "Error"),  # Argo
}


def has_pods_of_its_own(workload: Json) -> bool:
    """Tell whether there is a run to follow, and not only a pattern for later ones."""
    return not ((kind := kind_of(workload)) and kind.is_pattern)


def outcome_of(workload: Json) -> Status | None:
    """Return how a workload has ended, or None while it goes on or will try again."""
    if not (status := workload.get("status")):
        return None
    if workload["kind"] == "Pod":
        state = advance(None, workload, clock.now())
        return state.status if state.status in ENDED else None
    if has_succeeded(workload):
        return "succeeded"
    if workload["kind"] == "DaskJob" and dig(status, "jobStatus") == "Failed":
        return "failed"
    has_failed = any(dig(status, *path) in words for path, words in _FAILURE_FIELDS.items())
    return "failed" if has_failed or _failure(workload) else None


def reason_for_failure(workload: Json) -> str:
    """Return the failure reason in a workload's status, the only clue if it made no pod."""
    said = _failure(workload) or workload.get("status")
    return ": ".join(str(dig(said, key)) for key in ("reason", "message") if dig(said, key))


def is_suspended(workload: Json) -> bool:
    return True in (dig(workload, "spec", "suspend"), dig(workload, "spec", "runPolicy", "suspend"))


def _failure(workload: Json) -> Json | None:
    conditions = conditions_of(workload)
    return next(
        (c for c in conditions if (c.get("type"), c.get("status")) == ("Failed", "True")), None
    )
