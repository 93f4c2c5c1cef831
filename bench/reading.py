"""`logs` on 10 million lines from 16 pods, beside the shell's tools."""

import os
import random
import shlex
import subprocess
import tempfile
import time
from pathlib import Path

from bench.process import peak_mib
from bench.table import Cost, Row, growth
from jobtape_archive.store.client import open_store
from tests.support.environment import program
from tests.support.processes import JOBTAPE
from tests.support.records import NOON
from tests.support.runs import RecordedPod

LINES = 10_000_000
PODS = 16
LINES_IN_A_SEGMENT = 12_500  # about 1.4 MB
TRIES = 3
TARGETS = {"-o raw": 0.5, "-o text": 0.7}


def measure():
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        return list(_logs(Path(folder)))


def _logs(folder):
    tenth, full = (_log_costs(folder / str(lines), lines) for lines in (LINES // 10, LINES))
    for name, peer in (("-o raw", "zstd -dc \\| cut"), ("-o text", "sort -m")):
        ours, theirs = full[name].seconds, full[peer].seconds
        yield Row(
            f"`logs {name}`, {LINES:,} lines from {PODS} pods",
            f"{LINES / ours / 1e6:.1f} M lines/s",
            f"`{peer}` {LINES / theirs / 1e6:.1f} M lines/s",
            f"{theirs / ours:.2f}",
            f"at least {TARGETS[name]}",
            theirs / ours >= TARGETS[name],
        )
    for name in ("-o raw", "-o text", "--tail 100"):
        yield growth(f"`logs {name}`", full[name], tenth[name])


def _log_costs(folder, lines):
    _record(open_store(str(folder)), lines)
    logs = [
        f"{shlex.quote(str(log))}/*/*.zst" for log in sorted(folder.glob("*/*/pods/*/logs/*/*/*"))
    ]
    zstd = f"{shlex.quote(program('zstd'))} -dc"
    ours = f"exec {shlex.quote(JOBTAPE)} logs train --store {shlex.quote(str(folder))}"
    commands = {
        "-o raw": f"{ours} -o raw",
        "zstd -dc \\| cut": f"{zstd} {' '.join(logs)} | cut -b32-",
        "-o text": ours,
        "sort -m": "sort -m " + " ".join(f"<({zstd} {log})" for log in logs),
        "--tail 100": f"{ours} --tail 100",
    }
    for name, command in commands.items():
        counted = subprocess.check_output(["bash", "-c", f"{command} | wc -l"])
        assert int(counted) == (100 * PODS if name == "--tail 100" else lines), name
    tries = [{name: _cost(command) for name, command in commands.items()} for _ in range(TRIES)]
    return {name: min(costs[name] for costs in tries) for name in commands}


def _record(store, lines):
    """A training log: about 110 bytes a line, 100 lines a second from each pod, interleaved."""
    rng = random.Random(1)
    for index in range(PODS):
        pod = RecordedPod(store, f"train-{index}", f"worker-{index}")
        log = pod.log()
        seconds = [
            time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(NOON + second))
            for second in range(lines // PODS // 100)
        ]
        for first in range(0, lines // PODS, LINES_IN_A_SEGMENT):
            text = [
                f"{seconds[step // 100]}.{step % 100:02}{rng.getrandbits(23):07}Z INFO step={step} "
                f"loss=0.{rng.getrandbits(19):06} lr=3.0e-04 tokens/s={rng.getrandbits(16)} "
                f"grad_norm=1.{rng.getrandbits(13):04}\n"
                for step in range(first, first + LINES_IN_A_SEGMENT)
            ]
            log.add("".join(text).encode())
        log.end()
        pod.save()


def _cost(command):
    """Wall time and peak memory, start-up included. The C locale is the peers' fastest."""
    began, peak = time.perf_counter(), 0
    environment = {**os.environ, "LC_ALL": "C"}
    with subprocess.Popen(["bash", "-c", command], env=environment, stdout=subprocess.DEVNULL) as p:
        while p.poll() is None:  # wait4 would count the memory of this process, its parent
            peak = peak_mib(p.pid) or peak
            time.sleep(0.01)
    assert p.returncode == 0, command
    return Cost(time.perf_counter() - began, peak)
