"""An hour of two real sidecars with every monitor on: one job prints, and the other is silent."""

import os
import re
import signal
import time

from bench import process
from bench.asking import relayed_minio
from bench.table import Row
from tests.support.cluster import IMAGE, Namespace, job
from tests.support.processes import eventually
from tests.support.recorded import Recorded

NEEDS = "image"
HOUR = 3600
SCRIPTS = {
    "prints": "i=0; while true; do echo step $((i+=1)) loss 0.$RANDOM; sleep 1; done",
    "silent": "echo started; sleep 7200",
}
TARGETS = {"prints": 480, "silent": 110}
PODS, HOURS = 512, 168
DOLLARS_A_WRITE, DOLLARS_A_READ = 0.005 / 1000, 0.0004 / 1000  # S3 Standard, in us-east-1


def measure():
    with relayed_minio() as relay, Namespace() as namespace:
        pids = {name: _start(namespace, relay, name) for name in SCRIPTS}
        began = time.monotonic()
        time.sleep(HOUR)
        # A sidecar packs up to a quarter after the hour, so its first hour may have no packing.
        eventually(lambda: any(map(_is_pack, relay.requests)), 1000, pause=5)
        time.sleep(5)  # for its deletes
        ended = time.monotonic()
        for name, target in TARGETS.items():
            below = f"/{name}/"
            tenth = relay.billed_as_writes(began + HOUR / 10, began + HOUR / 5, below)
            hourly = relay.billed_as_writes(ended - HOUR, ended, below)
            reads = sum(
                when > ended - HOUR and kind == "GET" and below in path
                for when, kind, path in relay.requests
            )
            figures = f"{hourly}, and {reads} reads", f"in a tenth of it: {tenth}", ""
            yield Row(f"Writes in an hour, {name}", *figures, str(target), hourly <= target)
            bill = PODS * HOURS * (hourly * DOLLARS_A_WRITE + reads * DOLLARS_A_READ)
            yield Row(f"The bill for {PODS} such pods for a week", f"${bill:.0f}")
            yield Row(f"Peak memory, {name}", f"{process.peak_mib(pids[name]):.0f} MiB")
        record = Recorded(namespace.name, "s3://runs")
        steps = [int(line.split()[1]) for line in record.log("prints").splitlines()]
        is_whole = len(steps) > HOUR * 0.9 and steps == list(range(1, len(steps) + 1))
        yield Row("Lines that read back once and in order", f"{len(steps):,}", met=is_whole)
        os.kill(pids["silent"], signal.SIGSTOP)  # the kubelet would restart one that was killed
        stopped = time.monotonic()
        eventually(lambda: record.statuses()["silent"] == "unknown", 300, pause=1)
        seconds = time.monotonic() - stopped
        os.kill(pids["silent"], signal.SIGCONT)
        yield Row(
            "Until a dead recorder reads `unknown`",
            f"{seconds:.0f} s",
            "",
            "",
            "210 s",
            seconds <= 210,
        )


def _is_pack(request):
    return request[1] == "PUT" and re.search(r"/prints/.*T\d\d\.\d+/", request[2])


def _start(namespace, relay, name):
    store = ("--store", "s3://runs", "--store-secret", namespace.store_secret(relay))
    flags = ("--image", IMAGE, "--monitor-spec", "--inspect", "--outputs=/out", *store)
    namespace.submit([job(name, SCRIPTS[name])], *flags)
    marks = (b"jobtape\0sidecar", namespace.name.encode(), f"POD={name}-".encode())
    return eventually(lambda: process.find(*marks), pause=0.2)
