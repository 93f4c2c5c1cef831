"""What the sidecar costs a pod, with S3: memory, idle CPU, and time added to a short Job."""

import json
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from bench import process
from bench.table import Row
from tests.support.cluster import IMAGE, Namespace, container, job
from tests.support.minio import Minio
from tests.support.processes import eventually, jobtape
from tests.support.recorded import Recorded

NEEDS = "image"
IDLE_SECONDS = 40
REPEATS = 7
MOST_MIB = 70
MOST_SECONDS_ADDED = 2.5


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        Minio(Path(folder, "minio")) as minio,
        Namespace() as namespace,
    ):
        jobs = Jobs(namespace, minio)
        return [
            memory(jobs, 2_000),
            memory(jobs, 20_000),
            last_pass(jobs, "lines20000"),
            idle(jobs),
            *time_added(jobs),
        ]


class Jobs:
    def __init__(self, namespace, minio):
        self.namespace = namespace
        self.record = Recorded(namespace.name, minio.url, minio.env)
        store = ("--store", minio.url, "--store-secret", namespace.store_secret(minio))
        self._flags = ("--image", IMAGE, "--outputs=/out", *store)

    def manifest(self, name, script, form="native"):
        text = json.dumps(job(name, script)).encode()
        return (
            jobtape("inject", *self._flags, "--sidecar", form, input=text).stdout if form else text
        )

    def start(self, name, script):
        """Returns the sidecar's process."""
        self.namespace.apply(self.manifest(name, script))
        marks = (b"jobtape\0sidecar", self.namespace.name.encode(), f"POD={name}-".encode())
        return eventually(lambda: process.find(*marks), pause=0.2)

    def wait(self, name):
        self.namespace.kubectl("wait", "job", name, "--for=condition=Complete", "--timeout=120s")

    @contextmanager
    def stern(self, name):
        command = ["stern", "-n", self.namespace.name, "-c", "main", f"{name}-"]
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as peer:
            try:
                yield peer.pid
            finally:
                peer.kill()


def memory(jobs, lines):
    name = f"lines{lines}"
    script = f"""for i in $(seq 100 100 {lines}); do seq $((i - 99)) $i; sleep 0.1; done
        for file in a b c; do head -c 100000 /dev/urandom >/out/$file; done; echo {lines + 1}"""
    with jobs.stern(name) as stern:
        sidecar, peak = jobs.start(name, script), 0
        while latest := process.peak_mib(sidecar):
            peak = latest
            time.sleep(0.02)
        theirs = process.peak_mib(stern)
    assert jobs.record.log(name).split() == [str(n + 1) for n in range(lines + 1)]
    work = f"Sidecar's peak memory, {lines:,} lines and three files"
    figures = (f"{peak:.0f} MiB", f"stern {theirs:.0f} MiB", f"{peak / theirs:.1f}")
    return Row(work, *figures, f"{MOST_MIB} MiB", peak <= MOST_MIB)


def last_pass(jobs, name):
    """The kubelet notices an exit at its next look, which is up to a second later."""

    def last_line(container):
        flags = ("-c", container, "--tail=1", "--timestamps")
        stamp = jobs.namespace.kubectl("logs", f"job/{name}", *flags).split()[0]
        return datetime.fromisoformat(stamp.decode())

    taken = (last_line("jobtape") - last_line("main")).total_seconds()
    return Row("From that Job's last line until all is stored", f"{taken:.1f} s")


def idle(jobs):
    with jobs.stern("idle") as stern:
        pids = (jobs.start("idle", "echo hello; echo 1 >/out/file; exec sleep 600"), stern)
        time.sleep(15)
        before = [process.cpu_seconds(pid) for pid in pids]
        time.sleep(IDLE_SECONDS)
        after = [process.cpu_seconds(pid) for pid in pids]
    jobs.namespace.kubectl("delete", "pods", "-l=job-name=idle", "--now", "--wait=false")
    ours, theirs = (100 * (b - a) / IDLE_SECONDS for a, b in zip(before, after, strict=True))
    figures = (f"{ours:.2f}% of a core", f"stern {theirs:.2f}%, storing nothing", "")
    return Row("Sidecar's idle CPU", *figures, "0.5%", ours <= 0.5)


def with_idle_sidecar(name, script, _form):
    """The kubelet's own cost: a native sidecar that starts and stops at once."""
    sidecar = container("trap exit TERM; sleep 600 & wait", name="idle", restartPolicy="Always")
    return job(name, script, {"initContainers": [sidecar]})


def time_added(jobs):
    """From the submission of a Job that exits at once, until it is complete."""
    script = "echo hello; mkdir -p /out; echo 1 >/out/file"
    seconds = {None: [], "native": [], "classic": [], "idle": []}
    for repeat in range(REPEATS):
        for form, taken in seconds.items():
            name = f"{form or 'plain'}{repeat}"
            manifest = (with_idle_sidecar if form == "idle" else jobs.manifest)(name, script, form)
            began = time.monotonic()
            jobs.namespace.apply(manifest)
            jobs.wait(name)
            taken.append(time.monotonic() - began)
    plain = statistics.median(seconds.pop(None))
    added = f"{statistics.median(seconds.pop('idle')) - plain:+.1f} s"
    yield Row("Time that a native sidecar which does nothing adds to that Job", "", added)
    for form, taken in seconds.items():
        ours = statistics.median(taken)
        figures = (f"{ours - plain:+.1f} s", f"{plain:.1f} s without it", f"{ours / plain:.1f}")
        target = f"{MOST_SECONDS_ADDED} s", ours - plain <= MOST_SECONDS_ADDED
        yield Row(f"Time that a {form} sidecar adds to a Job that exits at once", *figures, *target)
