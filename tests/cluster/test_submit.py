"""`submit`, and the `rerun` and `stop` that follow it."""

import io
import json
import os
import re
import signal
from pathlib import Path

import pytest
import yaml

import jobtape
from tests.support.cluster import IMAGE, Namespace, container, job, kubectl, pod, python_container
from tests.support.manifests import sidecars, workload
from tests.support.processes import background, eventually
from tests.support.user import as_file

CHECKPOINTS = ("--outputs=/outputs", "--checkpoints=step-*", "--checkpoint-marker=done")
# It fails at step 3, unless it has resumed. It then goes on to step LAST, and saves on SIGTERM.
TRAINER = """
import os, pathlib, signal, sys, time

def save(*signalled):
    folder = pathlib.Path(f"/outputs/step-{step}{'0' if signalled else ''}")
    folder.mkdir()
    (folder / "weights").write_text(f"after {step}")
    (folder / "done").touch()
    if signalled:
        sys.exit(143)

saves = [int(each.parent.name[5:]) for each in pathlib.Path("/outputs").glob("step-*/done")]
first = max(saves, default=0)
signal.signal(signal.SIGTERM, save)
print("from", first, "with a token of", len(os.environ["HF_TOKEN"]))
for step in range(first + 1, 5):
    if step == 3 and not first:
        float("n/a")
    save()
    print("step", step)
time.sleep(999 * (os.environ["HF_TOKEN"] == "stay-alive"))
"""


def limit_range(**rules):
    return workload("v1", "LimitRange", {"limits": [{"type": "Container", **rules}]})


def quota(namespace, **hard):
    namespace.apply(workload("v1", "ResourceQuota", {"hard": hard}))
    eventually(lambda: namespace.get("resourcequota", "train").get("status", {}).get("used"))


@pytest.mark.takes(seconds=70)
def test_a_job_fails_is_resumed_and_is_stopped(user, tmp_path):
    namespace, token = user.namespace, "made-up-value"
    main = python_container(TRAINER, env=[{"name": "HF_TOKEN", "value": token}])
    manifest = job("train", "", {"containers": [main]})

    failed = user.run("submit", "-f", *CHECKPOINTS, manifests=[manifest], check=False)

    assert failed.returncode == 1
    lines, _, diagnosis = failed.stdout.partition("\n\n")
    assert "main | ValueError: could not convert string to float: 'n/a'" in lines
    # The runtime may put stderr before stdout.
    assert [each for each in lines.splitlines() if not re.search("Traceback|File|Error", each)] == [
        f"{namespace.name}/train",
        "main | from 0 with a token of 13",
        "main | step 1",
        "main | step 2",
    ]
    assert diagnosis.startswith(f"{namespace.name}/train: failed (bad-data)")
    assert "ValueError: could not convert string to float: 'n/a'" in diagnosis
    rbac = user.rbac()
    namespace.kubectl("delete", "job", "train")

    refused = user.run("rerun", "train", "--resume", check=False)
    assert (refused.returncode, namespace.get("jobs")["items"]) == (2, [])
    assert "  HF_TOKEN\n" in refused.stderr

    flags = ("--resume", f"--set=HF_TOKEN={token}")
    printed = json.loads(
        user.run("rerun", "train", *flags, "--dry-run", "-o=json", "--name=held").stdout
    )
    printed["spec"]["suspend"] = True
    user.run("submit", manifests=[printed])
    kept = sidecars(namespace.get("job", "held"), "jobtape-restore")[0]["args"]
    assert {*CHECKPOINTS, f"--restore-from={namespace.name}/train@1"} <= set(kept)

    live = user.run("rerun", "train", "--resume", "--set=HF_TOKEN=stay-alive").stdout.strip()
    live = live.partition("/")[2]
    eventually(lambda: "step 4" in user.record.log(live), pause=1)
    assert user.record.log(live) == "from 2 with a token of 10\nstep 3\nstep 4\n"
    stopped = json.loads(user.run("stop", live, "-o", "json").stdout)

    assert (stopped["status"], stopped["last_checkpoint"]) == ("stopped", "step-40")
    assert namespace.get("pods", "-l", f"job-name={live}")["items"] == []
    user.ask("pull", live, tmp_path, "--checkpoint=latest")
    assert (tmp_path / "step-40/weights").read_text() == "after 4"
    assert "stopped on request" in user.record.json("why", live)["summary"]
    assert "was already gone" in user.run("stop", live).stdout
    assert user.rbac() == rbac


@pytest.mark.takes(seconds=20)
def test_twenty_runs_leave_no_more_rights_than_the_first(user):
    config = jobtape.SidecarConfig(store=user.minio.url, image=IMAGE, store_secret=user.secret)
    queued = job("", "true", suspend=True) | {"metadata": {"generateName": "sweep-"}}

    def submit():
        return str(*jobtape.submit(queued, config, namespace=user.namespace.name))

    names, after_the_first = {submit()}, user.rbac()
    names |= {submit() for _ in range(20)}

    jobs = user.namespace.get("jobs")["items"]
    assert {f"{user.namespace.name}/{each['metadata']['name']}" for each in jobs} == names
    assert (len(names), len(after_the_first)) == (21, 2)
    assert user.rbac() == after_the_first


