"""What can be wrong with a job, whose fault that usually is, and whether a retry may help."""

from typing import Literal, NamedTuple

from jobtape_archive.model.causes import Cause

LogCategory = Literal[
    "gpu-out-of-memory",
    "gpu-hardware",
    "gpu-setup",
    "gpu-kernel",
    "out-of-memory",
    "shared-memory",
    "disk-full",
    "resource-limit",
    "hang",
    "peer-lost",
    "rendezvous",
    "network",
    "access-denied",
    "rate-limit",
    "missing-file",
    "missing-dependency",
    "bad-arguments",
    "bad-data",
    "bad-checkpoint",
    "numerics",
    "crash",
    "program-error",
]
Category = LogCategory | Cause  # a Cause, where Kubernetes' reason explains it all
Domain = Literal["job", "infrastructure", "unknown"]
Confidence = Literal["high", "medium", "low"]
CONFIDENCES: tuple[Confidence, ...] = ("low", "medium", "high")


class Outlook(NamedTuple):
    """Whose fault a failure is, and whether running the job again unchanged may help."""

    domain: Domain
    retry: bool | None


_OUTLOOKS: dict[Outlook, tuple[Category, ...]] = {
    Outlook("job", False): (
        *("gpu-out-of-memory", "gpu-kernel", "out-of-memory", "shared-memory", "disk-full"),
        *("resource-limit", "access-denied", "missing-file", "missing-dependency"),
        *("bad-arguments", "bad-data", "bad-checkpoint", "program-error"),
        *("deadline-exceeded", "image-pull", "config-error", "start-error"),
    ),
    Outlook("job", None): ("numerics", "crash", "probe-failed"),
    Outlook("infrastructure", True): (
        *("gpu-hardware", "network", "rate-limit"),
        *("preempted", "evicted", "node-lost"),
    ),
    Outlook("unknown", True): ("hang", "peer-lost", "rendezvous"),
    Outlook("unknown", False): ("gpu-setup",),
}


def outlook_of(category: Category) -> Outlook:
    """Return what usually holds for a category. A signature may know better."""
    known = (outlook for outlook, categories in _OUTLOOKS.items() if category in categories)
    return next(known, Outlook("unknown", None))


def least(*confidences: Confidence) -> Confidence:
    return min(confidences, key=CONFIDENCES.index)
