"""Classifies a pod's processes as workers (ranks), launchers or helpers. No I/O."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal

from jobtape_archive.format.stalls import Frame, Process

Role = Literal["worker", "helper", "launcher"]

_OF_A_LAUNCHER = re.compile(
    r"torch/distributed/(?:run|launch)\.py|torch/distributed/elastic/agent|deepspeed/launcher/"
    r"|accelerate/commands/|horovod/runner/|torch/multiprocessing/spawn\.py join"
)
_OF_A_HELPER = re.compile(
    r"torch/utils/data/_utils/worker\.py|multiprocessing/resource_tracker\.py|compile_worker/"
    r"|wandb/sdk/service/|/tensorboard/main\.py"
)
_WAITS_FOR_A_CHILD = re.compile(r"/subprocess\.py|multiprocessing/(?:process\.py join|forkserver)")


def with_roles(
    processes: Sequence[Process], *, is_only_pod: bool
) -> Iterator[tuple[Process, Role, int | None]]:
    """Yield each process with its role, and its rank where that is known."""
    by_pid = {process.pid: process for process in processes}
    launchers = {process.pid for process in processes if _is_launcher(process, processes)}

    def role_of(process: Process) -> Role:
        parent = by_pid.get(process.parent) if process.parent not in launchers else None
        # With Lightning, rank 0 starts the other ranks. Each has a variable of its own for that.
        serves_its_parent = parent and _ranks(process) == _ranks(parent)
        if process.pid in launchers:
            return "launcher"
        return "helper" if serves_its_parent or _frames_match(process, _OF_A_HELPER) else "worker"

    # An operator gives RANK to the whole pod, so workers that share one have only inherited it.
    holders = Counter(process.rank for process in processes if role_of(process) == "worker")
    for process in processes:
        role, rank = role_of(process), process.rank
        if rank is None or holders[rank] > 1:
            rank = process.local_rank if is_only_pod else None
        yield process, role, None if role == "launcher" else rank


def main_frames(process: Process) -> list[Frame]:
    return process.threads[0].frames if process.threads else []


def _is_launcher(process: Process, everyone: Sequence[Process]) -> bool:
    started = [
        x for x in everyone if x.parent == process.pid and not _frames_match(x, _OF_A_HELPER)
    ]
    if not started:
        return False
    has_no_rank = _ranks(process) == (None, None)
    started_rank_0 = has_no_rank and any(0 in _ranks(child) for child in started)
    # A rank that waits for one process of its own has stopped there, as at any other call.
    only_waits = _frames_match(process, _WAITS_FOR_A_CHILD) and (has_no_rank or len(started) > 1)
    return started_rank_0 or only_waits or _frames_match(process, _OF_A_LAUNCHER)


def _ranks(process: Process) -> tuple[int | None, int | None]:
    return process.rank, process.local_rank


def _frames_match(process: Process, pattern: re.Pattern[str]) -> bool:
    """Tell whether the process's own frames match, ignoring those that it inherited by a fork."""
    # From Python 3.11 on, the name of a method comes with that of its class.
    calls = [f"{x.file} {x.function.rpartition('.')[2]}" for x in main_frames(process)]
    fork = max((at for at, call in enumerate(calls) if call.endswith(" _bootstrap")), default=0)
    return any(map(pattern.search, calls[fork:]))
