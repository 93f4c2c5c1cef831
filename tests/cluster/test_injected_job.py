"""The main story: a Job is injected, runs and is deleted, and its record is still there."""

import json
import subprocess
from functools import partial

import pytest
import s3fs

from tests.support.cluster import container, job, kubectl
from tests.support.environment import program
from tests.support.manifests import workload
from tests.support.processes import eventually

TRAINING = """
mkdir /outputs/model
for second in $(seq 0 19); do
  until [ $second != 19 ] || [ -e /tmp/go-on ]; do sleep 1; done
  seq $((second * 1000 + 1)) $((second * 1000 + 1000)) | sed 's/^/ step\t/'
  sleep 1
done
echo weights >/outputs/model/weights.bin
echo 0.97 >/outputs/accuracy.txt
seq 50000 >/outputs/losses.csv
"""
PRINTED = "".join(f" step\t{number}\n" for number in range(1, 20_001)).encode()
FILES = {
    "model/weights.bin": "weights\n",
    "accuracy.txt": "0.97\n",
    "losses.csv": "".join(f"{number}\n" for number in range(1, 50_001)),
}


def service(name):
    spec = {"clusterIP": "None", "selector": {"job-name": name}}
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def event_about(found):
    """Nothing on this cluster has anything to say of a Service."""
    involved = {
        "kind": found["kind"],
        **{k: found["metadata"][k] for k in ("name", "namespace", "uid")},
    }
    event = {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": "synced"},
        "reason": "Synced",
    }
    return {**event, "involvedObject": involved, "type": "Normal", "message": "In step."}


@pytest.mark.takes(seconds=40)
@pytest.mark.parametrize("form", ["native", "classic"])
def test_the_record_outlives_the_job(user, tmp_path, form):
    namespace = user.namespace
    flags = ("--sidecar", form, "--outputs=/outputs", "--sync-interval=2")
    namespace.apply(service(form))
    namespace.apply(event_about(namespace.get("service", form)) | {"metadata": {"name": form}})
    user.submit([job(form, TRAINING)], *flags)

    early = eventually(lambda: user.record.log(form), pause=2)
    assert PRINTED.startswith(early.encode())
    namespace.kubectl("exec", f"job/{form}", "-c", "main", "--", "touch", "/tmp/go-on")
    user.wait_for_job(form)
    namespace.show_pods()
    namespace.kubectl("delete", f"job/{form}", f"service/{form}", "--cascade=foreground")

    assert user.ask("logs", form, "-o", "raw").stdout == PRINTED
    assert user.pulled(form, tmp_path / form) == FILES
    spec = json.loads(user.ask("spec", form).stdout)
    (recorded,) = spec["pods"].values()
    assert {"Scheduled", "Started"} <= {event["reason"] for event in recorded["events"]}
    assert [event["reason"] for event in spec["services"][form]["events"]] == ["Synced"]
    user.ask("verify", form)
    assert unpacked(user, form) == PRINTED

    account = f"--as=system:serviceaccount:{namespace.name}:default"
    for forbidden in (("get", "secrets"), ("create", "pods"), ("list", "pods", "-A")):
        assert namespace.kubectl("auth", "can-i", account, *forbidden, check=False) == b"no\n"


def unpacked(user, run):
    """The log as a bucket's client, `zstd` and `cut` give it, without jobtape."""
    env = user.minio.env
    bucket = s3fs.S3FileSystem(
        key=env["AWS_ACCESS_KEY_ID"],
        secret=env["AWS_SECRET_ACCESS_KEY"],
        endpoint_url=env["AWS_ENDPOINT_URL"],
        use_listings_cache=False,
    )
    names = bucket.glob(f"runs/{user.namespace.name}/{run}/pods/*/logs/main/0/*/*/*.zst")
    segments = b"".join(map(bucket.cat_file, sorted(names)))
    return subprocess.check_output(f"{program('zstd')} -dc | cut -b32-", input=segments, shell=True)


def test_a_restricted_guaranteed_pod_stays_so_and_its_private_files_are_stored(user, tmp_path):
    namespace = user.namespace
    kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=restricted")
    script = "echo a >/outputs/public; umask 077; echo b >/outputs/private; echo done"
    main = container(
        script,
        resources={"limits": {"cpu": "100m", "memory": "32Mi"}},
        securityContext={
            "runAsUser": 1000,
            "runAsNonRoot": True,
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "seccompProfile": {"type": "RuntimeDefault"},
        },
    )
    same, other = (
        job(name, "", {"containers": [main], "automountServiceAccountToken": False})
        for name in ("same", "other")
    )
    other["metadata"]["annotations"] = {"jobtape/run-as-user": "2000"}
    same["metadata"]["annotations"] = {"jobtape/restore": "true"}

    user.submit([same, other], "--outputs=/outputs", "--checkpoints=step-*")

    user.wait_for_job("same")
    user.wait_for_job("other")
    assert [each["status"]["qosClass"] for each in namespace.get("pods")["items"]] == [
        "Guaranteed"
    ] * 2
    assert user.ask("logs", "same", "-o", "raw").stdout == b"done\n"
    assert user.pulled("same", tmp_path / "same") == {"public": "a\n", "private": "b\n"}
    assert user.pulled("other", tmp_path / "other") == {"public": "a\n"}
    verdict = user.ask("verify", "other", check=False)
    assert verdict.returncode == 1
    for words in (b"private", b"runAsUser"):
        assert words in verdict.stdout + verdict.stderr


def test_a_user_that_only_the_image_names_has_its_files_stored_on_a_claim(user, tmp_path_factory):
    namespace, disk = user.namespace, tmp_path_factory.mktemp("disk")
    kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=baseline")
    namespace.claim("runs", disk)
    script = "umask 077; echo b >/outputs/private; chown 1000 /outputs/private"

    user.submit([job("train", script)], "--outputs=/outputs", "--store=pvc://runs/archive")

    user.wait_for_job("train")
    user.env["JOBTAPE_STORE"] = str(disk / "archive")
    assert user.pulled("train", tmp_path_factory.mktemp("pulled")) == {"private": "b\n"}


@pytest.mark.takes(seconds=70)
def test_runs_and_replicas_are_named_after_their_workloads(user):
    indexed = job("indexed", "echo $JOB_COMPLETION_INDEX", completionMode="Indexed", completions=2)
    schedule = {"schedule": "* * * * *", "jobTemplate": {"spec": job("", "echo cron")["spec"]}}
    cron = workload("batch/v1", "CronJob", schedule, name="nightly")
    labels = {"app": "web"}
    server = {
        "metadata": {"labels": labels},
        "spec": {"containers": [container("echo up; sleep 999")]},
    }
    deployment = {"selector": {"matchLabels": labels}, "template": server}

    user.submit(
        [indexed, cron, workload("apps/v1", "Deployment", deployment, name="web")],
        "--sync-interval=2",
    )

    def scheduled():
        return user.namespace.get("cronjob", "nightly")["status"].get("lastSuccessfulTime")

    user.wait_for_job("indexed")
    eventually(scheduled, timeout=170, pause=2)
    jobs = [each["metadata"]["name"] for each in user.namespace.get("jobs")["items"]]
    nightly = min(name for name in jobs if name.startswith("nightly-"))
    for run, replica, printed in [
        ("indexed", "main-0", b"0\n"),
        ("indexed", "main-1", b"1\n"),
        (nightly, "main", b"cron\n"),
        ("web", "main", b"up\n"),
    ]:
        log = partial(user.record.log, run, "--replica", replica)
        assert eventually(log, pause=2).encode() == printed
