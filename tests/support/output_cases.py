"""Jobs with awkward outputs on the cluster. Tests run them small, and bench/ at full size."""

import json
import subprocess

from tests.support.cluster import IMAGE, job, pod
from tests.support.processes import eventually
from tests.support.recorded import Recorded
from tests.support.slow_link import SlowLink

CHECKPOINTS = ("--checkpoints", "step-*", "--checkpoint-marker", "DONE")


class Workloads:
    """Injects them with --outputs /out."""

    def __init__(self, namespace, minio):
        self.namespace, self.minio = namespace, minio
        self.record = Recorded(namespace.name, minio.url, minio.env)
        self.store = ("--store", minio.url, "--store-secret", namespace.store_secret(minio))

    def start(self, manifest, *flags):
        flags = ("--image", IMAGE, *self.store, "--outputs", "/out", "--sync-interval=1", *flags)
        self.namespace.submit([manifest], *flags)

    def pods(self):
        return self.namespace.get("pods")["items"]

    def log(self, name, container="main"):
        return self.namespace.kubectl("logs", name, "-c", container, check=False).decode()

    def wait_for_job(self, name, timeout=170):
        """Then also for its sidecars, and returns their last states."""

        def ended():
            status = self.namespace.get("job", name)["status"]
            return "completionTime" in status or any(
                condition["type"] == "Failed" for condition in status.get("conditions", [])
            )

        eventually(ended, timeout, pause=1)
        assert "completionTime" in self.namespace.get("job", name)["status"]
        return [each["status"]["initContainerStatuses"][0] for each in self.pods()]


def large_and_many(work, scratch, megabytes, count):
    """The sidecar has its default memory limit."""
    script = f"""
        cd /out; mkdir small; head -c 1048576 /dev/urandom > seed
        for n in $(seq {megabytes}); do echo $n; cat seed; done > large
        for n in $(seq {count}); do echo $n > small/$n; done
        sha256sum large small/* > SUMS"""
    manifest = job("large", script)
    requests = {"requests": {"memory": "16Mi"}}  # a BestEffort pod's sidecar has no limit
    manifest["spec"]["template"]["spec"]["containers"][0]["resources"] = requests
    work.start(manifest)
    [sidecar] = work.wait_for_job("large")

    limits = work.pods()[0]["spec"]["initContainers"][0]["resources"]["limits"]
    assert limits["memory"] == "256Mi"
    assert (sidecar["restartCount"], sidecar["state"]["terminated"]["exitCode"]) == (0, 0)
    work.record.ask("pull", "large", scratch)
    checked = subprocess.check_output(["sha256sum", "-c", "SUMS"], cwd=scratch)
    assert checked.count(b": OK\n") == count + 1


def deleted_during_a_slow_upload(work, scratch, megabytes, rate=2**20):
    """The job saves a small checkpoint on SIGTERM. Returns whether the large file was stored."""
    script = f"""
        trap 'mkdir /out/step-1; echo weights > /out/step-1/model; touch /out/step-1/DONE
              echo saved; exit 143' TERM
        head -c {megabytes}000000 /dev/zero > /out/large.tmp; mv /out/large.tmp /out/large
        echo started; while sleep 0.2; do :; done"""
    with SlowLink(work.minio.address, rate) as link:
        work.namespace.store_secret(work.minio, "slow", AWS_ENDPOINT_URL=f"http://{link.address}")
        manifest = pod("slow", script, terminationGracePeriodSeconds=25)
        work.start(manifest, *CHECKPOINTS, "--store-secret", "slow", "--exclude", "*.tmp")
        eventually(lambda: link.sent > 2 * rate, 120)
        work.namespace.kubectl("delete", "pod", "slow")

    record = work.record
    assert record.log("slow") == "started\nsaved\n"
    listed = record.ask("ls", "slow", "-o", "json").stdout.decode()
    assert json.loads(listed)[0]["status"] in ("stopped", "failed"), listed
    record.ask("pull", "slow", scratch / "checkpoint", "--checkpoint", "latest")
    assert (scratch / "checkpoint/step-1/model").read_text() == "weights\n"
    said = record.ask("pull", "slow", scratch / "all").stderr.decode()
    if stored := (scratch / "all/large").exists():
        assert (scratch / "all/large").stat().st_size == megabytes * 10**6
    else:
        assert "large is not stored" in said
        assert b"large is not stored" in record.ask("verify", "slow", check=False).stdout
    return stored
