"""`stop` and `rerun`, where something stands in the way or the workload is no Job."""

import json

import pytest
import yaml

from tests.support.cluster import container, job, pod, python_container
from tests.support.manifests import workload
from tests.support.processes import eventually

ENDS_ON_SIGTERM = "trap exit TERM; echo up; sleep 999 & wait"


def start(user, manifest, *flags):
    user.run("submit", "--sync-interval=1", *flags, manifests=[manifest])
    eventually(lambda: "up" in user.record.log(manifest["metadata"]["name"]), pause=1)


@pytest.mark.takes(seconds=55)
def test_a_job_that_ignores_sigterm_gets_its_own_period_and_not_the_sidecars(user):
    main = python_container("import time; print('up'); time.sleep(999)")
    start(user, job("train", "", {"containers": [main]}), "--outputs=/outputs")

    user.run("stop", "train")

    [recorded] = json.loads(user.ask("spec", "train").stdout)["pods"].values()
    assert recorded["spec"]["terminationGracePeriodSeconds"] == 300
    assert recorded["metadata"]["deletionGracePeriodSeconds"] == 30
    answer = user.record.json("why", "train")
    assert answer["status"] == "stopped"
    assert any("it ignored SIGTERM" in each for each in answer["evidence"])


@pytest.mark.takes(seconds=50)
def test_a_newer_namesake_is_left_alone_and_finalizers_are_cleared_only_when_asked(user):
    namespace, manifest = user.namespace, job("train", ENDS_ON_SIGTERM)
    start(user, manifest)
    namespace.kubectl("delete", "job", "train", "--cascade=foreground")
    manifest["metadata"]["finalizers"] = ["example.com/hold"]
    user.run("submit", "--sync-interval=1", manifests=[manifest])
    eventually(lambda: "up" in user.record.log("train@2"), pause=1)

    old = user.run("stop", "train@1")
    assert "has a newer Job/train, which was left alone" in old.stderr
    assert "deletionTimestamp" not in namespace.get("job", "train")["metadata"]

    held = user.run("stop", "train", check=False)
    assert (held.returncode, "finalizers example.com/hold" in held.stderr) == (1, True)

    user.run("stop", "train", "--clear-finalizers")
    assert (namespace.get("jobs")["items"], namespace.get("pods")["items"]) == ([], [])
    assert "ignored SIGTERM" not in user.ask("why", "train").stdout.decode()


@pytest.mark.takes(seconds=30)
@pytest.mark.parametrize("kind", ["Pod", "Deployment"])
def test_other_kinds_are_stopped_and_run_again_without_what_the_cluster_added(user, kind):
    template = {
        "metadata": {"labels": {"app": "web"}},
        "spec": {"containers": [container(ENDS_ON_SIGTERM)]},
    }
    deployment = {"selector": {"matchLabels": {"app": "web"}}, "template": template}
    manifests = {
        "Pod": pod("train", ENDS_ON_SIGTERM),
        "Deployment": workload("apps/v1", kind, deployment),
    }
    start(user, manifests[kind])

    assert f"{kind}/train was deleted" in user.run("stop", "train").stdout
    assert user.namespace.kubectl("get", "deployments,replicasets,pods", "-o=name") == b""

    printed = user.run("rerun", "train", "--dry-run", "--name=again").stdout
    for added in (
        "nodeName",
        "kube-api-access",
        "tolerations",
        "uid:",
        "status:",
        "stopped",
        "/revision",
    ):
        assert added not in printed
    assert yaml.safe_load(printed)["kind"] == kind
    assert user.run("rerun", "train", "--name=again").stdout == f"{user.namespace.name}/again\n"
    eventually(lambda: "up" in user.record.log("again"), pause=1)


@pytest.mark.takes(seconds=25)
def test_a_cron_jobs_run_is_its_job_and_not_the_schedule(user):
    namespace = user.namespace
    spec = {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": job("", ENDS_ON_SIGTERM)["spec"]}}
    user.run("submit", "--sync-interval=1", manifests=[workload("batch/v1", "CronJob", spec)])
    namespace.kubectl("create", "job", "tonight", "--from=cronjob/train")
    eventually(lambda: "up" in user.record.log("tonight"), pause=1)

    user.run("stop", "tonight")
    name = user.run("rerun", "tonight").stdout.strip().partition("/")[2]

    assert namespace.get("cronjob", "train")
    [again] = namespace.get("jobs")["items"]
    assert (again["metadata"]["name"], again["metadata"].get("ownerReferences")) == (name, None)


@pytest.mark.takes(seconds=25)
def test_a_job_with_no_pod_and_no_recorded_spec_is_stopped_and_its_submitter_is_not(user):
    namespace, trial = user.namespace, job("trial", ENDS_ON_SIGTERM)
    namespace.apply(job("sweep", "true", suspend=True))
    owner = {"apiVersion": "batch/v1", "kind": "Job", "name": "sweep", "controller": True}
    trial["metadata"]["ownerReferences"] = [
        owner | {"uid": namespace.get("job", "sweep")["metadata"]["uid"]}
    ]
    start(user, trial, "--no-monitor-spec")
    namespace.kubectl("patch", "job/trial", "--type=merge", '-p={"spec": {"suspend": true}}')
    eventually(lambda: not namespace.get("pods")["items"])

    assert "Job/trial was deleted" in user.run("stop", "trial").stdout
    assert [each["metadata"]["name"] for each in namespace.get("jobs")["items"]] == ["sweep"]
