"""What each operator expects of its pods."""

import logging

import pytest

from jobtape import inject
from jobtape_archive.errors import UsageError
from tests.support.manifests import (
    config,
    flag,
    listing,
    pod,
    pod_specs,
    sidecars,
    template,
    workload,
)


def kubeflow(kind, field, version="v1", spec=None, **counts):
    specs = {name: {"replicas": n, "template": template()} for name, n in counts.items()}
    return workload(
        f"kubeflow.org/{version}", kind, {f"{field}ReplicaSpecs": specs, **(spec or {})}
    )


def ray_spec(**more):
    group = {"groupName": "gpu", "replicas": 2, "template": template("worker", "helper")}
    head = {"template": template("head", "helper")}
    return {"headGroupSpec": head, "workerGroupSpecs": [group], **more}


def volcano(**task):
    tasks = [{"name": "worker", "replicas": 2, "template": template(), **task}]
    return workload("batch.volcano.sh/v1alpha1", "Job", {"tasks": tasks})


def spark(driver=None, **spec):
    spec = {"driver": driver or {}, "executor": {"instances": 2}, **spec}
    return workload("sparkoperator.k8s.io/v1beta2", "SparkApplication", spec)


def accounts(manifest, **settings):
    _, binding, _ = inject(listing(manifest), config(**settings))["items"]
    return [subject["name"] for subject in binding["subjects"]]


DASK = workload(
    "kubernetes.dask.org/v1", "DaskCluster", {"scheduler": template(), "worker": template()}
)


def test_the_group_decides_and_not_the_kind_alone():
    stranger = workload("example.com/v1", "Job", {"template": template()})
    spec = {"jobTemplate": {"spec": volcano()["spec"]}}

    assert inject(stranger, config()) == stranger
    assert (
        len(sidecars(inject(workload("batch.volcano.sh/v1alpha1", "CronJob", spec), config()))) == 1
    )


@pytest.mark.parametrize(
    ("api_version", "kind", "field", "main"),
    [
        ("kubeflow.org/v1", "PyTorchJob", "pytorchReplicaSpecs", "pytorch"),
        ("kubeflow.org/v2beta1", "MPIJob", "mpiReplicaSpecs", "first"),
        ("v1", "Pod", None, "hinted"),
    ],
)
def test_the_main_container_is_the_one_that_the_operator_takes(api_version, kind, field, main):
    body = template("first", "hinted", "pytorch")
    body["metadata"] = {"annotations": {"kubectl.kubernetes.io/default-container": "hinted"}}
    manifest = workload(api_version, kind, {field: {"Worker": {"template": body}}})

    (sidecar,) = sidecars(inject(manifest if field else manifest | body, config()))

    assert flag(sidecar, "--container-id") == main


@pytest.mark.parametrize("form", ["native", "classic"])
def test_a_controller_that_takes_the_first_container_still_finds_it_after_two_passes(form):
    cluster, chosen = workload("ray.io/v1", "RayCluster", ray_spec()), config(sidecar=form)

    once = inject(cluster, chosen)

    for before, after in zip(pod_specs(cluster), pod_specs(once), strict=True):
        assert after["containers"][:2] == before["containers"]
        (sidecar,) = sidecars(after)
        assert not [key for key in sidecar if key.endswith("Probe") or key == "lifecycle"]
    assert inject(once, chosen) == once


def test_dask_gets_a_classic_sidecar_and_is_refused_a_native_one():
    result = inject(DASK, config())

    assert [spec["containers"][-1]["name"] for spec in pod_specs(result)] == ["jobtape"] * 2
    assert not any("restartPolicy" in sidecar for sidecar in sidecars(result))
    with pytest.raises(UsageError, match="would never start"):
        inject(DASK, config(sidecar="native"))


