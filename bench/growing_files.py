"""How far the store is behind a file that is appended to for two minutes, and the bytes sent."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.request import urlopen

from bench.table import Row
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.files.listing import files
from jobtape_reader.query.names import RunNotFoundError
from tests.support.minio import Minio
from tests.support.processes import JOBTAPE, jobtape

MIB = 2**20
SECONDS = 120
CASES = [  # the MiB that it has at the start, and the bytes that it gains every so many seconds
    ("1 GiB, and a line every 0.1 s", 1024, 100, 0.1),
    ("1 GiB, and a line every 22 s", 1024, 100, 22),
    ("Empty, and 2 MiB/s", 0, 2 * MIB // 10, 0.1),
]


def measure():
    os.environ["MINIO_PROMETHEUS_AUTH_TYPE"] = "public"
    with tempfile.TemporaryDirectory() as name, Minio(Path(name, "minio")) as minio:
        os.environ |= minio.env
        for number, (title, *growth) in enumerate(CASES):
            (folder := Path(name, "out")).mkdir()
            behind, sent = record(minio, f"growing-{number}", folder, *growth)
            shutil.rmtree(folder)
            result = f"at most {behind:.0f} s behind; {sent:.2f} times its size is sent"
            yield Row(title, result, target="30 s, 3 times", met=behind <= 30 and sent <= 3)


def record(minio, run, folder, mebibytes, step, pause):
    """Return the greatest age of a byte that the store lacked, and the bytes sent for each."""
    path, block = folder / "events", os.urandom(MIB)
    with path.open("wb") as file:
        file.writelines(block for _ in range(mebibytes))
    os.sync()
    store, behind = Store(minio.url), 0
    before = received(minio)
    with path.open("ab", buffering=0) as file:
        command = [JOBTAPE, "run", "--store", minio.url, "--run", run, "--outputs", folder, "cat"]
        with subprocess.Popen(command, stdin=subprocess.PIPE):
            started, writes, looked = time.monotonic(), [], 0
            while (now := time.monotonic() - started) < SECONDS:
                while now >= len(writes) * pause:
                    file.write(os.urandom(step))
                    writes.append((now, file.tell()))
                if now - looked >= 0.5:
                    stored, looked = stored_size(store, run), now
                    behind = max([behind, *(now - at for at, size in writes if size > stored)])
                time.sleep(0.02)
        sent = (received(minio) - before) / file.tell()
    pod = find_run(store, run).pods[0].info.folder
    assert wait(store.walk(f"{pod}/outputs")) == [(f"{pod}/outputs/events", path.stat().st_size)]
    assert not wait(store.walk(f"{pod}/pieces"))
    assert sent >= 1
    jobtape("verify", run, "--store", minio.url)
    return behind, sent


def received(minio):
    """The bytes of all requests, as MinIO counts them."""
    with urlopen(f"http://{minio.address}/minio/metrics/v3/api/requests") as reply:
        found = re.search(rb"(?m)^minio_api_requests_traffic_received_bytes\S* (\S+)", reply.read())
    return float(found[1]) if found else 0


def stored_size(store, run):
    try:
        return sum(file.size for file in files(find_run(store, run)))
    except RunNotFoundError:
        return 0
