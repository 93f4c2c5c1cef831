"""Uploads to MinIO over loopback beside rclone, and a pass over unchanged files beside find."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from bench.process import peak_mib
from bench.table import Cost, Row, growth, median
from jobtape_archive.store.client import Store
from tests.support.environment import program
from tests.support.minio import Minio
from tests.support.outputs import Job
from tests.support.processes import JOBTAPE

MIB = 2**20
ROUNDS = 3


def measure():
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        with Minio(scratch / "minio") as minio:
            rows = [*large_file(scratch, minio), *small_files(scratch, minio)]
        return rows + [unchanged(scratch / str(count), count) for count in (10_000, 100_000)]


def large_file(scratch, minio):
    (folder := scratch / "large").mkdir()
    costs = []
    for mebibytes in (205, 2048):
        block = os.urandom(MIB)
        with (folder / "model").open("wb") as file:
            file.writelines(block for _ in range(mebibytes))
        costs.append(ours := jobtape(folder, minio))
        theirs = rclone(folder, minio)
        yield rate(f"Upload one file of {mebibytes:,} MiB", mebibytes, "MiB", ours, theirs)
    shutil.rmtree(folder)
    yield from memory(*costs, memory_bound=1.15)


def small_files(scratch, minio):
    costs = []
    for count in (500, 5000):
        fill(folder := scratch / f"small-{count}", count, os.urandom(4096))
        rounds = [(jobtape(folder, minio), rclone(folder, minio)) for _ in range(ROUNDS)]
        ours, theirs = map(median, zip(*rounds, strict=True))
        costs.append(ours)
        yield rate(f"Upload {count:,} files of 4 KiB", count, "files", ours, theirs)
    tuned = rclone(folder, minio, "--transfers=16", "--s3-no-head")
    row = rate("The same, beside `--transfers=16 --s3-no-head`", count, "files", ours, tuned)
    yield row._replace(target="", met=None)
    yield from memory(*costs)


def rate(work, amount, unit, ours, theirs):
    """Both times include start-up. The target is for the full sizes."""
    ratio = theirs.seconds / ours.seconds
    target = ("at least 0.8", ratio >= 0.8) if amount > 1000 else ()
    figure, peer = (f"{amount / cost.seconds:,.0f} {unit}/s" for cost in (ours, theirs))
    return Row(work, figure, f"rclone: {peer}", f"{ratio:.2f}", *target)


def memory(tenth, full, **bound):
    peak = full.mebibytes
    yield Row("Peak memory in that upload", f"{peak:.0f} MiB", "", "", "under 200 MiB", peak < 200)
    yield growth("That upload", full, tenth, **bound)


def jobtape(folder, minio):
    flags = ["--store", minio.url, "--run=upload", "--outputs", folder, "--sync-interval=-1"]
    return upload([JOBTAPE, "run", *flags, "--", "true"], folder, minio, minio.env)


def rclone(folder, minio, *flags):
    settings = {"provider": "Minio", "env_auth": "true", "endpoint": f"http://{minio.address}"}
    env = minio.env | {f"RCLONE_S3_{name.upper()}": value for name, value in settings.items()}
    env |= {"RCLONE_CONFIG": os.devnull, "AWS_CA_BUNDLE": ""}
    command = [program("rclone"), "copy", "-q", *flags, folder, ":s3:runs/rclone/outputs"]
    return upload(command, folder, minio, env)


def upload(command, folder, minio, env):
    """What it stored is counted, and then removed."""
    os.sync()
    started, peak = time.perf_counter(), 0
    with subprocess.Popen(command, env=os.environ | env) as process:
        while process.poll() is None:
            peak = peak_mib(process.pid) or peak
            time.sleep(0.02)
    seconds = time.perf_counter() - started
    assert process.returncode == 0
    bucket = minio.folder / "runs"
    stored = [meta for meta in bucket.rglob("xl.meta") if "outputs" in meta.parts]
    assert len(stored) == sum(path.is_file() for path in folder.rglob("*"))
    for child in bucket.iterdir():
        shutil.rmtree(child)
    return Cost(seconds, peak)


class Discarding(Store):
    """Counts requests. Filling a real store with this many files would take minutes."""

    requests = 0

    async def _try(self, verb, key, work):
        self.requests += 1
        return await super()._try(verb, key, work)

    async def _send(self, key, write, data, *, publishes):
        self.requests += 1


def unchanged(scratch, count):
    pod = Job(scratch).pod()
    fill(pod.out, count, b"x")
    pod.start(store := Discarding(pod.job.url))
    find = ["find", pod.out, "-printf", "%s %T@\n"]
    ours, theirs = [], []

    async def passes():
        await pod.monitor.upload()
        assert pod.monitor.summary.files == count
        store.requests = 0
        for _ in range(5):
            started = time.perf_counter()
            await pod.monitor.upload()
            between = time.perf_counter()
            subprocess.run(find, stdout=subprocess.DEVNULL, check=True)
            ours.append(between - started)
            theirs.append(time.perf_counter() - between)

    asyncio.run(passes())
    ratio = min(ours) / min(theirs)
    return Row(
        f"A pass over {count:,} unchanged files",
        f"{min(ours):.2f} s, {store.requests} requests",
        f"find: {min(theirs):.2f} s",
        f"{ratio:.2f}",
        "at most 3, no request",
        ratio <= 3 and not store.requests,
    )


def fill(folder, count, content):
    for number in range(count):
        path = folder / f"{number // 500}/{number}.bin"
        if number % 500 == 0:
            path.parent.mkdir(parents=True)
        path.write_bytes(content)
        os.utime(path, (1e9, 1e9))
