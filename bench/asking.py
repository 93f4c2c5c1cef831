"""Asks a question of a MinIO in a new process, and returns what it cost after start-up.

Start-up is the imports and the making of the S3 client, which one request for nothing brings about.
"""

import json
import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple
from unittest.mock import patch

from bench.process import peak_mib
from bench.relay import Relay
from tests.support.minio import Minio

DELAY = 0.03  # seconds added to each request, as by a bucket in the same region
_FOLLOW_ROUNDS = 10


class Asked(NamedTuple):
    requests: float
    seconds: float
    mebibytes: float
    output: str = ""

    def __str__(self):
        return f"{self.requests:,.0f} requests, {self.seconds:.2f} s, {self.mebibytes:.0f} MiB"


@contextmanager
def relayed_minio():
    """Stores that this process opens go to the server directly."""
    with (
        TemporaryDirectory(dir="/var/tmp") as folder,
        Minio(Path(folder, "minio")) as minio,
        Relay(minio) as relay,
        patch.dict(os.environ, minio.env),
    ):
        yield relay


def ask(relay, url, *words, delay=DELAY, tries=1):
    """`words` are a command line, or `follow RUN` or `samples RUN`. Returns the quickest try."""
    relay.delay = delay
    return min((_ask_once(relay, url, words) for _ in range(tries)), key=lambda x: x.seconds)


def _ask_once(relay, url, words):
    relay.requests.clear()
    with TemporaryFile("w+") as output:
        command = [sys.executable, "-m", "bench.asking", url, *words]
        done = subprocess.run(
            command, env=os.environ | relay.env, stdout=output, stderr=subprocess.PIPE, text=True
        )
        assert done.returncode == 0, (words, done.stderr)
        began, ended, times, peak = json.loads(done.stderr.splitlines()[-1])
        requests = sum(when >= began for when, _, _ in relay.requests)
        output.seek(0)
        return Asked(requests / times, (ended - began) / times, peak, output.read())


def _answer(url, *words):
    from jobtape.api import archive
    from jobtape.cli.main import main
    from jobtape_archive.store import client
    from jobtape_archive.store.blocking import wait

    store = client.open_store(url)
    wait(store.children("nothing"))
    client.open_store = archive.open_store = lambda _: store
    work, times = _work(store, words, main)
    began = time.monotonic()
    for _ in range(times):
        try:
            work()
        except SystemExit as exited:
            if exited.code:
                raise
    print(json.dumps([began, time.monotonic(), times, peak_mib(os.getpid())]), file=sys.stderr)


def _work(store, words, main):
    from jobtape import Archive
    from jobtape_reader.query.catalog import find_run
    from jobtape_reader.query.logs.query import Query
    from jobtape_reader.query.logs.reader import RunLogReader

    if words[0] == "samples":
        run = Archive(store.url).run(words[1])
        return lambda: print(len(run.samples())), 1
    if words[0] == "follow":
        reader = RunLogReader(Query(tail=20))

        def one_round():
            return list(map(list, reader.read(find_run(store, words[1]), last=False)))

        one_round()
        return one_round, _FOLLOW_ROUNDS
    sys.argv = ["jobtape", *words, "--store", store.url]
    return main, 1


if __name__ == "__main__":
    _answer(*sys.argv[1:])
