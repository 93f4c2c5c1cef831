"""Uploads to MinIO beside rclone and s5cmd, and a pass over unchanged files beside find."""

import asyncio
import os
import shutil
import subprocess
import tempfile
import time
from functools import partial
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
TUNED = "--transfers=16 --s3-no-head"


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
        peers = {"rclone": rclone(folder, minio), "s5cmd": s5cmd(folder, minio)}
        work = f"Upload one file of {mebibytes:,} MiB"
        yield from rates(work, mebibytes, "MiB", ours, peers, target=0.8)
    shutil.rmtree(folder)
    yield from memory(*costs, memory_bound=1.15)


def small_files(scratch, minio):
    tuned = partial(rclone, flags=TUNED.split())
    tools = {"jobtape": jobtape, "rclone": rclone, f"rclone `{TUNED}`": tuned, "s5cmd": s5cmd}
    costs = []
    for count in (500, 5000):
        fill(folder := scratch / f"small-{count}", count, os.urandom(4096))
        rounds = [[tool(folder, minio) for tool in tools.values()] for _ in range(ROUNDS)]
        peers = dict(zip(tools, map(median, zip(*rounds, strict=True)), strict=True))
        costs.append(ours := peers.pop("jobtape"))
        yield from rates(f"Upload {count:,} files of 4 KiB", count, "files", ours, peers, target=1)
    yield from memory(*costs)


def rates(work, amount, unit, ours, peers, target):
    """All times include start-up. The target is for the full sizes, beside rclone's defaults."""
    for name, theirs in peers.items():
        ratio = theirs.seconds / ours.seconds
        has_target = name == "rclone" and amount > 1000
        verdict = (f"at least {target}", ratio >= target) if has_target else ()
        figure, peer = (f"{amount / cost.seconds:,.0f} {unit}/s" for cost in (ours, theirs))
        yield Row(work, figure, f"{name}: {peer}", f"{ratio:.2f}", *verdict)


def memory(tenth, full, **bound):
    peak = full.mebibytes
    yield Row("Peak memory in that upload", f"{peak:.0f} MiB", "", "", "under 200 MiB", peak < 200)
    yield growth("That upload", full, tenth, **bound)


def jobtape(folder, minio):
    flags = ["--store", minio.url, "--run=upload", "--outputs", folder, "--sync-interval=-1"]
    return upload([JOBTAPE, "run", *flags, "--", "true"], folder, minio, minio.env)


def rclone(folder, minio, flags=()):
    settings = {"provider": "Minio", "env_auth": "true", "endpoint": f"http://{minio.address}"}
    env = minio.env | {f"RCLONE_S3_{name.upper()}": value for name, value in settings.items()}
    env |= {"RCLONE_CONFIG": os.devnull, "AWS_CA_BUNDLE": ""}
    command = [program("rclone"), "copy", "-q", *flags, folder, ":s3:runs/rclone/outputs"]
    return upload(command, folder, minio, env)


def s5cmd(folder, minio):
    flags = ["--log=error", f"--endpoint-url={minio.endpoint}"]
    command = [program("s5cmd"), *flags, "cp", f"{folder}/", "s3://runs/s5cmd/outputs/"]
    return upload(command, folder, minio, minio.env)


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
