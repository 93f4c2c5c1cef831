"""Records a real torchrun job of three replicas on the test cluster, once for each scenario.

`make record-torchrun` runs this. Give the names of some scenarios to record only those. The tests
read the archives, and so need neither PyTorch nor a cluster.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from s3fs import S3FileSystem

from tests.support.cluster import Namespace, job
from tests.support.environment import ON_CLUSTER, ROOT, isolate
from tests.support.minio import PASSWORD, USER, Minio
from tests.support.processes import background, eventually
from tests.support.receiver import Receiver
from tests.support.why import collecting, inject
from tests.torchrun.scenarios import MEASURED, NAMESPACE, SCENARIOS, STORE

REPLICAS, TIMEOUT, SILENCE = 3, 25, 75
LAST_STEP = b" step 11/"
PACKAGES = "lib/python3.11/site-packages"
# The cluster has no DNS, so the master's address comes through an annotation.
LAUNCH = f"""until [ -s /etc/job/master ]; do sleep 0.5; done
exec torchrun --nnodes {REPLICAS} --nproc-per-node 1 --node-rank "$JOB_COMPLETION_INDEX" \\
  --master-addr "$(cat /etc/job/master)" --master-port 29500 train.py """


def manifest(name, scenario):
    fault = "hang" if scenario.kind in ("timeout", "deleted", "stalled") else scenario.kind
    flags = f"--fault {fault} --fault-rank {scenario.rank}"
    flags += f" --timeout {TIMEOUT}" * (scenario.kind == "timeout")
    flags += " --log-all-ranks" * scenario.all_print
    main = {
        "name": "trainer",
        "image": "localhost/trainer:latest",
        "imagePullPolicy": "Never",
        "command": ["sh", "-c", LAUNCH + flags],
        "env": [{"name": "OMP_NUM_THREADS", "value": "1"}],
        "resources": {"limits": {"memory": "1Gi"}},
        "volumeMounts": [
            {"name": "packages", "mountPath": f"/opt/venv/{PACKAGES}", "readOnly": True},
            {"name": "job", "mountPath": "/etc/job"},
        ],
    }
    master = {"path": "master", "fieldRef": {"fieldPath": "metadata.annotations['master']"}}
    volumes = [
        # A hostPath would put this machine's folders in the archive.
        {"name": "packages", "persistentVolumeClaim": {"claimName": "packages"}},
        {"name": "job", "downwardAPI": {"items": [master]}},
    ]
    spec = {"containers": [main], "volumes": volumes, "dnsPolicy": "Default"}
    return job(name, "", spec, completionMode="Indexed", completions=REPLICAS, parallelism=REPLICAS)


@contextmanager
def submitted(namespace, name, scenario, folder, receiver):
    """Submit the Job under its recorder. Afterwards the archive is in `folder`/store."""
    if scenario.recorder == "collector":
        with collecting(namespace, folder) as record:
            namespace.apply(manifest(name, scenario))
            yield record
        return
    with Minio(folder / "minio") as minio:
        if scenario.recorder == "sidecar":
            yield inject(namespace, minio, manifest(name, scenario))
        else:
            where = ("-n", namespace.name, "--store", minio.url)
            notify = ("--notify", receiver.url, "--notify-on=problems")
            with background("collect", *where, *notify, env=minio.env) as collector:
                yield inject(namespace, minio, manifest(name, scenario), "--inspect")
                collector.terminate()
                assert collector.wait(60) == 0
        bucket = S3FileSystem(key=USER, secret=PASSWORD, endpoint_url=minio.env["AWS_ENDPOINT_URL"])
        bucket.get("runs", str(folder / "store"), recursive=True)


def announce_master(namespace, name):
    """Tell each pod the address of the first, and return that pod's name."""

    def started():
        pods = namespace.get("pods", "-l", f"job-name={name}")["items"]
        return sum(pod["status"]["phase"] == "Running" for pod in pods) == REPLICAS and pods

    first = min(eventually(started, timeout=180), key=lambda pod: pod["metadata"]["name"])
    time.sleep(3)  # the kubelet may take a minute over an annotation that comes as a pod starts
    address = first["status"]["podIP"]
    namespace.kubectl("annotate", "pods", "-l", f"job-name={name}", f"master={address}")
    return first["metadata"]["name"]


def time_of_last_step(namespace, pod):
    def printed():
        lines = namespace.kubectl("logs", pod, "-c", "trainer", "--timestamps").splitlines()
        return next((line for line in lines if LAST_STEP in line), None)

    line = eventually(printed, timeout=240, pause=3)
    return datetime.fromisoformat(line.split()[0].decode()).timestamp()


def note(name, **measured):
    every = json.loads(MEASURED.read_text()) | {name: measured}
    MEASURED.write_text(json.dumps(every, indent=2) + "\n")


def record_run(namespace, name, scenario, folder):
    with Receiver() as receiver, submitted(namespace, name, scenario, folder, receiver) as record:
        first = announce_master(namespace, name)
        if scenario.kind == "deleted":
            last_step = time_of_last_step(namespace, first)
            time.sleep(last_step + SILENCE - time.time())
            note(name, silent_seconds=round(time.time() - last_step, 1))
        elif scenario.kind == "stalled":
            last_step = time_of_last_step(namespace, first)
            [told] = eventually(lambda: receiver.bodies, timeout=400)
            note(name, silent_seconds=round(time.time() - last_step, 1), notification=told)
        else:
            eventually(lambda: namespace.has_failed(name), timeout=300)
        namespace.kubectl("delete", "job", name)
        eventually(lambda: not namespace.get("pods")["items"])
        if scenario.recorder == "collector":  # a sidecar has closed its record before its pod goes
            record.wait_until_closed(REPLICAS)
        assert LAST_STEP.strip().decode() in record.log(name), record.log(name)
        # A collector can miss the end of a pod that the Job deletes.
        assert record.is_whole(name), f"The archive of {name} has a gap. Record it again."
    shutil.rmtree(STORE / NAMESPACE / name, ignore_errors=True)
    shutil.copytree(folder / "store", STORE, dirs_exist_ok=True)


def main(names):
    if not ON_CLUSTER:
        sys.exit("This needs the test cluster. Run `make record-torchrun`.")
    isolate()
    scenarios = {name: SCENARIOS[name] for name in names or SCENARIOS}
    subprocess.run([ROOT / "tools/cluster", "build", "trainer", STORE.parent], check=True)
    with Namespace(NAMESPACE) as namespace:
        namespace.claim("packages", ROOT / ".venv-trainers" / PACKAGES)
        for name, scenario in scenarios.items():
            with tempfile.TemporaryDirectory() as folder:
                record_run(namespace, name, scenario, Path(folder))
            print(f"Recorded {name}.", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
