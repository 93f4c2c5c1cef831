"""The chart's webhook. It is one test, since a webhook sees every labelled namespace."""

import json
import subprocess

import pytest

from jobtape.workloads.rerun.cleaning import as_submitted
from tests.support.chart import install, installed
from tests.support.cluster import IMAGE, Namespace, container, job, kubectl, pod
from tests.support.definitions import public_workloads, with_definitions
from tests.support.manifests import PUBLIC, listing, pod_specs, sidecars, workload
from tests.support.processes import eventually, jobtape
from tests.support.user import as_file


def training(name, **annotations):
    """With an init container and a volume, whose order a second apply must not upset."""
    mounts = [{"name": "scratch", "mountPath": "/scratch"}]
    spec = {
        "initContainers": [container("true", "prepare")],
        "containers": [
            container("echo trained; echo weights >/outputs/model", volumeMounts=mounts)
        ],
        "volumes": [{"name": "scratch", "emptyDir": {}}],
    }
    made = job(name, "", spec)
    made["metadata"]["annotations"] = {"jobtape/outputs": "/outputs", **annotations}
    return made


def unrecorded(name, **annotations):
    made = job(name, "true")
    made["metadata"]["annotations"] = annotations
    return made


def apply(namespace, manifest, *flags):
    """The stored object, and the warnings."""
    command = ["kubectl", "-n", namespace.name, "apply", "-f-", "-o=json", *flags]
    result = subprocess.run(command, input=as_file(manifest), capture_output=True, timeout=60)
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout), result.stderr.decode()


def admitted(namespace, manifest):
    return apply(namespace, manifest, "--dry-run=server")[0]


@pytest.mark.takes(seconds=150)
@pytest.mark.usefixtures("sole_webhook")
def test_one_install_and_one_label(user, tmp_path):
    namespace = user.namespace
    values = {"image": IMAGE, "store": user.minio.url, "storeSecret": user.secret}
    values |= {"namespaces": [namespace.name], "collector": {"enabled": False}}
    values |= {"injector": {"enabled": True, "replicas": 1}}
    with Namespace() as home:
        home.store_secret(user.minio)
        kubectl("label", "ns", home.name, "pod-security.kubernetes.io/enforce=restricted")
        with installed(home, values):
            assert sidecars(admitted(namespace, training("unlabelled"))) == []
            kubectl("label", "ns", namespace.name, "jobtape/inject=true")
            eventually(lambda: sidecars(admitted(namespace, training("probe"))))

            a_plain_apply_is_recorded_and_a_second_changes_nothing(user, tmp_path / "plain")
            nonsense_leaves_the_job_to_run(user)
            what_is_injected_already_is_left_alone(user)
            a_deployment_settles_and_follows_its_annotations(namespace)
            the_pod_of_an_unknown_kind_is_injected(namespace)
            each_public_manifest_gets_what_inject_gives(user)
            an_upgrade_keeps_the_certificate(user, home, values, tmp_path / "upgraded")
            a_limit_range_sizes_the_sidecar(namespace)
            with_the_webhook_down_the_job_still_runs(user, home)


def a_plain_apply_is_recorded_and_a_second_changes_nothing(user, folder):
    first, warnings = apply(user.namespace, training("train"))
    user.wait_for_job("train")

    assert "Warning: jobtape: Job/train: the grace period is now 300 s" in warnings
    assert (user.record.log("train"), user.pulled("train", folder)) == (
        "trained\n",
        {"model": "weights\n"},
    )
    assert user.record.is_whole("train")
    for flags in ((), ("--server-side",)):
        again, _ = apply(user.namespace, training("train"), *flags)
        assert (again["spec"], again["metadata"]["generation"]) == (first["spec"], 1)


def nonsense_leaves_the_job_to_run(user):
    stored, warnings = apply(user.namespace, unrecorded("typo", **{"jobtape/ouputs": "/outputs"}))
    user.wait_for_job("typo")

    assert "Did you mean jobtape/outputs?" in warnings
    assert sidecars(stored) == sidecars(user.namespace.get("pods", "-l", "job-name=typo")) == []


def what_is_injected_already_is_left_alone(user):
    flags = ("--no-rbac", "--image=another", "--store=s3://another")
    injected = json.loads(jobtape("inject", *flags, input=as_file(training("own"))).stdout)

    assert [each["image"] for each in sidecars(admitted(user.namespace, injected))] == ["another"]


