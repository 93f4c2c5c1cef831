"""Resource use of real containers, as the collector and an inspecting sidecar record it."""

import json

import pytest

from tests.support.cluster import container, job, python_container
from tests.support.processes import eventually
from tests.support.why import collecting, inject

KERNELS_FIGURE = """
import os, time
def used():
    names = ("memory.current", "memory/memory.usage_in_bytes")
    paths = filter(os.path.exists, (f"/sys/fs/cgroup/{name}" for name in names))
    return int(open(next(paths)).read())
"""
LEAK = f"""{KERNELS_FIGURE}
kept = []
while True:
    kept.append(b"x" * 2**20)
    print(used(), flush=True)
    time.sleep(0.25)
"""
SPIKE = f"""{KERNELS_FIGURE}
model = b"x" * (70 * 2**20)
for step in range(160):
    print(used(), flush=True)
    time.sleep(0.25)
batch = b"x" * 2**30
"""
LIMIT = {"limits": {"memory": "200Mi"}}


def hungry(name, script):
    return job(name, "", {"containers": [python_container(script, resources=LIMIT)]})


def run_and_delete(namespace, record, names):
    eventually(lambda: all(map(namespace.has_failed, names)), timeout=200)
    namespace.kubectl("delete", "jobs", *names)
    eventually(lambda: not namespace.get("pods")["items"])
    eventually(lambda: all(record.ask("verify", x, check=False).returncode == 0 for x in names))


def check_leak_and_spike(record, source):
    leak, spike = record.json("why", "leak"), record.json("why", "spike")
    print(leak["summary"], spike["summary"], record.ask("top", "leak").stdout.decode(), sep="\n")

    assert [each["cause"] for each in (leak, spike)] == ["oom-killed"] * 2
    assert (leak["memory"]["pattern"], spike["memory"]["pattern"]) == ("leak", "spike")
    assert ("leak" in leak["summary"], "spike" in spike["summary"]) == (True, True)
    assert spike["memory"]["suggested_limit_bytes"] > 200 * 2**20
    [row], kernels = record.json("top", "leak"), int(record.log("leak").split()[-1])
    print("Recorded, as a share of the kernel's last figure:", row["memory_bytes"] / kernels)
    assert row["memory_bytes"] == pytest.approx(kernels, rel=0.1)
    assert (row["source"], row["memory_limit_bytes"]) == (source, 200 * 2**20)


@pytest.mark.takes(seconds=80)
def test_the_collector_tells_a_leak_from_a_spike(namespace, tmp_path):
    with collecting(namespace, tmp_path) as record:
        namespace.apply(hungry("leak", LEAK), hungry("spike", SPIKE))
        run_and_delete(namespace, record, ["leak", "spike"])

    check_leak_and_spike(record, "kubelet")


@pytest.mark.takes(seconds=80)
def test_an_inspecting_sidecar_tells_a_leak_from_a_spike(namespace, minio):
    namespace.kubectl("label", "ns", namespace.name, "pod-security.kubernetes.io/enforce=baseline")
    inject(namespace, minio, hungry("leak", LEAK), "--inspect")
    record = inject(namespace, minio, hungry("spike", SPIKE), "--inspect")
    run_and_delete(namespace, record, ["leak", "spike"])

    check_leak_and_spike(record, "cgroup")


@pytest.mark.takes(seconds=45)
def test_a_restricted_sidecar_sees_throttling_and_the_shared_memory_that_filled(namespace, minio):
    namespace.kubectl(
        "label", "ns", namespace.name, "pod-security.kubernetes.io/enforce=restricted"
    )
    script = "timeout 25 sh -c 'while :; do :; done'; cat /dev/zero >/dev/shm/x 2>/dev/null; exit 7"
    main = container(
        script,
        resources={"limits": {"cpu": "50m"}},
        volumeMounts=[{"name": "shm", "mountPath": "/dev/shm"}],
        securityContext={"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    )
    user = {"runAsUser": 1000, "runAsGroup": 1000, "runAsNonRoot": True}
    spec = {
        "containers": [main],
        "volumes": [{"name": "shm", "emptyDir": {"medium": "Memory", "sizeLimit": "8Mi"}}],
        "securityContext": {**user, "seccompProfile": {"type": "RuntimeDefault"}},
    }
    record = inject(namespace, minio, job("train", "", spec), "--inspect")
    run_and_delete(namespace, record, ["train"])

    why, [row] = record.json("why", "train"), record.json("top", "train")
    assert why["category"] == "shared-memory"
    assert why["summary"].startswith("/dev/shm was 100% full: 8Mi of 8Mi.")
    assert (row["cpu_limit_cores"], row["cpu_throttled"] > 0.25) == (0.05, True)
    assert any("throttled" in fact for fact in why["evidence"])


def test_a_sidecar_with_no_source_says_so_once_and_shows_no_zero(namespace, minio):
    record = inject(namespace, minio, job("train", "sleep 20"), "--grant-metrics")
    namespace.kubectl("wait", "job", "train", "--for=condition=Complete", "--timeout=120s")

    said = namespace.kubectl("logs", "job/train", "-c", "jobtape").decode()
    result = record.ask("top", "train", "-o", "json")
    [row] = json.loads(result.stdout)
    assert (said.count("does not serve that API"), "Everything is stored" in said) == (1, True)
    assert (row["source"], row["memory_peak_bytes"], row["cpu_peak_cores"]) == (None, None, None)
    assert {volume["path"] for volume in row["volumes"]} == {"/", "/dev/shm"}
    assert result.stderr.count(b"Install metrics-server") == 1
