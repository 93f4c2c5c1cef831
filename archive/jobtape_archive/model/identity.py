"""A pod's run, replica and attempt: a function of the pod alone, so every recorder agrees."""

import math
import re
import uuid
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from jobtape_archive.model.fields import Json, controller_of, dig, time_of
from jobtape_archive.model.pods import PodInfo

RUN_LABEL = "jobtape/run"
_BATCH = "batch.kubernetes.io/"
_JOBSET = "jobset.sigs.k8s.io/"
_LWS = "leaderworkerset.sigs.k8s.io/"
_KUBEFLOW = "training.kubeflow.org/"
_COMPLETION_INDEX = _BATCH + "job-completion-index"
_POD_INDEX = "apps.kubernetes.io/pod-index"
_STATEFUL_POD = "statefulset.kubernetes.io/pod-name"


class _Operator(NamedTuple):
    """The labels that one operator puts on its pods."""

    name: str
    types: tuple[str, ...] = ()  # the first that is present
    indexes: tuple[str, ...] = ()  # all that are present
    uid: str = ""


# Some operators make Jobs or StatefulSets, whose labels their pods have too: the outermost first.
_OPERATORS = (
    _Operator(
        _JOBSET + "jobset-name",
        (_JOBSET + "replicatedjob-name",),
        (_JOBSET + "job-index", _COMPLETION_INDEX),
        _JOBSET + "jobset-uid",
    ),
    _Operator(_LWS + "name", (), (_LWS + "group-index", _LWS + "worker-index")),
    _Operator(
        _KUBEFLOW + "job-name",
        (_KUBEFLOW + "replica-type", _KUBEFLOW + "job-role"),
        (_KUBEFLOW + "replica-index",),
    ),
    _Operator(
        "ray.io/cluster",
        ("ray.io/group", "ray.io/node-type"),
        ("ray.io/worker-group-replica-index",),
    ),
    _Operator("ray.io/originated-from-cr-name", uid=_BATCH + "controller-uid"),
    _Operator("dask.org/cluster-name", ("dask.org/component",)),
    _Operator("volcano.sh/job-name", ("volcano.sh/task-spec",), ("volcano.sh/task-index",)),
    _Operator(
        "sparkoperator.k8s.io/app-name",
        ("spark-role",),
        ("spark-exec-id",),
        "sparkoperator.k8s.io/submission-id",
    ),
    _Operator("workflows.argoproj.io/workflow"),
    _Operator(_BATCH + "job-name", (), (_COMPLETION_INDEX,), _BATCH + "controller-uid"),
    _Operator("job-name", (), (_COMPLETION_INDEX,), "controller-uid"),
)
_NO_OPERATOR = _Operator("", (), (_POD_INDEX,))


def identify(pod: Json, now: datetime) -> PodInfo:
    """Also takes what the downward API gives: name, namespace, uid, labels and annotations."""
    metadata = pod["metadata"]
    labels = _labels(pod)
    operator = next((each for each in _OPERATORS if each.name in labels), _NO_OPERATOR)
    workload = labels.get(operator.name) or _controller_name(pod, labels)
    run = _path_safe(labels.get(RUN_LABEL) or workload or metadata["name"])
    replica = _path_safe(_replica(operator, labels))
    return PodInfo(
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        run=run,
        replica=replica,
        replica_id=replica_id(run, replica),
        submission=_submission(pod, operator, labels) if workload else metadata["uid"],
        created=time_of(metadata.get("creationTimestamp")) or now,
        gpus=_gpus(pod),
    )


def replica_id(run: str, replica: str) -> str | None:
    try:
        return uuid.uuid5(uuid.UUID(run), replica).hex
    except ValueError:
        return None


def attempts_of(pods: Iterable[PodInfo]) -> list[list[PodInfo]]:
    """One run's pods by attempt, oldest first. A pod with no submission joins the nearest."""
    ordered = sorted(pods, key=lambda pod: (pod.created, pod.name))
    known = [pod for pod in ordered if pod.submission]
    attempts: dict[str, list[PodInfo]] = {}
    for pod in ordered:
        submission = pod.submission
        if known and not submission:
            submission = min((abs(k.created - pod.created), k.submission) for k in known)[1]
        attempts.setdefault(submission, []).append(pod)
    return list(attempts.values())


def _labels(pod: Json) -> dict[str, str]:
    """The labels that have a value, with the indexes that older clusters keep elsewhere."""
    labels = {key: value for key, value in (dig(pod, "metadata", "labels") or {}).items() if value}
    if index := dig(pod, "metadata", "annotations", _COMPLETION_INDEX):
        labels.setdefault(_COMPLETION_INDEX, index)
    if _STATEFUL_POD in labels:
        labels.setdefault(_POD_INDEX, labels[_STATEFUL_POD].rpartition("-")[2])
    if labels.get("ray.io/node-type") == "head":
        labels.pop("ray.io/group", None)
    return labels


def _controller_name(pod: Json, labels: dict[str, str]) -> str | None:
    template_hash = labels.get("pod-template-hash")
    if controller := controller_of(pod):
        name = str(controller["name"])
    elif "spec" not in pod and labels.keys() & {"pod-template-hash", "controller-revision-hash"}:
        # The downward API gives no owners, but the built-in ones name their pods OWNER-SUFFIX.
        name = pod["metadata"]["name"].rpartition("-")[0]
    else:
        return None
    return name.removesuffix(f"-{template_hash}") if template_hash else name


def _replica(operator: _Operator, labels: dict[str, str]) -> str:
    kind = next((labels[label] for label in operator.types if label in labels), "main")
    return "-".join([kind.lower(), *(labels[x] for x in operator.indexes if x in labels)])


def _submission(pod: Json, operator: _Operator, labels: dict[str, str]) -> str:
    if operator.uid in labels:
        return labels[operator.uid]
    controller = controller_of(pod) or {}
    # Where one submission has several controllers, only one of them may stand for it.
    is_one_of_several = (
        (operator.name == _JOBSET + "jobset-name")
        or (operator.name == _KUBEFLOW + "job-name" and controller.get("kind") == "Job")
        or labels.get(_LWS + "worker-index", "0") != "0"
        or labels.get("dask.org/component", "scheduler") != "scheduler"
        or labels.get("spark-role") == "executor"
    )
    return "" if is_one_of_several else str(controller.get("uid", ""))


def _path_safe(name: str) -> str:
    """Kubernetes checks labels, but neither annotations nor the name in an owner reference."""
    return re.sub(r"^\.|[^A-Za-z0-9._-]", "_", name)[:253]


def _gpus(pod: Json) -> int:
    together = sum(map(_container_gpus, dig(pod, "spec", "containers") or []))
    return max([together, *map(_container_gpus, dig(pod, "spec", "initContainers") or [])])


def _container_gpus(container: Json) -> int:
    counts = [0]
    for side in ("requests", "limits"):
        for name, quantity in (dig(container, "resources", side) or {}).items():
            number = re.match(r"\d*\.?\d+", str(quantity))
            if "gpu" in name.lower() and number and float(number[0]) > 0:
                is_share = re.search("mem|core", name) or number[0] != str(quantity)
                counts.append(1 if is_share else math.ceil(float(number[0])))
    return max(counts)