def a_deployment_settles_and_follows_its_annotations(namespace):
    def stored(**annotations):
        template = {
            "metadata": {"labels": {"app": "web"}},
            "spec": {"containers": [container("true")]},
        }
        spec = {"replicas": 0, "selector": {"matchLabels": {"app": "web"}}, "template": template}
        made = apply(namespace, workload("apps/v1", "Deployment", spec, annotations=annotations))[0]
        namespace.kubectl("rollout", "status", "deployment/train", "--timeout=60s")
        return sidecars(made)

    assert stored(**{"jobtape/skip": "true"}) == []
    assert "--outputs=/a" in stored(**{"jobtape/outputs": "/a"})[0]["args"]
    assert "--outputs=/b" in stored(**{"jobtape/outputs": "/b"})[0]["args"]
    assert len(namespace.get("replicasets")["items"]) == 3


def the_pod_of_an_unknown_kind_is_injected(namespace):
    owned = pod("notebook-0", "true")
    owner = {"apiVersion": "example.com/v1", "kind": "Notebook", "name": "notebook", "uid": "1"}
    owned["metadata"]["ownerReferences"] = [owner | {"controller": True}]

    assert len(sidecars(admitted(namespace, owned))) == 1


def each_public_manifest_gets_what_inject_gives(user):
    def stored(manifests):
        """Only an apply tells a grace period of 30 s from none, and it needs a name."""
        text = as_file(*manifests).replace(b'"generateName"', b'"name"')
        listed = user.namespace.kubectl("apply", "--dry-run=server", "-o=json", "-f-", input=text)
        found = json.loads(listed)
        return [comparable(each) for each in found.get("items") or [found]]

    for paths in with_definitions() if PUBLIC else ():
        originals = public_workloads(paths, user.namespace)
        for each in originals:
            each["metadata"]["annotations"]["jobtape/outputs"] = "/outputs"
        flags = ("inject", "--no-rbac", f"--store-secret={user.secret}")
        injected = json.loads(
            jobtape(*flags, input=as_file(listing(*originals)), env=user.env).stdout
        )["items"]

        assert sidecars(injected)
        assert stored(originals) == stored(injected)


def comparable(stored):
    """Without what the server makes up each time: UIDs, and a Pod's token."""
    stored = as_submitted(stored)
    for spec in pod_specs(stored):
        spec["volumes"] = sorted(spec.get("volumes") or [], key=lambda volume: volume["name"])
    return stored


def an_upgrade_keeps_the_certificate(user, home, values, folder):
    namespace, before = user.namespace, home.get("secret", "tape-injector")["data"]
    injector = values["injector"] | {"filesOnly": True}

    install(home, values | {"injector": injector, "collector": {"enabled": True}}, "upgrade")

    assert home.get("secret", "tape-injector")["data"] == before
    eventually(
        lambda: len(home.get("pods", "-l", "app.kubernetes.io/name=jobtape-injector")["items"]) == 1
    )
    assert apply(namespace, training("train"))[0]["metadata"]["generation"] == 1
    stored, _ = apply(namespace, training("files"))
    user.wait_for_job("files")
    assert "--files-only" in sidecars(stored)[0]["args"]
    account = f"--as=system:serviceaccount:{namespace.name}:default"
    assert namespace.kubectl("auth", "can-i", "get", "pods", account, check=False) == b"no\n"
    eventually(lambda: user.record.is_whole("files"), pause=2)
    assert user.record.statuses()["files"] == "succeeded"
    assert (user.record.log("files"), user.pulled("files", folder)) == (
        "trained\n",
        {"model": "weights\n"},
    )
    assert b"Everything is stored" in namespace.kubectl("logs", "job/files", "-c", "jobtape")


def a_limit_range_sizes_the_sidecar(namespace):
    rules = {"type": "Container", "default": {"memory": "64Mi"}}
    namespace.apply(workload("v1", "LimitRange", {"limits": [rules]}))

    [sidecar] = sidecars(admitted(namespace, training("limited")))

    assert sidecar["resources"]["limits"] == {"memory": "256Mi"}


def with_the_webhook_down_the_job_still_runs(user, home):
    pods = training("")["spec"]["template"]
    del pods["spec"]["initContainers"]
    custom = workload(
        "kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": {"Master": {"template": pods}}}
    )
    custom["metadata"]["annotations"] = {"jobtape/outputs": "/outputs"}
    if PUBLIC:  # which has brought its definition
        first, again = (apply(user.namespace, custom)[0] for _ in range(2))
        assert (len(sidecars(first)), again["metadata"]["generation"]) == (1, 1)
    home.kubectl("scale", "deployment/tape-injector", "--replicas=0")
    eventually(lambda: not sidecars(admitted(user.namespace, training("probe"))))

    stored, _ = apply(user.namespace, unrecorded("down", **{"jobtape/outputs": "/outputs"}))

    user.wait_for_job("down")
    assert sidecars(stored) == []
    assert not PUBLIC or apply(user.namespace, custom)[0]["spec"] == custom["spec"]
