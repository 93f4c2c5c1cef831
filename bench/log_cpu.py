"""CPU for each line that is recorded, beside kubectl and stern, on logs written beforehand."""

import os
import random
import signal
import subprocess
import tempfile
import time
from collections import defaultdict
from functools import partial
from itertools import product
from pathlib import Path

from bench.process import peak_mib
from bench.table import Cost, Row, growth, median
from jobtape_archive.format.logs.stamps import stamp_at
from tests.support.cluster import NODE_LOGS, Namespace, pod
from tests.support.outside import Outside
from tests.support.processes import eventually

NEEDS = "cluster"
CLUSTER_SETTINGS = {"CLUSTER_LOG_MAX_SIZE": "1Gi"}  # so that the kubelet leaves the files alone
LINES = 1_000_000
ROUNDS = 5
TARGETS = {"api": 1.0, "files": 0.2}


def measure():
    with Namespace() as namespace:
        tools = {source: partial(jobtape, source) for source in TARGETS}
        tools |= {"kubectl logs": kubectl, "stern": stern}
        start_up, tenth, full = costs(namespace, tools, (1, LINES // 10, LINES))

    def microseconds(name):
        return (full[name].seconds - start_up[name].seconds) / LINES * 1e6

    for source, target in TARGETS.items():
        ours, work = microseconds(source), f"CPU for a line by `{source}`"
        for peer in ("kubectl logs", "stern"):
            ratio = ours / microseconds(peer)
            figures = f"{ours:.2f} µs", f"`{peer}` {microseconds(peer):.2f} µs", f"{ratio:.2f}"
            aim = (f"at most {target}", ratio <= target) if peer != "stern" else ()
            yield Row(work, *figures, *aim)
        yield growth(f"CPU of `{source}` with start-up", full[source], tenth[source])


def costs(namespace, tools, sizes):
    """For each size, each tool's median. They take turns, as the machine's speed drifts."""
    for lines in sizes:
        namespace.apply(pod(name := f"lines{lines}", "exec sleep 1800"))
        namespace.wait_for_phase(name, "Running")
        write_log(next(NODE_LOGS.glob(f"{namespace.name}_{name}_*/main/0.log")), lines)
    found = defaultdict(list)
    for _, tool, lines in product(range(ROUNDS), tools, sizes):
        found[tool, lines].append(tools[tool](namespace, f"lines{lines}", lines))
    return [{tool: median(found[tool, lines]) for tool in tools} for lines in sizes]


def write_log(path, lines):
    """A training log of about 80 bytes a line, with stamps as containerd spells them."""
    rng, now = random.Random(1), time.time_ns()
    with path.open("a") as file:
        for step in range(lines):
            stamp = stamp_at(now := now + rng.randrange(1, 20_000))[:-1].rstrip("0").rstrip(".")
            file.write(
                f"{stamp}Z stdout F INFO step={step} loss=0.{rng.getrandbits(19):06} lr=3.0e-04 "
                f"tokens/s={rng.getrandbits(16)} grad_norm=1.{rng.getrandbits(13):04}\n"
            )


def jobtape(source, namespace, name, lines):
    """The container still runs, so `api` follows it. It is stopped once all is in the store."""
    with tempfile.TemporaryDirectory() as store:
        record = Outside(namespace, store, source)

        def stored():
            return sum(log["lines"] for each in record.writers() for log in each["logs"])

        with record.recording(name, "--sync-interval=1", stderr=subprocess.DEVNULL) as process:
            eventually(lambda: stored() == lines, pause=0.2)
            peak = peak_mib(process.pid)
            process.send_signal(signal.SIGTERM)
            return Cost(cpu_until_exit(process), peak)


def kubectl(namespace, name, lines):
    return into_a_file(["kubectl", "logs", "--timestamps", "-n", namespace.name, name], lines)


def stern(namespace, name, lines):
    flags = ["--no-follow", "--timestamps", "-o", "raw", "-n", namespace.name]
    return into_a_file(["stern", *flags, f"^{name}$"], lines)


def into_a_file(command, lines):
    with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w+b") as file:
        seconds = cpu_until_exit(subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL))
        file.seek(0)
        assert sum(1 for _ in file) == lines, command
    return Cost(seconds, 0)


def cpu_until_exit(process):
    usage = os.wait4(process.pid, 0)[2]
    process.wait()
    return usage.ru_utime + usage.ru_stime
