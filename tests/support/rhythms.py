"""Seeded runs with the rhythms of real jobs, played to real recorders in virtual time.

Each pod has a recorder of its own, as with sidecars, and they share only the store. The output and
the CPU use go straight to the monitors, with no API server in between.
"""

import asyncio
import math
import random
import tempfile
from contextlib import AsyncExitStack
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape.recorders.stalls.runs import StallWatches
from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from jobtape_archive.format.logs.stamps import stamp_at
from jobtape_archive.store.client import open_store
from jobtape_monitors.logs import moments
from jobtape_monitors.progress.monitor import ProgressMonitor
from tests.support.clock import VirtualTimeLoop
from tests.support.pod_objects import api_pod, identify, owner
from tests.support.scripted_pod import rfc3339

HOURS = 3
CPU_EVERY = 15

STEPS = (
    "step {0} loss {1:.4f}",
    "{{'loss': {1:.4f}, 'grad_norm': 1.2, 'learning_rate': 5e-05, 'epoch': 0.{0}}}",
    " iteration {0}/ 500000 | consumed samples: {0}00 | lm loss: {1:.6E}",
    "INFO pipeline.worker: wrote shard {0} with score {1:.2f}",
)
START_UP = ("Using 8 workers", "config: lr=0.0003", "world size is set", "Model has 7B parameters")
SLOW_STARTS = ("Downloading the data set", "Compiling the model", "Model has 7B parameters")
EVALUATIONS = (
    "***** Running Evaluation *****\n  Num examples = 5000\n  Batch size = 8",
    "Validation: 0it [00:00, ?it/s]",
    "Evaluating on the held-out set",
    "Generating samples for the benchmark",
)
SAVES = ("Saving model checkpoint to /out/checkpoint-5", "[INFO] [Torch] Saving /out/states.pt...")
REQUESTS = ('INFO: 10.0.0.7:4102 - "POST /v1/completions HTTP/1.1" 200 OK', "answered query {0}")


class Event(NamedTuple):
    time: float
    line: str | None = None  # with none, a file is written


@dataclass
class Script:
    """What a run does, if it does not hang."""

    random: random.Random
    events: list[Event] = field(default_factory=list)
    idle: list[tuple[float, float]] = field(default_factory=list)  # it uses no CPU in these spans
    time: float = 1
    controller: str = "Job"

    def __post_init__(self):
        self.step_line, self.steps = self.random.choice(STEPS), 0
        self.pace = math.exp(self.random.uniform(math.log(1), math.log(60)))
        self.pods = self.random.choice([1, 1, 2])
        self.all_print = True
        self.waiters_spin = self.random.random() < 0.3
        self.knows_cpu = self.random.random() < 0.7

    @property
    def goes_on(self):
        return self.time < HOURS * 3600

    def print(self, line, then=0.0):
        self.events.append(Event(self.time, line))
        self.time += then

    def start_up(self):
        for line in START_UP:
            self.print(line, then=self.random.uniform(0.1, 10))

    def train(self, seconds, pace=None):
        until = min(self.time + seconds, HOURS * 3600)
        while self.time < until:
            self.steps += 1
            line = self.step_line.format(self.steps, self.random.random())
            self.print(line, then=(pace or self.pace) * self.random.uniform(0.8, 1.2))

    def rest(self, seconds):
        self.idle.append((self.time, self.time + seconds))
        self.time += seconds


def steady(script):
    script.start_up()
    script.train(math.inf)


def bursty(script):
    script.start_up()
    usual = script.random.uniform(5, 90)
    while script.goes_on:
        script.train(script.random.uniform(0.1, 4), pace=0.2)
        script.time += script.random.lognormvariate(math.log(usual), 0.5)


def long_evaluations(script, unannounced=(30, 240)):
    """Half are announced by a line, and last up to 25 minutes. The rest are not."""
    draw, words = script.random.uniform, script.random.choice([*EVALUATIONS, *[None] * 4])
    length, every = draw(60, 1500) if words else draw(*unannounced), draw(600, 2400)
    script.start_up()
    while script.goes_on:
        script.train(every)
        if words:
            script.print(words)
        script.time += length * draw(0.85, 1.15)
        script.print(f"eval_loss {draw(0, 1):.3f}", then=1)


def long_saves(script):
    """Each shows in the outputs, or is announced and goes elsewhere, with no CPU use."""
    draw, words = script.random.uniform, script.random.choice([*SAVES, None, None])
    length, every = draw(60, 720 if words else 1200), draw(600, 2400)
    script.start_up()
    while script.goes_on:
        script.train(every)
        began, seconds = script.time, length * draw(0.85, 1.15)
        if words:
            script.print(words)
        else:
            script.events += (Event(began + at) for at in range(1, int(seconds), 20))
        script.rest(seconds)


def silent_start(script):
    if script.random.random() < 0.7:
        script.start_up()
        for shard in range(script.random.choice([0, 8])):
            script.print(f"Loading checkpoint shards: {shard * 12}%|#  | {shard}/8", then=3)
        script.print(script.random.choice(SLOW_STARTS))
    seconds = script.random.uniform(300, 1500)
    if script.random.random() < 0.5:
        script.idle.append((script.time, script.time + seconds))
    script.time += seconds
    script.train(math.inf)