@pytest.mark.takes(seconds=25)
def test_submitting_twice_changes_nothing_and_apply_updates(user):
    def cron(**labels):
        spec = {"schedule": "0 0 30 2 *", "jobTemplate": {"spec": job("", "true")["spec"]}}
        return workload("batch/v1", "CronJob", spec, name="nightly", labels=labels)

    def submit(*manifests, flags=()):
        result = user.run("submit", "-o", "json", *flags, manifests=manifests)
        return [(x["namespace"], x["name"], x["action"]) for x in json.loads(result.stdout)]

    here = user.namespace.name
    with Namespace() as other:
        other.store_secret(user.minio)
        elsewhere = job("train", "true", suspend=True)
        elsewhere["metadata"]["namespace"] = other.name
        settings = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}

        first = submit(cron(a="1"), elsewhere, settings)
        again = submit(cron(b="2"), elsewhere, settings)

        assert first == [(here, "nightly", "created"), (other.name, "train", "created")]
        assert again == [(here, "nightly", "exists"), (other.name, "train", "exists")]
        assert user.namespace.get("cronjob", "nightly")["metadata"]["labels"] == {"a": "1"}
        assert user.namespace.get("configmap", "settings")

        applied = submit(cron(b="2"), elsewhere, flags=["--apply"])
        assert [action for *_, action in applied] == ["updated"] * 2
        assert user.namespace.get("cronjob", "nightly")["metadata"]["labels"] == {"b": "2"}

        elsewhere["spec"]["template"]["spec"]["containers"][0]["command"] = ["false"]
        followed = user.run("submit", "-f", manifests=[elsewhere], check=False)
        assert (followed.returncode, "made from another manifest" in followed.stderr) == (1, True)
        changed = user.run("submit", "--apply", manifests=[elsewhere], check=False)
        assert (changed.returncode, "does not let this part" in changed.stderr) == (1, True)


@pytest.mark.takes(seconds=50)
def test_following_shows_each_retry_and_each_restart_once(user, tmp_path):
    volumes = [{"name": "tries", "hostPath": {"path": str(tmp_path)}}]
    mounts = [{"name": "tries", "mountPath": "/tries"}]

    def second_time_lucky(name, policy):
        script = f"echo >>/tries/{name}; n=$(wc -l </tries/{name}); printf 'try %s' $n; [ $n = 2 ]"
        containers = [container(script, volumeMounts=mounts)]
        spec = {"containers": containers, "volumes": volumes, "restartPolicy": policy}
        return job(name, "", spec, backoffLimit=3)

    manifests = [second_time_lucky("retried", "Never"), second_time_lucky("restarted", "OnFailure")]
    config = jobtape.SidecarConfig(store=user.minio.url, image=IMAGE, store_secret=user.secret)

    results = jobtape.submit(
        manifests, config, namespace=user.namespace.name, follow=(out := io.BytesIO())
    )

    assert [each.status for each in results] == ["succeeded"] * 2
    for name in ("retried", "restarted"):
        own = [line for line in out.getvalue().decode().splitlines() if line.startswith(name)]
        assert own == [f"{name}/main | try 1", f"{name}/main | try 2"]


@pytest.mark.takes(seconds=30)
def test_following_shows_a_line_at_once_says_why_a_pod_waits_and_survives_ctrl_c(user, tmp_path):
    big = {"resources": {"requests": {"cpu": "900"}}}
    volume = {"volumes": [{"name": "data", "configMap": {"name": "absent"}}]}
    mounted = container("true", volumeMounts=[{"name": "data", "mountPath": "/data"}])
    (tmp_path / "jobs.yaml").write_bytes(
        as_file(
            job("running", "echo hello; sleep 999"),
            job("image", "", {"containers": [container("true", image="localhost/absent")]}),
            job("big", "", {"containers": [container("true", **big)]}),
            job("volume", "", {"containers": [mounted], **volume}),
            job("account", "true", {"serviceAccountName": "absent"}),
        )
    )
    # With an hour between syncs, the line cannot have come by way of the store.
    words = user.command_line(
        "submit", tmp_path / "jobs.yaml", "-f", "--sync-interval=1h", "--no-check"
    )
    expected = (
        "running/main | hello",
        "cannot start: ErrImageNeverPull",
        "Insufficient cpu",
        'configmap "absent" not found',
        'serviceaccount "absent" not found',
    )
    said = tmp_path / "said"

    with said.open("w") as file, background(*words, stdout=file, stderr=file) as process:
        try:
            eventually(lambda: all(each in said.read_text() for each in expected))
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            print(said.read_text())

    assert f"{user.namespace.name}/running is left running" in said.read_text()
    assert "Traceback" not in said.read_text()
    assert user.namespace.get("job", "running")["status"]["active"] == 1