@pytest.mark.parametrize(
    ("manifest", "notice"),
    [
        (kubeflow("TFJob", "tf", Worker=1), "needs training-operator 1.8 or later"),
        (
            kubeflow("TFJob", "tf", spec={"runPolicy": {"backoffLimit": 1}}, Worker=1),
            "backoffLimit",
        ),
        (workload("argoproj.io/v1alpha1", "Workflow", {}), "Record them with `jobtape collect`"),
        (workload("trainer.kubeflow.org/v1alpha1", "TrainJob", {}), "Inject the runtime"),
        (workload("ray.io/v1", "RayJob", {"clusterSelector": {"a": "b"}}), "Inject that cluster"),
        (
            workload(
                "ray.io/v1",
                "RayService",
                {"rayClusterConfig": ray_spec(enableInTreeAutoscaling=True)},
            ),
            "Name an existing account",
        ),
        (workload("batch/v1", "job", {"template": template()}), "does not know this kind"),
        (spark(sparkVersion="2.4.5"), "not injected. Spark 2"),
        (pod(os={"name": "windows"}), "not injected. The sidecar runs on Linux only"),
    ],
    ids=lambda value: value if isinstance(value, str) else value["kind"],
)
def test_the_user_is_told_what_a_manifest_cannot_settle(manifest, notice, caplog):
    with caplog.at_level(logging.INFO, "jobtape.inject"):
        result = inject(manifest, config())

    assert notice in caplog.text
    assert (result == manifest) == ("not injected" in caplog.text)


def test_a_ray_job_on_an_existing_cluster_has_its_submitter_injected():
    spec = {"clusterSelector": {"a": "b"}, "submitterPodTemplate": template()}

    assert len(sidecars(inject(workload("ray.io/v1", "RayJob", spec), config()))) == 1


def test_volcano_gets_whole_cpus_under_a_topology_policy():
    manifest = volcano(topologyPolicy="single-numa-node")

    result = inject(manifest, config(outputs="/out", restore=True))

    for container in sidecars(result) + sidecars(result, "jobtape-restore"):
        assert (
            container["resources"]["requests"]["cpu"]
            == container["resources"]["limits"]["cpu"]
            == "1"
        )
    with pytest.raises(UsageError, match="whole CPUs"):
        inject(manifest, config(resources="cpu=500m"))


def test_a_classic_sidecar_may_not_take_over_volcanos_exit_code():
    manifest = volcano(policies=[{"exitCode": 3, "action": "RestartJob"}])

    assert sidecars(inject(manifest, config()))
    with pytest.raises(UsageError, match="name sorts first"):
        inject(manifest, config(sidecar="classic"))


def test_rights_go_to_the_accounts_that_operators_make():
    autoscaled = workload("ray.io/v1", "RayCluster", ray_spec(enableInTreeAutoscaling=True))

    assert accounts(autoscaled) == ["default", "train"]
    assert accounts(autoscaled, service_account="ours") == ["ours"]
    assert accounts(kubeflow("MPIJob", "mpi", Launcher=1, Worker=1)) == [
        "default",
        "train-launcher",
    ]
    assert accounts(kubeflow("MPIJob", "mpi", "v2beta1", Launcher=1, Worker=1)) == ["default"]
    assert accounts(spark({"serviceAccount": "spark"})) == ["spark"]


def test_spark_gets_a_template_so_that_the_sidecars_own_volumes_are_not_dropped():
    mounts = [{"name": "data", "mountPath": "/data"}]
    manifest = spark({"securityContext": {"runAsUser": 185}, "volumeMounts": mounts})

    driver = inject(manifest, config(outputs="/data/out"))["spec"]["driver"]["template"]["spec"]

    (sidecar,) = sidecars(driver)
    assert driver["containers"] == [{"name": "spark-kubernetes-driver"}]
    assert sidecar["securityContext"]["runAsUser"] == 185
    assert sidecar["resources"]["requests"] == sidecar["resources"]["limits"]
    assert {m["name"] for m in sidecar["volumeMounts"]} == {
        "data",
        *(v["name"] for v in driver["volumes"]),
    }


