"""An archive with all that a page can show: real failed runs, and a few that are made up."""

import math
import shutil
import subprocess
import sys

from jobtape_archive.model.samples import Sample
from jobtape_archive.store.client import open_store
from tests.support import pod_objects as api
from tests.support.environment import ROOT
from tests.support.long_runs import Objects
from tests.support.processes import JOBTAPE
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, at
from tests.support.samples import add_samples

# Fit for a log line, an annotation and a file name alike.
MARKUP = "<img src=x onerror=alert(1)><b id=injected>&amp;"
BREAKOUT = f"</span></pre></title></script>\"'>{MARKUP}"
TORCHRUN = ROOT / "tests/torchrun/archives/ml"
LONG_LINES = 50_000
MIDDLE_ERROR = "OSError: shard 7 cannot be read, and is skipped"
COLOURS = "".join(f"\x1b[{code}m{code} " for code in [*range(30, 38), *range(90, 98), 0])
COLOURS += "".join(f"\x1b[{code}m{code} " for code in [*range(40, 48), "0;38;5;226", "1;37;41", 0])

SAVER = f"""
import os, time
for step in (200, 1000):
    os.makedirs(f"out/step-{{step}}")
    open(f"out/step-{{step}}/model.pt", "wb").write(os.urandom(3_000_000))
    open(f"out/step-{{step}}/done", "w").close()
    open(f"out/plot-{{step}}.html", "w").write("<script>alert(1)</script>")
    print("saved", step)
    time.sleep(0.05)
open({f"out/{MARKUP}.txt"!r}, "w").write("odd")
print({BREAKOUT!r})
raise ValueError("the loss is NaN")
"""


def showcase(folder):
    """Fill a folder, and return it as a store."""
    shutil.copytree(TORCHRUN, folder / "ml")
    store = open_store(str(folder))
    hostile(store)
    long_run(folder)
    on_gpus(store)
    return store


def record_saver(store_url, work, *words):
    """_local/saver: a real process that saves two checkpoints and some files, and then fails."""
    work.mkdir()
    (work / "train.py").write_text(SAVER)
    flags = ["--outputs=out", "--checkpoints=step-*", "--checkpoint-marker=done"]
    command = ["run", "--run=saver", f"--store={store_url}", *flags, "--", sys.executable]
    ran = subprocess.run([JOBTAPE, *command, "train.py", *words], cwd=work, capture_output=True)
    assert b"ValueError: the loss is NaN" in ran.stderr
    return work / "out"


def hostile(store):
    """ml/train: a pod that restarted and failed, with markup everywhere, and one with a gap."""
    before = api.exited(1, finished=5, message=BREAKOUT)
    status = api.container_status(api.exited(3, 20, started=8), restarts=1, last=before)
    pod = api.api_pod(status, phase="Failed")
    pod["metadata"]["annotations"] = {BREAKOUT: BREAKOUT}
    pod["spec"]["containers"][0] |= {"command": [BREAKOUT], "image": BREAKOUT}
    error = f"KeyError: {BREAKOUT}"
    logs = [api.printed("a (b) c", COLOURS), api.printed("x" * 5000, error, second=19)]
    api.record(store, pod, around=[api.api_event(pod, BREAKOUT, BREAKOUT)], logs=logs)
    start = api.T0.timestamp()
    other = RecordedPod(store, "other", MARKUP, start - NOON, submission="")
    other.log().add(stamped([b"A (B)"], start + 3)).gap().add(stamped([b"z"], start + 9)).end()
    other.save("stopped", lasted=25)


def long_run(folder):
    """ml/long: two replicas that print in turn, one line a second in all."""
    objects = Objects()
    for index in range(2):
        pod = RecordedPod(objects, f"long-{index}", f"worker-{index}", run="long")
        lines = [b"line %d" % number for number in range(index, LONG_LINES, 2)]
        if index:
            lines[len(lines) // 2] = MIDDLE_ERROR.encode()
        log = pod.log()
        for first in range(0, len(lines), 1000):
            log.add(stamped(lines[first : first + 1000], NOON + 2 * first + index, step=2))
        log.end()
        pod.save(lasted=LONG_LINES)
    objects.write_files(folder)


def on_gpus(store):
    """ml/gpus: ten minutes in which the memory of a GPU fills up."""
    pod = RecordedPod(store, "gpus-0", run="gpus", gpus=2)
    lines = [b"step %d" % second for second in range(599)]
    pod.printed(*lines, b"torch.OutOfMemoryError: CUDA out of memory.", start=0)
    pod.save("failed", lasted=600)
    samples = []
    for second in range(10, 601, 10):
        taken = {"time": at(second), "seconds": 10, "source": "cgroup"}
        use = {"memory_peak_bytes": 2**32 + second * 2**21, "memory_limit_bytes": 2**33}
        use |= {"cpu_cores": 3 + math.sin(second / 40), "cpu_limit_cores": 8}
        samples.append(Sample(container="main", instance=0, **taken, **use))
        for gpu in range(2):
            use = {"gpu_utilization": 0.9 - gpu / 4, "gpu_memory_total_bytes": 80 * 2**30}
            use["gpu_memory_bytes"] = (20 + second // (10 + 10 * gpu)) * 2**30
            samples.append(Sample(gpu=f"GPU-{gpu}", **taken, **use))
    add_samples(store, "ml/gpus", samples)