@pytest.mark.takes(seconds=25)
def test_what_would_spoil_the_record_or_block_the_pod_is_found_before_anything_is_made(user):
    namespace = user.namespace

    def refusal(*flags, main=None):
        manifest = job("train", "", {"containers": [container("true", **(main or {}))]})
        result = user.run("submit", *flags, manifests=[manifest], check=False)
        assert result.returncode in (1, 2)
        assert (namespace.get("jobs")["items"], user.rbac()) == ([], [])
        return result.stderr

    namespace.kubectl("create", "secret", "generic", "odd", "--from-literal=access-key=x")
    assert "Secret absent is not in its namespace" in refusal("--store-secret=absent")
    assert "lacks AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY" in refusal("--store-secret=odd")
    assert "claim absent is not in its namespace" in refusal("--store=pvc://absent")
    assert 'unknown field "spec.template.spec.containers[0].evn"' in refusal(main={"evn": []})

    new = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{namespace.name}-new"}}
    inside = job("train", "login --token [redacted]")
    inside["metadata"]["namespace"] = new["metadata"]["name"]
    said = user.run("submit", manifests=[new, inside], check=False).stderr
    assert ("--token was redacted" in said, "Secret store is not in" in said) == (True, True)

    kubectl("label", "namespace", namespace.name, "pod-security.kubernetes.io/enforce=baseline")
    ours = refusal("--inspect", "--ptrace")
    assert ("violates PodSecurity" in ours, "The sidecar is the cause" in ours) == (True, True)
    assert "Change its securityContext" in refusal(main={"securityContext": {"privileged": True}})

    quota(namespace, **{"limits.memory": "300Mi"})
    assert "must specify limits.memory" in refusal()
    ours = refusal(main={"resources": {"limits": {"memory": "200Mi"}}})
    assert ("exceeded quota" in ours, "The sidecar is the cause" in ours) == (True, True)

    namespace.apply(limit_range(max={"memory": "64Mi"}))
    assert "leaves the sidecar 64Mi of memory, but it needs 128Mi" in refusal()


@pytest.mark.takes(seconds=25)
@pytest.mark.parametrize(
    "rules",
    [
        {"default": {"memory": "64Mi"}},
        {"max": {"memory": "128Mi", "cpu": "800m"}, "maxLimitRequestRatio": {"cpu": "2"}},
    ],
    ids=["default", "max"],
)
def test_the_sidecar_is_sized_to_work_under_a_limit_range(user, tmp_path, rules):
    user.namespace.apply(limit_range(**rules))
    manifest = job("train", "seq 20000; head -c 50000000 /dev/zero >/outputs/model")

    result = user.run("submit", "-f", "--outputs=/outputs", manifests=[manifest])

    assert "Recording failed" not in result.stderr
    assert user.record.is_whole("train")
    user.ask("pull", "train", tmp_path)
    assert (tmp_path / "model").stat().st_size == 50_000_000


@pytest.mark.takes(seconds=30)
def test_following_says_that_the_recording_failed_and_why(user):
    wrong = user.namespace.store_secret(user.minio, "wrong", AWS_SECRET_ACCESS_KEY="made-up")
    manifest = pod("train", "echo a >/outputs/a; exit 3")

    result = user.run(
        "submit",
        "-f",
        "--outputs=/outputs",
        f"--store-secret={wrong}",
        manifests=[manifest],
        check=False,
    )

    assert "Recording failed" in result.stderr
    assert "credentials" in result.stderr
    assert (result.returncode, "exited with code 3" in result.stdout) == (1, True)


@pytest.mark.takes(seconds=15)
def test_it_acts_with_the_callers_own_rights(user, tmp_path):
    namespace = user.namespace
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    config["users"][0]["user"]["as"] = "researcher"
    (tmp_path / "config").write_text(json.dumps(config))

    def submit():
        manifests = [job("train", "true", suspend=True)]
        return user.run(
            "submit", "--kubeconfig", tmp_path / "config", manifests=manifests, check=False
        )

    refused = submit()
    assert refused.returncode == 1
    assert 'User "researcher" cannot create resource "jobs"' in refused.stderr

    namespace.kubectl("create", "role", "jobs", "--verb=create", "--resource=jobs")
    namespace.kubectl("create", "rolebinding", "jobs", "--role=jobs", "--user=researcher")
    rbac, allowed = user.rbac(), submit()

    assert (allowed.returncode, allowed.stdout) == (0, f"{namespace.name}/train\n")
    assert "You are not allowed to grant the sidecar its permissions" in allowed.stderr
    assert (user.rbac(), submit().returncode) == (rbac, 0)
