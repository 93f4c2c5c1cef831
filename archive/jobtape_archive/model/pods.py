"""A pod's identity and its state, as they are stored."""

from datetime import datetime
from typing import Literal

import msgspec

from jobtape_archive.model.document import Document

Status = Literal[
    "suspended",
    "scheduled",
    "unschedulable",
    "building",
    "running",
    "succeeded",
    "failed",
    "stopped",
    "unknown",
]
ENDED: frozenset[Status] = frozenset({"succeeded", "failed", "stopped"})
LOCAL_NAMESPACE = "_local"
SIDECAR, RESTORE = "jobtape", "jobtape-restore"  # the containers that `inject` adds
OWN_CONTAINERS = frozenset({SIDECAR, RESTORE})
DEFAULT_GRACE = 30  # the seconds that Kubernetes gives a pod that names no grace period
_LONGEST_POD_NAME = 200  # with a UID, this still fits a file name


def pods_folder(namespace: str, run: str) -> str:
    """Return the folder of the archive that holds a run's pods."""
    return f"{namespace}/{run}/pods"


class PodInfo(Document, kw_only=True):
    """pod.json: the facts that never change."""

    namespace: str
    name: str
    uid: str
    run: str
    replica: str
    submission: str  # empty where the pod does not tell
    created: datetime
    replica_id: str | None = None
    gpus: int = 0
    command: str | None = None  # of a local process, which has no spec

    @property
    def folder(self) -> str:
        """Where the archive keeps all that was recorded of this pod."""
        return f"{pods_folder(self.namespace, self.run)}/{self.name[:_LONGEST_POD_NAME]}.{self.uid}"


class StatusChange(msgspec.Struct, kw_only=True):
    time: datetime
    status: Status
    reason: str = ""


class Note(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """Something that Kubernetes said, and that can explain why a pod waits or ends."""

    time: datetime
    reason: str
    message: str = ""
    # "status" for the pod's status, or else the kind of object that it is about.
    source: str = "status"


class Exit(msgspec.Struct, kw_only=True, frozen=True, omit_defaults=True):
    """How one instance of a container ended."""

    instance: int
    code: int
    reason: str = ""
    message: str = ""
    started: datetime | None = None
    finished: datetime | None = None
    interrupted: bool = False  # it ended because its pod was being deleted


class ContainerState(msgspec.Struct, kw_only=True, omit_defaults=True):
    """What one container has been through, over all its instances."""

    name: str
    role: Literal["job", "init", "helper"] = "job"  # helpers: native sidecars, and jobtape
    image: str = ""
    memory_limit: str | None = None
    probed: bool = False  # it has a liveness or a startup probe
    restarts: int = 0
    running_since: datetime | None = None
    blocked: Note | None = None  # what keeps it from starting
    exits: list[Exit] = []  # the latest ones, oldest first


class PodState(msgspec.Struct, kw_only=True):
    """What one writer last knew of the job's containers."""

    status: Status
    node: str | None = None
    started: datetime | None = None
    finished: datetime | None = None
    exit_code: int | None = None
    gone: bool = False  # the cluster no longer has the pod
    changes: list[StatusChange] = []
    replica: str = "main"  # with `created`, this tells a retry from a pod that ran alongside
    created: datetime | None = None
    controller: str | None = None  # its kind
    deleted: datetime | None = None  # when its deletion was asked for
    containers: list[ContainerState] = []  # none for a local process
    notes: list[Note] = []
