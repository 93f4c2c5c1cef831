"""Every kind of workload that jobtape knows. To add one, add a row."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from jobtape.injection.kinds import operators, replicas
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig
from jobtape_archive.model.fields import Json
from jobtape_archive.model.operators import Labels


class WorkloadKind(NamedTuple):
    """What the injector needs to know of one kind."""

    templates: tuple[str, ...]
    """Where the pod templates are. `*` is every value of a mapping, `[]` every item of a list."""
    replicas: Callable[[Template], Iterable[Labels]] = replicas.unnumbered
    adapt: Callable[[Template, SidecarConfig, operators.EffectivePod], None] = operators.plain
    main: tuple[str, ...] | None = None
    """The container names that the operator treats as the main one. None if it has no rule."""
    native_from: str | None = ""
    """The first operator version that supports a native sidecar: "" for all, None for none."""
    fixed_size: bool = True
    """Whether the manifest determines how many replicas there will be."""
    made_template: str = ""
    """For a kind whose template is optional: the container name in the template that we add."""
    instead: str = ""
    """The advice to give the user if the workload has no pod template."""
    between: tuple[str, ...] = ()
    """The resources between this kind and its pods, such as the Jobs of a CronJob."""
    makes: tuple[str, ...] = ()
    """The kinds of workload that its controller makes, apart from pods."""
    rolls: bool = False
    """Whether its templates can be changed at any time, and apply to later pods."""
    is_pattern: bool = False
    """Whether it is only a schedule or template for other runs, and not a run itself."""


_JOBS, _RAY_CLUSTERS = ("jobs.batch",), "rayclusters.ray.io"


def _kubeflow(field: str, main: str, native_from: str = "training-operator 1.8") -> WorkloadKind:
    templates = (f"spec.{field}ReplicaSpecs.*.template",)
    return WorkloadKind(templates, replicas.kubeflow, operators.kubeflow, (main,), native_from)


def _ray(cluster: str, *more: str, instead: str = "") -> WorkloadKind:
    templates = (f"{cluster}.headGroupSpec.template", f"{cluster}.workerGroupSpecs[].template")
    row = WorkloadKind((*templates, *more), replicas.ray, operators.ray, (), "KubeRay 1.1")
    return row._replace(fixed_size=False, instead=instead, makes=("RayCluster", "Job"))


def _dask(*templates: str) -> WorkloadKind:
    makes = ("DaskCluster", "DaskWorkerGroup", "Deployment")
    return WorkloadKind(templates, replicas.dask, native_from=None, fixed_size=False, makes=makes)


def _volcano(spec: str) -> WorkloadKind:
    templates = (f"{spec}.tasks[].template",)
    return WorkloadKind(templates, replicas.volcano, operators.volcano, native_from="Volcano 1.9")


def _spark(spec: str) -> WorkloadKind:
    templates = (f"{spec}.driver.template", f"{spec}.executor.template")
    main = ("spark-kubernetes-driver", "spark-kubernetes-executor", "executor")
    row = WorkloadKind(templates, replicas.spark, operators.spark, main, "spark-operator 2.1")
    return row._replace(fixed_size=False, made_template="spark-kubernetes-{}")


_SERVICE = WorkloadKind(("spec.template",))
_ROLLING = _SERVICE._replace(rolls=True)
_RUNTIME = WorkloadKind(
    ("spec.template.spec.replicatedJobs[].template.spec.template",),
    replicas.job_set,
    operators.trainer,
    main=("node", "dataset-initializer", "model-initializer"),
    fixed_size=False,
    between=_JOBS,
    rolls=True,
    is_pattern=True,
)
_ARGO = WorkloadKind((), instead="Argo builds its pods itself. Record them with `jobtape collect`.")

KINDS: dict[tuple[str, str], WorkloadKind] = {
    ("", "Pod"): WorkloadKind(("",)),
    ("", "ReplicationController"): _SERVICE,
    ("batch", "Job"): WorkloadKind(("spec.template",), replicas.job),
    ("batch", "CronJob"): WorkloadKind(
        ("spec.jobTemplate.spec.template",),
        replicas.job,
        between=_JOBS,
        makes=("Job",),
        rolls=True,
        is_pattern=True,
    ),
    ("apps", "Deployment"): _ROLLING._replace(between=("replicasets.apps",), makes=("ReplicaSet",)),
    ("apps", "ReplicaSet"): _SERVICE,
    ("apps", "DaemonSet"): _ROLLING,
    ("apps", "StatefulSet"): _ROLLING._replace(replicas=replicas.stateful_set),
    ("jobset.x-k8s.io", "JobSet"): WorkloadKind(
        ("spec.replicatedJobs[].template.spec.template",),
        replicas.job_set,
        native_from="JobSet 0.3",
        between=_JOBS,
        makes=("Job",),
    ),
    ("leaderworkerset.x-k8s.io", "LeaderWorkerSet"): WorkloadKind(
        ("spec.leaderWorkerTemplate.leaderTemplate", "spec.leaderWorkerTemplate.workerTemplate"),
        replicas.leader_worker_set,
        operators.leader_worker_set,
        between=("statefulsets.apps",),
        makes=("StatefulSet",),
        rolls=True,
    ),
    ("kubeflow.org", "TFJob"): _kubeflow("tf", "tensorflow"),
    ("kubeflow.org", "PyTorchJob"): _kubeflow("pytorch", "pytorch"),
    ("kubeflow.org", "MXJob"): _kubeflow("mx", "mxnet"),
    ("kubeflow.org", "XGBoostJob"): _kubeflow("xgb", "xgboost"),
    ("kubeflow.org", "PaddleJob"): _kubeflow("paddle", "paddle"),
    ("kubeflow.org", "JAXJob"): _kubeflow("jax", "jax", native_from=""),
    ("kubeflow.org", "MPIJob"): WorkloadKind(
        ("spec.mpiReplicaSpecs.*.template",),
        replicas.mpi,
        operators.mpi,
        main=(),
        native_from="mpi-operator 0.5 or training-operator 1.8",
        between=_JOBS,
        makes=("Job",),
    ),
    ("trainer.kubeflow.org", "TrainingRuntime"): _RUNTIME,
    ("trainer.kubeflow.org", "ClusterTrainingRuntime"): _RUNTIME,
    ("trainer.kubeflow.org", "TrainJob"): WorkloadKind(
        (),
        instead="A TrainJob has no pod template. Inject the runtime that its runtimeRef names.",
        makes=("JobSet",),
    ),
    ("ray.io", "RayCluster"): _ray("spec"),
    ("ray.io", "RayService"): _ray("spec.rayClusterConfig")._replace(between=(_RAY_CLUSTERS,)),
    ("ray.io", "RayJob"): _ray(
        "spec.rayClusterSpec",
        "spec.submitterPodTemplate",
        instead="It runs on an existing RayCluster. Inject that cluster.",
    )._replace(between=(_RAY_CLUSTERS, *_JOBS)),
    ("kubernetes.dask.org", "DaskCluster"): _dask("spec.scheduler", "spec.worker"),
    ("kubernetes.dask.org", "DaskWorkerGroup"): _dask("spec.worker"),
    ("kubernetes.dask.org", "DaskJob"): _dask(
        "spec.job", "spec.cluster.spec.scheduler", "spec.cluster.spec.worker"
    ),
    ("batch.volcano.sh", "Job"): _volcano("spec"),
    ("batch.volcano.sh", "CronJob"): _volcano("spec.jobTemplate.spec")._replace(
        between=("jobs.batch.volcano.sh",), makes=("Job",), rolls=True, is_pattern=True
    ),
    ("sparkoperator.k8s.io", "SparkApplication"): _spark("spec"),
    ("sparkoperator.k8s.io", "ScheduledSparkApplication"): _spark("spec.template")._replace(
        between=("sparkapplications.sparkoperator.k8s.io",),
        makes=("SparkApplication",),
        rolls=True,
        is_pattern=True,
    ),
    ("argoproj.io", "Workflow"): _ARGO,
    ("argoproj.io", "CronWorkflow"): _ARGO._replace(is_pattern=True),
    ("argoproj.io", "WorkflowTemplate"): _ARGO._replace(is_pattern=True),
    ("argoproj.io", "ClusterWorkflowTemplate"): _ARGO._replace(is_pattern=True),
}


def kind_of(found: Json) -> WorkloadKind | None:
    """Return the WorkloadKind of an object or owner reference, or None if it is unknown."""
    return KINDS.get((str(found.get("apiVersion")).rpartition("/")[0], str(found.get("kind"))))
