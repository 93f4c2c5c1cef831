"""Which objects the webhook touches."""

from jobtape.injection.kinds.table import kind_of
from jobtape_archive.model.fields import Json, controller_of, dig
from jobtape_archive.model.operators import LEADER_WORKER_SET, SPARK

_SYSTEM_PREFIXES = ("kube-", "openshift-")
_MIRROR = "kubernetes.io/config.mirror"


def is_ours_to_admit(request: Json) -> bool:
    """Tell whether this is the object in which a workload's sidecar belongs.

    An object that a known kind created is skipped. Its owner was already handled, and may have
    annotations that it lacks. And changing a ReplicaSet makes its Deployment create more for ever.
    """
    found, owner = request["object"], controller_of(request["object"])
    if request.get("subResource") or str(request.get("namespace")).startswith(_SYSTEM_PREFIXES):
        return False
    if dig(found, "metadata", "deletionTimestamp") or dig(
        found, "metadata", "annotations", _MIRROR
    ):
        return False
    return bool(kind_of(found)) and not (owner and _is_made_from_its_template(found, owner))


def _is_made_from_its_template(found: Json, owner: Json) -> bool:
    if not (kind := kind_of(owner)):
        return False
    if owner["kind"] == "Pod":  # Spark's driver, or the leader of a LeaderWorkerSet
        labels = dig(found, "metadata", "labels") or {}
        return SPARK.types[0] in labels or LEADER_WORKER_SET.name in labels
    # A TrainJob has no template, so the JobSet that it makes stands for it.
    return found["kind"] == "Pod" or bool(kind.templates and found["kind"] in kind.makes)