def only_rank_0_prints(script):
    script.pods, script.all_print = script.random.choice([3, 4]), False
    script.random.choice([steady, bursty, long_evaluations])(script)


def waiters_spin(script):
    script.pods, script.waiters_spin = 2, True
    script.random.choice([steady, bursty, long_evaluations])(script)


def idle_service(script):
    """A Deployment that logs anything, or a Job with an access log or that says when it waits."""
    script.pods, kind = 1, script.random.choice(["deployment", "access log", "queue"])
    script.controller = "ReplicaSet" if kind == "deployment" else "Job"
    script.start_up()
    script.print("Uvicorn running on http://0.0.0.0:8000")
    while script.goes_on:
        script.rest(script.random.uniform(10, 5000))
        for number in range(script.random.randrange(1, 200)):
            line = REQUESTS[kind != "access log"].format(number)
            script.print(line, then=script.random.expovariate(0.5))
        if kind == "queue":
            script.print("Waiting for the next task")


def long_unannounced_evaluations(script):
    """The first of these looks just like a hang with ranks that spin."""
    draw = script.random.uniform
    script.start_up()
    length = draw(330, 1500)
    while script.goes_on:
        script.train(1200)
        script.time += length * draw(0.9, 1.1)


JOBS = (
    steady,
    bursty,
    long_evaluations,
    long_saves,
    silent_start,
    only_rank_0_prints,
    waiters_spin,
)


class Outcome(NamedTuple):
    false_alarms: int
    delay: float | None = None  # from the last progress before the hang, to the alarm
    deadline: float | None = None

    @property
    def was_caught(self):
        return self.delay is not None and self.delay <= self.deadline


def play(rhythm, seed, *, hangs):
    """The hang comes at any time, also within the start or within a first evaluation."""
    script = Script(random.Random(f"{rhythm.__name__} {seed} {hangs}"))
    rhythm(script)
    end = script.random.uniform(60, HOURS * 3600) if hangs else script.events[-1].time
    script.events = [event for event in script.events if event.time <= end]
    times = [event.time for event in script.events] or [0]
    pauses = [later - earlier for earlier, later in pairwise(times)]
    deadline = max(300, 5 * max(pauses, default=0))
    if hangs and not script.waiters_spin:
        script.idle.append((end, math.inf))
    loop = VirtualTimeLoop()
    with tempfile.TemporaryDirectory() as folder, clock.use(loop):
        try:
            until = max(times[-1] + deadline + 1, end) if hangs else end
            alarms = loop.run_until_complete(_record(script, Path(folder), until))
        finally:
            loop.run_until_complete(loop.shutdown_default_executor())
            loop.close()
    if not hangs:
        return Outcome(len(alarms))
    true = [time - times[-1] for time in alarms if time > times[-1]]
    return Outcome(len(alarms) - len(true), min(true, default=None), deadline)


async def _record(script, folder, until):
    """Return when each stall was first in a writer's file, in seconds from the start."""
    (outputs := folder / "outputs").mkdir()
    store, began = open_store(f"memory://{folder.name}"), clock.timestamp()
    has_files = any(event.line is None for event in script.events)
    config = SidecarConfig(image="jobtape", outputs=[str(outputs)] * has_files)
    factories = {"the progress": monitors_for(config, kube=None)["the progress"]}
    recording = Recording(kind="sidecar", store=store, interval=10, monitors=factories)
    monitors = []

    async def sleep_until(time):
        await asyncio.sleep(began + time - clock.timestamp())

    async def measure_cpu():
        while script.knows_cpu:
            await asyncio.sleep(CPU_EVERY)
            now = clock.timestamp() - began
            is_idle = any(start <= now - CPU_EVERY and now <= end for start, end in script.idle)
            for monitor in monitors:
                monitor.used_cpu("main", 0.01 if is_idle else 1)

    async with AsyncExitStack() as stack:
        for index in range(script.pods):
            state = {"running": {"startedAt": rfc3339()}}
            pod = api_pod(
                state, name=f"train-{index}", controller=owner(script.controller, "train")
            )
            recorder = PodRecorder(recording, identify(pod))
            recorder.update(pod)
            monitors.append(recorder.monitor_of(ProgressMonitor))
            pause = partial(asyncio.sleep, recording.interval)
            await stack.enter_async_context(recorder.periodic_flushes(pause, uploads=False))
            await stack.enter_async_context(StallWatches().watching(recorder))
        stack.callback(asyncio.create_task(measure_cpu()).cancel)
        for time, line in script.events:
            await sleep_until(time)
            if line is None:
                (outputs / "shard.tmp").write_text(str(time))
                continue
            stamp = stamp_at(clock.timestamp_ns())
            data = "".join(f"{stamp} {part}\n" for part in line.split("\n")).encode()
            for monitor in monitors if script.all_print or line in START_UP else monitors[:1]:
                moments.tell(monitor, "main", data)
        await sleep_until(until)
    noticed = {}
    for stall in (stall for monitor in monitors for stall in monitor.progress.stalls):
        time = stall.noticed.timestamp() - began
        since = round(stall.since.timestamp() - began, -1)
        noticed[since] = min(noticed.get(since, time), time)
    return sorted(noticed.values())
