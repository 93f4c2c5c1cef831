"""Situations that have left people without an answer, or with a secret in their records."""

import pytest
import zstandard

from tests.support.cluster import container, job, pod
from tests.support.processes import eventually
from tests.support.why import collecting, inject

# Each start prints a marker of its own: the number of files that the starts so far have left.
RETRIED = "mktemp /v/XXXXXX >/dev/null; echo broken on try $(ls /v | wc -l); exit 1"


def everything_in(folder):
    """The bytes of each file, unpacked."""
    unpack = zstandard.ZstdDecompressor().stream_reader
    return b"".join(
        unpack(file.read_bytes(), read_across_frames=True).read()
        if file.suffix == ".zst"
        else file.read_bytes()
        for file in folder.rglob("*")
        if file.is_file()
    )


def secret(name, **values):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": values}


def from_secret(variable, name):
    return {"name": variable, "valueFrom": {"secretKeyRef": {"name": name, "key": "value"}}}


def retried_job():
    spec = {
        "restartPolicy": "OnFailure",
        "containers": [container(RETRIED, volumeMounts=[{"name": "v", "mountPath": "/v"}])],
        "volumes": [{"name": "v", "emptyDir": {}}],
    }
    return job("train", RETRIED, spec, backoffLimit=3)


def test_a_password_in_an_applied_manifest_is_stored_nowhere(namespace, tmp_path):
    env = [{"name": "DB_PASSWORD", "value": "made-up-literal"}, from_secret("API_TOKEN", "api")]
    script = 'echo "login with $DB_PASSWORD refused" >/dev/termination-log; exit 1'
    spec = {"containers": [container(script, env=env)]}
    with collecting(namespace, tmp_path) as record:
        namespace.apply(secret("api", value="made-up-hidden"))
        namespace.apply(pod("train", script, **spec), job("owned", script, spec))
        eventually(lambda: [pod.status for pod in record.pods()] == ["failed"] * 2)
        namespace.kubectl("delete", "jobs,pods", "--all")
        record.wait_until_closed(2)

    why, spec = record.ask("why", "train").stdout, record.json("spec", "train")["pods"]["train"]

    assert b"made-up" not in everything_in(tmp_path) + why
    assert b"login with [redacted] refused" in why
    assert spec["spec"]["containers"][0]["env"] == [env[0] | {"value": "[redacted]"}, env[1]]
    assert "DB_PASSWORD" in str(spec["metadata"]["annotations"])
    assert "DB_PASSWORD" in str(record.json("spec", "owned")["owners"]["Job/owned"])


def test_a_job_that_prints_its_environment_does_not_print_the_store_key(namespace, minio):
    namespace.apply(secret("api", value="made-up-hidden"))
    main = container("env; exit 1", env=[from_secret("API_TOKEN", "api")])
    record = inject(namespace, minio, job("train", "", {"containers": [main]}))
    eventually(lambda: namespace.has_failed("train"), timeout=120)
    namespace.kubectl("delete", "jobs,pods", "--all")

    shown = [record.ask(command, "train").stdout for command in ("logs", "spec", "events", "why")]
    writers_files = everything_in(minio.folder / "runs" / namespace.name)

    assert minio.env["AWS_SECRET_ACCESS_KEY"].encode() not in b"".join([*shown, writers_files])
    assert b"API_TOKEN=made-up-hidden" in shown[0]  # logs are stored as printed
    assert b"made-up-hidden" not in b"".join(shown[1:])
    assert record.json("why", "train").items() >= {"cause": "error", "exit_code": 1}.items()


def test_the_replica_that_ran_out_of_memory_leads_those_that_failed_later(namespace, tmp_path):
    # The others wait for the first to die, through a label that the test then sets.
    script = (
        '[ "$JOB_COMPLETION_INDEX" = 1 ] && exec tail /dev/zero;'
        "until grep -q go /pod/labels; do sleep 1; done; sleep 2; exit 1"
    )
    labels = {"items": [{"path": "labels", "fieldRef": {"fieldPath": "metadata.labels['signal']"}}]}
    main = container(
        script,
        resources={"limits": {"memory": "32Mi"}},
        volumeMounts=[{"name": "pod", "mountPath": "/pod"}],
    )
    spec = {"containers": [main], "volumes": [{"name": "pod", "downwardAPI": labels}]}
    indexed = {"completionMode": "Indexed", "completions": 3, "parallelism": 3}
    manifest = job("train", "", spec, **indexed, backoffLimitPerIndex=0, backoffLimit=9)
    with collecting(namespace, tmp_path) as record:
        namespace.apply(manifest)
        eventually(lambda: sorted(p.status for p in record.pods()) == ["failed", *["running"] * 2])
        namespace.kubectl("label", "pods", "--all", "signal=go")
        eventually(lambda: namespace.has_failed("train"))
        namespace.kubectl("delete", "job", "train")
        record.wait_until_closed(3)

    why = record.json("why", "train")

    assert (why["cause"], why["container"], why["exit_code"]) == ("oom-killed", "main", 137)
    assert why["pod"].startswith("train-1-")
    assert "32Mi" in why["summary"]
    assert sorted((x["pod"][:7], x["exit_code"]) for x in why["later"]) == [
        ("train-0", 1),
        ("train-2", 1),
    ]


@pytest.mark.takes(seconds=50)
def test_a_collector_sees_that_the_retries_ran_out_and_each_exit(namespace, tmp_path):
    with collecting(namespace, tmp_path) as record:
        namespace.apply(retried_job())
        eventually(lambda: namespace.has_failed("train"), timeout=180, pause=2)
        record.wait_until_closed(1)

    why, [main] = record.json("why", "train"), record.pods()[0].state.containers

    assert (why["status"], why["cause"], why["exit_code"]) == ("failed", "error", 1)
    assert "The retries ran out (backoffLimit is 3)." in why["summary"]
    assert why["last_lines"] in (["broken on try 3"], ["broken on try 4"])
    assert [(x.instance, x.code) for x in main.exits[:3]] == [(0, 1), (1, 1), (2, 1)]


@pytest.mark.takes(seconds=50)
@pytest.mark.parametrize("flags", [(), ("--sidecar", "classic", "--no-monitor-spec")], ids=str)
def test_a_sidecar_sees_that_the_retries_ran_out_with_or_without_its_job(namespace, minio, flags):
    record = inject(namespace, minio, retried_job(), *flags)
    eventually(lambda: namespace.has_failed("train"), timeout=180, pause=2)

    why = record.json("why", "train")

    assert (why["status"], why["cause"], why["exit_code"]) == ("failed", "error", 1), why
    assert "retries ran out" in why["summary"]
    assert why["last_lines"] in (["broken on try 3"], ["broken on try 4"])