INDEXED = {"completionMode": "Indexed", "completions": 64, "template": template()}
JOBS = [
    {
        "name": "node",
        "replicas": 2,
        "template": {"spec": {"completions": 2, "template": template()}},
    }
]
GROUPS = {"size": 3, "leaderTemplate": template(), "workerTemplate": template()}
MPI_JOBS = [
    {"name": n, "template": {"spec": {"template": template()}}} for n in ("node", "launcher")
]


def runtime(**mpi):
    spec = {"mlPolicy": {"mpi": mpi}, "template": {"spec": {"replicatedJobs": MPI_JOBS}}}
    return workload("trainer.kubeflow.org/v1alpha1", "TrainingRuntime", spec)


def volcano_with(launcher):
    job = volcano()
    job["spec"]["tasks"].insert(0, {"name": launcher, "replicas": 1, "template": template()})
    return job


@pytest.mark.parametrize(
    ("manifest", "writers", "replicas"),
    [
        (workload("batch/v1", "Job", {"template": template()}), None, "main"),
        (workload("batch/v1", "Job", INDEXED), "all", "main-0..63"),
        (workload("batch/v1", "Job", INDEXED | {"completions": 10**9}), None, "main-0"),
        (
            workload(
                "apps/v1",
                "StatefulSet",
                {"replicas": 2, "ordinals": {"start": 5}, "template": template()},
            ),
            None,
            "main-5..6",
        ),
        (kubeflow("PyTorchJob", "pytorch", Worker=3, Master=1), "worker-1", "master-0,worker-0..2"),
        (
            kubeflow("TFJob", "tf", Evaluator=1, PS=1, Worker=2),
            None,
            "worker-0..1,ps-0,evaluator-0",
        ),
        (kubeflow("MPIJob", "mpi", Launcher=1, Worker=2), None, "worker-0..1,launcher"),
        (kubeflow("MPIJob", "mpi", Launcher=1, Worker=2), "all", "worker-0..1"),
        (
            kubeflow(
                "MPIJob", "mpi", "v2beta1", {"runLauncherAsWorker": True}, Launcher=1, Worker=2
            ),
            "all",
            "launcher-0,worker-1..2",
        ),
        (
            workload("jobset.x-k8s.io/v1alpha2", "JobSet", {"replicatedJobs": JOBS}),
            "all",
            "node-0-0..1,node-1-0..1",
        ),
        (
            workload(
                "leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", {"leaderWorkerTemplate": GROUPS}
            ),
            "all",
            "main-0-0..2",
        ),
        (workload("ray.io/v1", "RayCluster", ray_spec()), None, "head,gpu-0..1"),
        (volcano(), "all", "worker-0..1"),
        (volcano(replicas=3.0), "all", "worker-0..2"),
        (volcano_with("mpimaster"), None, "worker-0..1,mpimaster-0"),
        (volcano_with("launcher"), "all", "worker-0..1"),
        (runtime(), None, "node-0-0,launcher-0-0"),
        (runtime(runLauncherAsNode=True), None, "launcher-0-0,node-0-0"),
        (spark(), None, "driver,executor-1..2"),
    ],
    ids=lambda value: value["kind"] if isinstance(value, dict) else value,
)
def test_every_sidecar_is_given_the_replicas_with_rank_zero_first(manifest, writers, replicas):
    result = inject(manifest, config(outputs="/out", checkpoints="*", checkpoint_writers=writers))

    assert {flag(sidecar, "--replicas") for sidecar in sidecars(result)} == {replicas}


def test_writers_that_could_never_all_publish_are_refused():
    def writing(writers, **more):
        return config(outputs="/out", checkpoints="*", checkpoint_writers=writers, **more)

    elastic = kubeflow(
        "PyTorchJob", "pytorch", spec={"elasticPolicy": {"maxReplicas": 9}}, Worker=2
    )

    with pytest.raises(UsageError, match="Did you mean --checkpoint-writers worker-0"):
        inject(elastic, writing("wrker-0"))
    with pytest.raises(UsageError, match="--replicas"):
        inject(elastic, writing("all"))
    (sidecar,) = sidecars(inject(elastic, writing("all", replicas="worker-0..3")))
    assert flag(sidecar, "--replicas") == "worker-0..3"
