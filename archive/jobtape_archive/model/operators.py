"""The labels that operators put on their pods. The injector uses this table too."""

from typing import NamedTuple

Labels = dict[str, str]

_BATCH = "batch.kubernetes.io/"
_JOB_SET = "jobset.sigs.k8s.io/"
_LWS = "leaderworkerset.sigs.k8s.io/"
_KUBEFLOW = "training.kubeflow.org/"
COMPLETION_INDEX = _BATCH + "job-completion-index"
POD_INDEX = "apps.kubernetes.io/pod-index"


class Operator(NamedTuple):
    """The keys of one operator's labels."""

    name: str  # of the workload
    types: tuple[str, ...] = ()  # of the replica: the first that is present
    indexes: tuple[str, ...] = ()  # of the replica: all that are present
    uid: str = ""  # of the workload

    def labels(self, replica_type: object, *indexes: int | None) -> Labels:
        """Return the labels of the pod with this type and these indexes. None leaves one out."""
        pairs = [*zip(self.types, [replica_type], strict=False), (self.name, "workload")]
        pairs += zip(self.indexes, indexes, strict=False)
        return {key: str(value) for key, value in pairs if key and value is not None}


JOB = Operator(_BATCH + "job-name", (), (COMPLETION_INDEX,), _BATCH + "controller-uid")
JOB_SET = Operator(
    _JOB_SET + "jobset-name",
    (_JOB_SET + "replicatedjob-name",),
    (_JOB_SET + "job-index", COMPLETION_INDEX),
    _JOB_SET + "jobset-uid",
)
LEADER_WORKER_SET = Operator(_LWS + "name", (), (_LWS + "group-index", _LWS + "worker-index"))
KUBEFLOW = Operator(
    _KUBEFLOW + "job-name",
    (_KUBEFLOW + "replica-type", _KUBEFLOW + "job-role"),
    (_KUBEFLOW + "replica-index",),
)
RAY = Operator(
    "ray.io/cluster",
    ("ray.io/group", "ray.io/node-type"),
    ("ray.io/worker-group-replica-index", "ray.io/replica-host-index"),
)
RAY_SUBMITTER = Operator("ray.io/originated-from-cr-name", uid=JOB.uid)
DASK = Operator("dask.org/cluster-name", ("dask.org/component",))
VOLCANO = Operator("volcano.sh/job-name", ("volcano.sh/task-spec",), ("volcano.sh/task-index",))
SPARK = Operator("sparkoperator.k8s.io/app-name", ("spark-role",), ("spark-exec-id",))
ARGO = Operator("workflows.argoproj.io/workflow")
OLD_JOB = Operator("job-name", (), (COMPLETION_INDEX,), "controller-uid")
NONE = Operator("", (), (POD_INDEX,))

# Some operators make Jobs or StatefulSets, whose labels their pods have too: the outermost first.
_OUTER = (JOB_SET, LEADER_WORKER_SET, KUBEFLOW, RAY, RAY_SUBMITTER, DASK, VOLCANO, SPARK, ARGO)


def operator_of(labels: Labels) -> Operator:
    """Return the operator that made the pod with these labels."""
    return next((each for each in (*_OUTER, JOB, OLD_JOB) if each.name in labels), NONE)
