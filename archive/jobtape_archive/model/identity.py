"""Derives a pod's run, replica and submission from the pod alone, so all recorders agree."""

import math
import re
import uuid
from datetime import datetime

from jobtape_archive.model import operators
from jobtape_archive.model.fields import Json, controller_of, dig, time_of
from jobtape_archive.model.operators import COMPLETION_INDEX, POD_INDEX, Labels, Operator
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.model.quantities import parse_quantity

RUN_LABEL = "jobtape/run"
KIND_LABEL = "jobtape/kind"  # `inject` sets it to RayJob, which KubeRay's own labels do not tell
_STATEFUL_POD = "statefulset.kubernetes.io/pod-name"


def identify(pod: Json, now: datetime) -> PodInfo:
    """Return a pod's identity. The downward API's name, UID, labels and annotations are enough."""
    metadata, labels = pod["metadata"], _labels(pod)
    operator = operators.operator_of(labels)
    workload = _workload_name(pod, operator, labels)
    run = _path_safe(labels.get(RUN_LABEL) or workload or metadata["name"])
    replica = replica_name(pod)
    return PodInfo(
        namespace=metadata["namespace"],
        name=metadata["name"],
        uid=metadata["uid"],
        run=run,
        replica=replica,
        replica_id=_replica_id(run, replica),
        submission=_submission(pod, operator, labels) if workload else metadata["uid"],
        created=time_of(metadata.get("creationTimestamp")) or now,
        gpus=_gpus(pod),
    )


def replica_name(pod: Json, operators_labels: Labels | None = None) -> str:
    """Return the replica of a pod, or of a template once its operator has added these labels."""
    labels = _labels(pod) | (operators_labels or {})
    operator = operators.operator_of(labels)
    replica_type = next((labels[key] for key in operator.types if key in labels), "main")
    indexes = (labels[key] for key in operator.indexes if key in labels)
    return _path_safe("-".join([replica_type.lower(), *indexes]))


def is_of_a_ray_job(pod: Json) -> bool:
    """Tell whether a pod belongs to a RayJob, which is its owner's owner and is not named in it.

    A RayJob makes a new cluster and a new submitter each time that it is retried or resumed.
    """
    labels = _labels(pod)
    return "RayJob" in (labels.get(KIND_LABEL), labels.get("ray.io/originated-from-crd"))


def _labels(pod: Json) -> Labels:
    """Return the labels that have a value, with the indexes that older clusters keep elsewhere."""
    given = dig(pod, "metadata", "labels") or {}
    labels = {key: str(value) for key, value in given.items() if value not in (None, "")}
    if index := dig(pod, "metadata", "annotations", COMPLETION_INDEX):
        labels.setdefault(COMPLETION_INDEX, str(index))
    if _STATEFUL_POD in labels:
        labels.setdefault(POD_INDEX, labels[_STATEFUL_POD].rpartition("-")[2])
    if labels.get("ray.io/node-type") == "head":
        labels.pop("ray.io/group", None)
    return labels


def _workload_name(pod: Json, operator: Operator, labels: Labels) -> str | None:
    if operator is operators.RAY and is_of_a_ray_job(pod):
        from_cluster = re.sub(r"(-raycluster)?-[^-]+$", "", labels[operator.name])
        return labels.get(operators.RAY_SUBMITTER.name, from_cluster)
    if operator.name in labels:
        return labels[operator.name]
    template_hash = labels.get("pod-template-hash")
    if controller := controller_of(pod):
        name = str(controller["name"])
    elif "spec" not in pod and labels.keys() & {"pod-template-hash", "controller-revision-hash"}:
        # The downward API gives no owners, but the built-in ones name their pods OWNER-SUFFIX.
        name = pod["metadata"]["name"].rpartition("-")[0]
    else:
        return None
    return name.removesuffix(f"-{template_hash}") if template_hash else name


def _submission(pod: Json, operator: Operator, labels: Labels) -> str:
    """Return the UID of what was submitted, or "" if the pod does not tell."""
    if is_of_a_ray_job(pod):
        return ""
    if operator.uid in labels:
        return labels[operator.uid]
    # Spark's submission id is no use here: it changes at each retry.
    for owner in dig(pod, "metadata", "ownerReferences") or []:
        if owner.get("kind") == "SparkApplication":
            return str(owner["uid"])
    controller = controller_of(pod) or {}
    # Where one submission has several controllers, only one controller's UID may identify it.
    is_one_of_several = (
        operator is operators.JOB_SET
        or (operator is operators.KUBEFLOW and controller.get("kind") == "Job")
        or labels.get(operators.LEADER_WORKER_SET.indexes[1], "0") != "0"
        or labels.get(operators.DASK.types[0], "scheduler") != "scheduler"
        or (labels.get("spark-role") == "executor" and operator is not operators.SPARK)
    )
    return "" if is_one_of_several else str(controller.get("uid", ""))


def _replica_id(run: str, replica: str) -> str | None:
    try:
        return uuid.uuid5(uuid.UUID(run), replica).hex
    except ValueError:
        return None


def _path_safe(name: str) -> str:
    # Kubernetes checks labels, but neither annotations nor the name in an owner reference.
    return re.sub(r"^\.|[^A-Za-z0-9._-]", "_", name)[:253]


def _gpus(pod: Json) -> int:
    together = sum(map(_container_gpus, dig(pod, "spec", "containers") or []))
    return max([together, *map(_container_gpus, dig(pod, "spec", "initContainers") or [])])


def _container_gpus(container: Json) -> int:
    counts = [0]
    for side in ("requests", "limits"):
        for name, quantity in (dig(container, "resources", side) or {}).items():
            if "gpu" in name.lower() and (amount := parse_quantity(quantity)):
                is_share = re.search("mem|core", name) or str(quantity)[-1].isalpha()
                counts.append(1 if is_share else math.ceil(amount))
    return max(counts)
