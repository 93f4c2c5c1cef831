"""The injector names replicas as the recorders will, and lets the sidecar read its workload."""

import gzip
import json
import logging

import pytest

from jobtape import inject
from jobtape.injection.kinds.table import KINDS
from jobtape.injection.rbac import owner_resources
from tests.support.manifests import (
    SHARED,
    config,
    flag,
    listing,
    needs_public_files,
    pod,
    sidecars,
    template,
    workload,
)
from tests.support.pod_objects import api_pod, identify

KUBEFLOW = "training.kubeflow.org/"
MASTER = {KUBEFLOW + "job-name": "train", KUBEFLOW + "replica-type": "master"}
SAVES = {"outputs": "/out", "checkpoints": "step-*"}
JOB = workload("batch/v1", "Job", {"template": template()})


@pytest.mark.parametrize("index", ["0", 0])
def test_a_bare_pod_with_an_operators_labels_has_the_recorders_name(index):
    manifest = pod()
    manifest["metadata"]["labels"] = MASTER | {KUBEFLOW + "replica-index": index}

    (sidecar,) = sidecars(inject(manifest, config(**SAVES)))

    recorded = identify(api_pod(labels=MASTER | {KUBEFLOW + "replica-index": "0"}))
    assert flag(sidecar, "--replicas") == recorded.replica == "master-0"


def test_a_templates_own_labels_count_as_they_will_on_its_pods():
    spec = {"template": template() | {"metadata": {"labels": MASTER}}}

    (sidecar,) = sidecars(inject(workload("batch/v1", "Job", spec), config(**SAVES)))

    recorded = identify(api_pod(labels=MASTER | {"batch.kubernetes.io/job-name": "train"}))
    assert flag(sidecar, "--replicas") == recorded.replica == "master"


def ray_cluster(hosts, replicas):
    group = {"groupName": "gpu", "replicas": replicas, "numOfHosts": hosts, "template": template()}
    return workload("ray.io/v1", "RayCluster", {"workerGroupSpecs": [group]})


@pytest.mark.parametrize(
    ("hosts", "replicas", "given", "writers", "names", "writer"),
    [
        (2, 1, None, None, "gpu-0-0..1", None),
        (2, 1, "gpu-0", "all", "gpu-0-0..1", "all"),
        (2, 1, "gpu-0..1", "all", "gpu-0-0..1,gpu-1-0..1", "all"),
        (2, 2, "gpu", "all", "gpu-0-0..1,gpu-1-0..1", "all"),
        (2, 1, "gpu-0-0..1", "all", "gpu-0-0..1", "all"),
        (2, 2, None, "gpu-1", "gpu-0-0..1,gpu-1-0..1", "gpu-1-0"),
        (1, 2, "gpu", "all", "gpu-0..1", "all"),
        (1, 2, "gpu-0..1", "all", "gpu-0..1", "all"),
        (1, 2, "gpu", None, "gpu", None),
    ],
)
def test_each_host_of_a_ray_group_is_a_replica(hosts, replicas, given, writers, names, writer):
    settings = config(**SAVES, replicas=given, checkpoint_writers=writers)

    once = inject(ray_cluster(hosts, replicas), settings)

    (sidecar,) = sidecars(once)
    assert (flag(sidecar, "--replicas"), flag(sidecar, "--checkpoint-writers")) == (names, writer)
    assert inject(once, settings) == once


def test_the_recorders_tell_a_ray_groups_hosts_apart():
    labels = {"ray.io/cluster": "train", "ray.io/group": "gpu"}
    labels["ray.io/worker-group-replica-index"] = "0"

    pods = [api_pod(labels=labels | {"ray.io/replica-host-index": host}) for host in "01"]

    assert [identify(each).replica for each in pods] == ["gpu-0-0", "gpu-0-1"]


def test_the_user_is_told_that_old_kuberay_gives_workers_no_index(caplog):
    with caplog.at_level(logging.INFO, "jobtape.inject"):
        inject(ray_cluster(2, 1), config(**SAVES))

    assert "KubeRay 1.6" in caplog.text


def owners_in_the_role(manifest, **settings):
    rules = inject(listing(manifest), config(**settings))["items"][0]["rules"]
    return [(r["apiGroups"], r["resources"], r["verbs"]) for r in rules if r["apiGroups"] != [""]]


def test_the_role_may_get_the_workload_and_what_lies_between():
    cron = workload("batch/v1", "CronJob", {"jobTemplate": {"spec": JOB["spec"]}})

    assert owners_in_the_role(JOB) == [(["batch"], ["jobs"], ["get"])]
    assert [rule[1] for rule in owners_in_the_role(cron)] == [["cronjobs"], ["jobs"]]
    assert owners_in_the_role(JOB, monitor_spec=False) == owners_in_the_role(pod()) == []


def test_a_ray_jobs_sidecar_may_always_ask_which_submission_it_belongs_to():
    spec = {"rayClusterSpec": {"headGroupSpec": {"template": template()}}}

    rights = owners_in_the_role(workload("ray.io/v1", "RayJob", spec), monitor_spec=False)

    assert rights == [(["ray.io"], ["rayclusters"], ["get"])]


@needs_public_files
def test_each_kinds_resource_is_named_as_in_its_definition():
    specs = [json.loads(gzip.decompress(p.read_bytes()))["spec"] for p in SHARED.glob("crds/*.gz")]
    specs = [spec for spec in specs if (spec["group"], spec["names"]["kind"]) in KINDS]

    assert len(specs) > 10
    for spec in specs:
        manifest = workload(f"{spec['group']}/v1", spec["names"]["kind"], {})
        plural = f"{spec['names']['plural']}.{spec['group']}"
        assert owner_resources(manifest, ()) == [plural] or "runtimes" in plural


def pytorch_job(**spec):
    roles = {"Master": {"template": template()}, "Worker": {"replicas": 2, "template": template()}}
    return workload("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": roles, **spec})


@pytest.mark.parametrize(
    ("settings", "writers"),
    [
        ({"trainer": "deepspeed"}, ["--checkpoint-writers=all"]),
        (
            {"trainer": "deepspeed", "checkpoint_writers": "worker-1"},
            ["--checkpoint-writers=worker-1"],
        ),
        ({"trainer": "deepspeed", "outputs_shared": True}, []),
        ({"trainer": "lightning"}, []),
    ],
)
def test_a_trainer_that_saves_on_every_node_makes_every_replica_a_writer(settings, writers):
    for sidecar in sidecars(inject(pytorch_job(), config(outputs="/out", **settings))):
        assert flag(sidecar, "--trainer") == settings["trainer"]
        assert flag(sidecar, "--replicas") == "master-0,worker-0..1"
        assert [arg for arg in sidecar["args"] if "writers" in arg] == writers


def test_an_elastic_job_is_told_that_only_its_first_replica_counts(caplog):
    caplog.set_level(logging.INFO)
    manifest = pytorch_job(elasticPolicy={"minReplicas": 1})

    injected = inject(manifest, config(outputs="/out", trainer="huggingface"))

    assert {flag(each, "--checkpoint-writers") for each in sidecars(injected)} == {"master-0"}
    assert "huggingface saves on every node" in caplog.text


@pytest.mark.parametrize("off", ["jobtape/trainer", "jobtape/checkpoints"])
def test_an_annotation_turns_a_trainers_checkpoints_off(off):
    manifest = pod()
    manifest["metadata"]["annotations"] = {off: ""}

    injected = inject(manifest, config(outputs="/out", trainer="orbax", keep_checkpoints=2))

    assert not [arg for arg in sidecars(injected)[0]["args"] if "trainer" in arg or "keep" in arg]
