"""What real manifests, policies and habits do to an injected job."""

import subprocess

import pytest

from tests.support.cluster import container, job
from tests.support.manifests import workload
from tests.support.minio import Minio
from tests.support.processes import background, eventually, jobtape
from tests.support.user import User, as_file

SAVES_SLOWLY = """
save() { for n in $(seq 20); do echo saving $n; sleep 1; done; echo saved >/outputs/last; exit; }
trap save TERM; echo up; sleep 999 & wait
"""


@pytest.mark.takes(seconds=20)
def test_an_init_container_makes_the_sub_path_of_the_outputs(user, tmp_path):
    whole, part = {"name": "work", "mountPath": "/work"}, {"name": "work", "mountPath": "/outputs"}
    spec = {
        "securityContext": {"runAsUser": 1000},
        "volumes": [{"name": "work", "emptyDir": {}}],
        "initContainers": [
            container("mkdir -p /work/out && chmod 700 /work/out", "prepare", volumeMounts=[whole])
        ],
        "containers": [container("echo a >/outputs/a", volumeMounts=[part | {"subPath": "out"}])],
    }

    user.submit([job("train", "", spec)], "--outputs=/outputs")

    user.wait_for_job("train")
    assert user.pulled("train", tmp_path) == {"a": "a\n"}


@pytest.mark.takes(seconds=45)
@pytest.mark.parametrize("form", ["native", "classic"])
def test_deleting_what_inject_printed_keeps_the_last_lines_and_files(user, tmp_path, form):
    namespace = user.namespace
    flags = (f"--sidecar={form}", "--outputs=/outputs", "--sync-interval=1", "--store-secret=store")
    printed = jobtape(
        "inject", *flags, input=as_file(job("train", SAVES_SLOWLY)), env=user.env
    ).stdout
    namespace.apply(printed)
    eventually(lambda: "up" in user.record.log("train"), pause=1)

    namespace.kubectl("delete", "-f", "-", input=printed)

    eventually(lambda: not namespace.get("pods")["items"], timeout=120)  # of its 300 s
    lines = ["up", *(f"saving {n}" for n in range(1, 21))]
    assert user.record.log("train").splitlines() == lines
    assert user.pulled("train", tmp_path) == {"last": "saved\n"}
    assert [log["state"] for log in user.record.verdict("train")["logs"]] == ["unproved"]
    user.ask("verify", "train", "--allow-seams")
    assert "ignored SIGTERM" not in user.ask("why", "train").stdout.decode()


@pytest.mark.takes(seconds=30)
def test_why_shows_a_sidecar_that_a_limit_range_got_killed(user):
    namespace, rules = user.namespace, {"type": "Container", "default": {"memory": "64Mi"}}
    namespace.apply(workload("v1", "LimitRange", {"limits": [rules]}))
    script = "for n in 1 2 3 4 5; do head -c 40000000 /dev/zero >/outputs/$n; done; sleep 999"
    user.submit([job("train", script)], "--outputs=/outputs", "--sync-interval=1")

    def was_killed():
        jobtape("collect", "--once", "-n", namespace.name, env=user.env, check=False)
        return b"at its limit of 64Mi" in user.record.ask("why", "train", check=False).stdout

    eventually(was_killed, pause=3)
    assert "The sidecar failed" in user.record.json("why", "train")["summary"]


@pytest.mark.takes(seconds=30)
def test_a_collector_tells_why_a_sidecar_with_no_keys_stored_nothing(user):
    namespace = user.namespace
    user.secret = namespace.store_secret(
        user.minio, "empty", AWS_ACCESS_KEY_ID="", AWS_SECRET_ACCESS_KEY=""
    )
    user.submit([job("train", "echo a >/outputs/a")], "--outputs=/outputs")
    user.wait_for_job("train")

    said = jobtape("collect", "--once", "-n", namespace.name, env=user.env).stderr.decode()
    namespace.kubectl("delete", "job", "train", "--cascade=foreground")

    for words in (
        said,
        user.ask("why", "train").stdout.decode(),
        str(user.record.verdict("train")),
    ):
        assert "The sidecar of pod" in words
        assert "no valid credentials" in words


@pytest.mark.takes(seconds=20)
def test_a_store_with_a_private_authority(namespace, tmp_path):
    with Minio(tmp_path / "minio", tls=True) as minio:
        user, authority = User(namespace, minio, tmp_path), minio.authority.ca
        namespace.kubectl("create", "configmap", "authority", f"--from-file=ca.crt={authority}")
        user.env["AWS_CA_BUNDLE"] = str(authority)

        user.submit(
            [job("train", "echo a >/outputs/a")], "--outputs=/outputs", "--store-ca=authority"
        )

        user.wait_for_job("train")
        assert user.pulled("train", tmp_path / "pulled") == {"a": "a\n"}


@pytest.mark.takes(seconds=40)
def test_logs_with_wait_follow_the_new_run_each_time(user):
    for attempt in ("first", "second"):
        user.submit([job("train", f"echo {attempt}; sleep 3")], "--sync-interval=1")
        words = ("logs", "train", "-n", user.namespace.name, "-f", "--wait", "-o", "raw")

        with background(*words, env=user.env, stdout=subprocess.PIPE) as process:
            assert (process.communicate(timeout=150)[0], process.wait()) == (
                f"{attempt}\n".encode(),
                0,
            )
        user.namespace.kubectl("delete", "job", "train", "--cascade=foreground")
