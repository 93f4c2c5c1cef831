import uuid

import pytest

from jobtape_archive.model.runs import attempts_of
from tests.support.pod_objects import api_pod, identify, owner, uid_of

B, J = "batch.kubernetes.io/", "jobset.sigs.k8s.io/"
L, K = "leaderworkerset.sigs.k8s.io/", "training.kubeflow.org/"
JOB = {B + "job-name": "inner", B + "controller-uid": "job-uid"}
RAY = {"ray.io/cluster": "run", "ray.io/originated-from-cr-name": "other"}
SPARK = {"sparkoperator.k8s.io/app-name": "run"}

KINDS = {
    "job": ({B + "job-name": "run"}, "main"),
    "old job": ({"job-name": "run"}, "main"),
    "indexed job": ({B + "job-name": "run", B + "job-completion-index": "2"}, "main-2"),
    "own label": ({"jobtape/run": "run", **JOB}, "main"),
    "jobset": (
        {**JOB, J + "jobset-name": "run", J + "replicatedjob-name": "node", J + "job-index": "1"}
        | {B + "job-completion-index": "3"},
        "node-1-3",
    ),
    "lws": ({L + "name": "run", L + "group-index": "1", L + "worker-index": "0"}, "main-1-0"),
    "pytorch": (
        {K + "job-name": "run", K + "replica-type": "worker", K + "replica-index": "0"}
        | {K + "job-role": "master"},
        "worker-0",
    ),
    "mpi launcher": ({**JOB, K + "job-name": "run", K + "job-role": "launcher"}, "launcher"),
    "ray head": ({**RAY, "ray.io/node-type": "head", "ray.io/group": "headgroup"}, "head"),
    "ray worker": (
        {**RAY, "ray.io/node-type": "worker", "ray.io/group": "gpu"}
        | {"ray.io/worker-group-replica-index": "4"},
        "gpu-4",
    ),
    "ray submitter": ({**JOB, "ray.io/originated-from-cr-name": "run"}, "main"),
    "dask": ({"dask.org/cluster-name": "run", "dask.org/component": "job-runner"}, "job-runner"),
    "volcano": (
        {"volcano.sh/job-name": "run", "volcano.sh/task-spec": "ps", "volcano.sh/task-index": "1"},
        "ps-1",
    ),
    "spark": ({**SPARK, "spark-role": "executor", "spark-exec-id": "7"}, "executor-7"),
    "argo": ({"workflows.argoproj.io/workflow": "run"}, "main"),
}


def bare(pod):
    keys = ("name", "namespace", "uid", "labels")
    return {"metadata": {key: pod["metadata"][key] for key in keys}}


@pytest.mark.parametrize(("labels", "replica"), KINDS.values(), ids=KINDS)
def test_an_operators_labels_name_the_run_and_the_replica(labels, replica):
    pod = api_pod(labels=labels, controller=owner("Any", "controller"))

    for seen in (pod, bare(pod)):
        assert (identify(seen).run, identify(seen).replica) == ("run", replica)


@pytest.mark.parametrize(
    ("name", "controller", "labels", "replica"),
    [
        ("web-5d4f-x7k2p", "web-5d4f", {"pod-template-hash": "5d4f"}, "main"),
        ("web-x7k2p", "web", {"controller-revision-hash": "6b"}, "main"),
        (
            "web-3",
            "web",
            {"controller-revision-hash": "web-6b", "statefulset.kubernetes.io/pod-name": "web-3"},
            "main-3",
        ),
    ],
)
def test_a_service_is_named_after_its_controller(name, controller, labels, replica):
    pod = api_pod(name=name, labels=labels, controller=owner("Any", controller))

    for seen in (pod, bare(pod)):
        assert (identify(seen).run, identify(seen).replica) == ("web", replica)


def test_a_lone_pod_is_its_own_run_and_submission():
    info = identify(api_pod(name="solo", labels={"jobtape/run": ""}))

    assert (info.run, info.replica, info.submission) == ("solo", "main", uid_of("solo"))


def test_unchecked_names_cannot_leave_their_folder():
    pod = api_pod(controller=owner("Any", "../../x"))
    indexed = api_pod(labels=JOB)
    indexed["metadata"]["annotations"] = {B + "job-completion-index": "/../1"}

    assert identify(pod).run == "_._.._x"
    assert identify(indexed).replica == "main-_.._1"


def test_a_run_named_by_a_uuid_gives_its_replicas_ids():
    run = uuid.uuid4()

    assert identify(api_pod(labels={"jobtape/run": run.hex})).replica_id == (
        uuid.uuid5(run, "main").hex
    )
    assert identify(api_pod()).replica_id is None


@pytest.mark.parametrize(
    ("resources", "gpus"),
    [
        ({"limits": {"nvidia.com/gpu": "8"}, "requests": {"nvidia.com/gpu": "8", "cpu": "9"}}, 8),
        ({"requests": {"gpu.intel.com/i915": "2"}}, 2),
        ({"limits": {"nvidia.com/gpu": "2", "nvidia.com/gpumem": "3000"}}, 2),
        ({"limits": {"aliyun.com/gpu-mem": "3k"}}, 1),
        ({"limits": {"nvidia.com/gpu": "0"}}, 0),
    ],
)
def test_gpus_are_counted_once_and_their_memory_is_not(resources, gpus):
    assert identify(api_pod(main={"resources": resources})).gpus == gpus


def attempts(*pods):
    return [[pod.name for pod in attempt] for attempt in attempts_of(map(identify, pods))]


def test_a_jobsets_restart_is_the_same_attempt_and_a_new_submission_is_not():
    def pod(name, created, uid):
        labels = {J + "jobset-name": "run", J + "jobset-uid": uid, B + "controller-uid": name}
        return api_pod(name=name, created=created, labels=labels, controller=owner("Job", name))

    assert attempts(pod("c", 9, "2"), pod("a", 0, "1"), pod("b", 5, "1")) == [["a", "b"], ["c"]]


def test_an_mpi_launcher_joins_its_workers_though_a_job_owns_it():
    def pod(name, created, kind):
        labels = {K + "job-name": "run"}
        return api_pod(name=name, created=created, labels=labels, controller=owner(kind, name))

    pods = pod("w", 0, "MPIJob"), pod("l", 2, "Job"), pod("L", 99, "Job"), pod("W", 100, "MPIJob")

    assert attempts(*pods) == [["w", "l"], ["L", "W"]]


def test_a_late_spark_executor_stays_with_its_driver():
    def pod(name, created, controller, role):
        labels = SPARK | {"spark-role": role}
        return api_pod(name=name, created=created, labels=labels, controller=controller)

    first = pod("d", 0, owner("SparkApplication", "first"), "driver")
    second = pod("D", 1000, owner("SparkApplication", "second"), "driver")

    assert attempts(first, pod("e", 990, owner("Pod", "d"), "executor"), second) == [
        ["d", "e"],
        ["D"],
    ]
