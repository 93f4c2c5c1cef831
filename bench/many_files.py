"""A sidecar's peak memory with very many small files, and with more than it keeps."""

import asyncio
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.process import peak_mib
from bench.table import Row
from jobtape_archive.store.client import Store
from jobtape_monitors.files.options import OutputOptions
from jobtape_reader.query.catalog import load_attempts
from tests.support.api_server import NAMESPACE, ApiServer
from tests.support.minio import Minio
from tests.support.processes import JOBTAPE

MANY = 300_000
LIMIT = OutputOptions((), ()).most_files
STEADY_SECONDS = 30
IN_MEMORY = "/dev/shm"  # only the sidecar's memory is measured, and a disk would take far longer

# To send all that a sidecar keeps would take over half an hour. This reads, hashes and enters every
# file, and sends every manifest, but only one small file in a hundred.
SENDS_A_SAMPLE = """
from jobtape.cli.main import main
from jobtape_archive.store.client import Store

async def put_some(store, key, data, put=Store.put):
    if "/outputs/" not in key or key.endswith("00.json"):
        await put(store, key, data)

Store.put = put_some
main()
"""


def measure():
    return [
        *in_a_folder(),
        *on_minio([JOBTAPE], MANY, 160),
        *on_minio([sys.executable, "-c", SENDS_A_SAMPLE], LIMIT + 100_000, 256),
    ]


def in_a_folder():
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as name:
        return asyncio.run(life([JOBTAPE], Path(name, "job"), f"{name}/store", MANY, 160))


def on_minio(program, count, bound):
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as name, Minio(Path(name, "minio")) as minio:
        os.environ |= minio.env
        return asyncio.run(life(program, Path(name, "job"), minio.url, count, bound))


async def life(program, scratch, url, count, bound):
    """Store the files, watch them, and kill the sidecar. Then another watches, to the job's end."""
    (out := scratch / "out").mkdir(parents=True)
    fill(out, range(count))
    store, peaks = Store(url), {}
    async with ApiServer(scratch) as server:
        pod = server.create_pod("many").start()
        command = [*program, "sidecar", "--pod", pod.name, "-n", NAMESPACE, "--store", url]
        command += ["--kubeconfig", server.kubeconfig, "--outputs", out]
        with subprocess.Popen(command) as sidecar:
            try:
                await until_stored(store, sidecar, min(count, LIMIT), writers=1)
                peaks["their first upload"] = peak_mib(sidecar.pid)
                await keep_working(out)
                peaks["passes in which a few change"] = peak_mib(sidecar.pid)
            finally:
                sidecar.kill()
        with subprocess.Popen(command) as sidecar:
            try:
                await until_stored(store, sidecar, min(count, LIMIT), writers=2)
                await keep_working(out)
                peaks["a restarted sidecar"] = peak_mib(sidecar.pid)
                fill(out, range(5000))
                pod.exit(0)
                while sidecar.poll() is None:
                    peaks["its last pass"] = peak_mib(sidecar.pid) or peaks["its last pass"]
                    await asyncio.sleep(0.02)
            finally:
                sidecar.kill()
    last = (await summaries(store))[-1]
    await store.close()
    assert (last.files, last.missing_count) == (min(count, LIMIT), max(count - LIMIT, 0)), last
    work = f"{count:,} files, {'MinIO' if '://' in url else 'a folder'}"
    return [
        Row(f"{work}: {when}", f"{peak:.0f} MiB", target=f"{bound} MiB", met=peak <= bound)
        for when, peak in peaks.items()
    ]


def fill(folder, numbers):
    """All lie in one folder, whose listing a scan must hold."""
    for number in numbers:
        (folder / f"sample-{number:07d}.json").write_bytes(os.urandom(20))


async def keep_working(folder):
    for _ in range(STEADY_SECONDS):
        fill(folder, range(100, 110))
        with (folder / "sample-0000000.json").open("ab") as file:
            file.write(os.urandom(1000))
        await asyncio.sleep(1)


async def summaries(store):
    attempts = await load_attempts(store, NAMESPACE, "many")
    return [writer.outputs for run in attempts for pod in run.pods for writer in pod.writers]


async def until_stored(store, sidecar, count, writers):
    async with asyncio.timeout(3600):
        while len(found := await summaries(store)) < writers or found[-1].files < count:
            assert sidecar.poll() is None
            await asyncio.sleep(2)
