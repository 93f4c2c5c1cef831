"""CPU for each line that is recorded, beside kubectl and stern, on logs written beforehand."""

import json
import os
import random
import signal
import statistics
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path
from typing import NamedTuple

from bench.process import peak_mib
from bench.table import Cost, Row, growth, median
from jobtape_archive.format.logs.stamps import stamp_at
from tests.support.cluster import NODE_LOGS, Namespace, pod
from tests.support.outside import Outside
from tests.support.processes import background, eventually

NEEDS = "cluster"
CLUSTER_SETTINGS = {"CLUSTER_LOG_MAX_SIZE": "1Gi"}  # so that the kubelet leaves the files alone
KUBECTL = "`kubectl logs`"
API_PATHS = ("follow", "poll", "ended pod", "dump")
TARGETS = dict.fromkeys(API_PATHS, 1.0) | {"files": 0.2}
DUMPED_LINES = 150_000  # a dump reads the whole log, and stores at most this many of its lines


class Log(NamedTuple):
    lines: int
    kind: str  # of its lines: "short" or "training"

    @property
    def name(self):
        return f"{self.kind}{self.lines}"


START_UP, SHORT = Log(1, "short"), Log(150_000, "short")
TENTH, FULL = Log(100_000, "training"), Log(1_000_000, "training")


def measure():
    with Namespace() as namespace:
        for log in (START_UP, SHORT, TENTH, FULL):
            start_pod(namespace, log.name, "exec sleep 3600", "Running", log)
            start_pod(namespace, f"ended-{log.name}", "true", "Succeeded", log)
        # The work on the short log is small beside the noise of a start-up, so it takes more
        # rounds. For `files` it is too small to measure at all.
        short = run(namespace, [*API_PATHS, KUBECTL], (START_UP, SHORT), rounds=15)
        full = run(namespace, TOOLS, (START_UP, FULL), rounds=5)
        tenth = run(namespace, ("follow", "files"), (TENTH,), rounds=3)
    yield from rows(short, SHORT, API_PATHS, [KUBECTL])
    yield from rows(full, FULL, TARGETS, [KUBECTL, "stern"])
    for (path, _), costs in tenth.items():
        yield growth(f"CPU with start-up: {path}", median(full[path, FULL]), median(costs))


def run(namespace, tools, logs, rounds):
    """Each tool's costs for each log. They take turns, as the machine's speed drifts."""
    costs = defaultdict(list)
    for _, tool, log in product(range(rounds), tools, logs):
        costs[tool, log].append(TOOLS[tool](namespace, log))
    return costs


def rows(costs, log, paths, peers):
    def microseconds(tool):
        pairs = zip(costs[tool, log], costs[tool, START_UP], strict=True)
        return statistics.median(a.seconds - b.seconds for a, b in pairs) / log.lines * 1e6

    for path in paths:
        ours, target = microseconds(path), TARGETS[path]
        assert ours > 0, f"the machine is too noisy to measure {path}"
        yield Row(
            f"CPU for each of {log.lines:,} {log.kind} lines: {path}",
            f"{ours:.2f} µs",
            "; ".join(f"{peer} {microseconds(peer):.2f} µs" for peer in peers),
            "; ".join(f"{ours / microseconds(peer):.2f}" for peer in peers),
            f"at most {target} of kubectl",
            ours / microseconds(KUBECTL) <= target,
        )


def start_pod(namespace, name, script, phase, log):
    manifest = pod(name, script)
    manifest["metadata"]["labels"] = {"name": name}
    namespace.apply(manifest)
    namespace.wait_for_phase(name, phase)
    write_log(next(NODE_LOGS.glob(f"{namespace.name}_{name}_*/main/0.log")), log)


def write_log(path, log):
    """Append lines to the node's file, with timestamps as containerd writes them."""
    rng, now = random.Random(1), time.time_ns()
    with path.open("a") as file:
        for step in range(log.lines):
            stamp = stamp_at(now := now + rng.randrange(1, 20_000))[:-1].rstrip("0").rstrip(".")
            text = f"line {step}" if log.kind == "short" else training_line(rng, step)
            file.write(f"{stamp}Z stdout F {text}\n")


def training_line(rng, step):
    """About 75 bytes."""
    return (
        f"INFO step={step} loss=0.{rng.getrandbits(19):06} lr=3.0e-04 "
        f"tokens/s={rng.getrandbits(16)} grad_norm=1.{rng.getrandbits(13):04}"
    )


def sidecar(source, namespace, log):
    """Record a container that still runs, and stop once all its lines are in the store."""
    with tempfile.TemporaryDirectory() as store:
        record = Outside(namespace, store, source)
        with record.recording(log.name, "--sync-interval=1", stderr=subprocess.DEVNULL) as process:
            eventually(lambda: stored_lines(store) == log.lines, pause=0.2)
            peak = peak_mib(process.pid)
            process.send_signal(signal.SIGTERM)
            return Cost(cpu_until_exit(process), peak)


def collect_once(namespace, log):
    return to_its_end(["collect", "--once", f"-l=name=ended-{log.name}"], namespace, log.lines)


def dump(namespace, log):
    command = ["dump", "--run=dump", f"-l=name={log.name}", f"--tail={DUMPED_LINES}"]
    return to_its_end(command, namespace, min(log.lines, DUMPED_LINES))


def to_its_end(command, namespace, lines):
    with tempfile.TemporaryDirectory() as store:
        flags = ["-n", namespace.name, "--store", store]
        with background(*command, *flags, stderr=subprocess.DEVNULL) as process:
            seconds = cpu_until_exit(process)
        assert stored_lines(store) == lines, command
    return Cost(seconds, 0)


def stored_lines(store):
    writers = [json.loads(path.read_bytes()) for path in Path(store).rglob("writers/*.json")]
    return sum(log["lines"] for writer in writers for log in writer["logs"])


def kubectl(namespace, log):
    return into_a_file(["kubectl", "logs", "--timestamps", "-n", namespace.name, log.name], log)


def stern(namespace, log):
    flags = ["--no-follow", "--timestamps", "-o", "raw", "-n", namespace.name]
    return into_a_file(["stern", *flags, f"^{log.name}$"], log)


def into_a_file(command, log):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+b") as file:
        seconds = cpu_until_exit(subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL))
        file.seek(0)
        assert sum(1 for _ in file) == log.lines, command
    return Cost(seconds, 0)


def cpu_until_exit(process):
    usage = os.wait4(process.pid, 0)[2]
    process.wait()
    return usage.ru_utime + usage.ru_stime


TOOLS = {
    "follow": partial(sidecar, "api"),
    "poll": partial(sidecar, "poll"),
    "ended pod": collect_once,
    "dump": dump,
    "files": partial(sidecar, "files"),
    KUBECTL: kubectl,
    "stern": stern,
}
