"""Groups equal stacks, and finds the rank that the others wait for. No I/O."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

import msgspec

from jobtape_archive.format.stalls import Frame, Process, Thread
from jobtape_reader.diagnosis.logs.tracebacks.python import is_users_file
from jobtape_reader.query.stacks import PodStacks

Role = Literal["worker", "helper", "launcher"]

_OF_A_LAUNCHER = re.compile(
    r"torch/distributed/(?:run|launch)\.py|torch/distributed/elastic/agent|deepspeed/launcher/"
    r"|accelerate/commands/|horovod/runner/"
)
_OF_A_HELPER = re.compile(
    r"torch/utils/data/_utils/worker\.py|multiprocessing/resource_tracker\.py|compile_worker/"
    r"|wandb/sdk/service/|/tensorboard/main\.py"
)
_WAITS_FOR_CHILDREN = re.compile(
    r"/subprocess\.py|multiprocessing/(?:spawn|process|forkserver)\.py"
)
_OF_A_COLLECTIVE = re.compile(
    r"torch/distributed/(?:distributed_c10d|c10d_logger)|deepspeed/comm/|horovod/|mpi4py/"
    r"|(?<![a-z])(?:barrier|all_?reduce|all_?gather|reduce_scatter|all_?to_?all|broadcast)"
    # A GPU's collectives do not block. The rank then waits wherever it next needs a result.
    r"|backward|synchronize|\.item\(\)|\.cpu\(\)|\.tolist\(\)",
    re.IGNORECASE,
)


class Member(msgspec.Struct, kw_only=True, frozen=True):
    pod: str
    replica: str
    container: str
    pid: int
    rank: int | None
    command: str
    time: datetime


class StackGroup(msgspec.Struct, kw_only=True):
    """Processes whose main threads have the same stack. Its fields are those of the JSON."""

    odd: bool = False  # the others are waiting for it
    role: Role
    processes: list[Member]
    frames: list[Frame]  # the innermost last
    other_threads: list[Thread] = []  # of its first process
    problem: str | None = None  # why it has no frames

    @property
    def users_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if is_users_file(frame.file)]

    @property
    def place(self) -> Frame:
        """The innermost line of the user's own code, or failing that, of any."""
        return (self.users_frames or self.frames)[-1]


def group_stacks(pods: Sequence[PodStacks]) -> list[StackGroup]:
    """Return the odd one first, then the workers from the smallest group up, then the rest."""
    groups: dict[object, StackGroup] = {}
    for pod in pods:
        for process, role in _with_roles(pod.processes):
            frames = _frames(process)
            key = role, process.problem, tuple((x.file, x.line, x.function) for x in frames)
            group = groups.setdefault(
                key,
                StackGroup(
                    role=role,
                    processes=[],
                    frames=frames,
                    other_threads=process.threads[1:],
                    problem=process.problem or None,
                ),
            )
            group.processes.append(
                Member(
                    pod=pod.pod.name,
                    replica=pod.pod.replica,
                    container=process.container,
                    pid=process.pid,
                    rank=None if role == "launcher" else process.rank,
                    command=process.command,
                    time=pod.time,
                )
            )
    if odd := _odd_one([x for x in groups.values() if x.role == "worker" and x.frames]):
        odd.odd = True
    order = ("worker", "helper", "launcher")
    return sorted(groups.values(), key=lambda x: (not x.odd, order.index(x.role), len(x.processes)))


def is_in_a_collective(group: StackGroup) -> bool:
    """Judge by the user's innermost line, and by all that it called."""
    inner = group.frames[group.frames.index(group.place) :]
    return any(_OF_A_COLLECTIVE.search(f"{x.file} {x.function} {x.code}") for x in inner)


def _with_roles(processes: list[Process]) -> Iterator[tuple[Process, Role]]:
    children = defaultdict(list)
    for process in processes:
        children[process.parent].append(process)

    def is_helper(process: Process) -> bool:
        return any(_OF_A_HELPER.search(frame.file) for frame in _frames(process))

    def is_launcher(process: Process) -> bool:
        started = [child for child in children[process.pid] if not is_helper(child)]
        files = [frame.file for frame in _frames(process)]
        hands_out_ranks = any(child.rank not in (None, process.rank) for child in started)
        # A rank that waits for a process of its own has stopped there, like at any other call.
        only_waits = process.rank is None and any(map(_WAITS_FOR_CHILDREN.search, files[-4:]))
        is_known = any(map(_OF_A_LAUNCHER.search, files))
        return bool(started) and (hands_out_ranks or only_waits or is_known)

    launchers = {process.pid for process in processes if is_launcher(process)}
    others = {process.pid for process in processes} - launchers
    for process in processes:
        if process.pid in launchers:
            yield process, "launcher"
        else:
            yield process, "helper" if is_helper(process) or process.parent in others else "worker"


def _odd_one(workers: list[StackGroup]) -> StackGroup | None:
    if len(workers) == 1:
        return workers[0] if len(workers[0].processes) == 1 else None
    astray = [group for group in workers if not is_in_a_collective(group)]
    if len(astray) == 1:
        return astray[0]
    workers = astray or workers
    # Ranks that spin in Python are caught at different lines of the same functions.
    for key in (id, _functions):
        sizes: Counter[object] = Counter()
        for group in workers:
            sizes[key(group)] += len(group.processes)
        if len(sizes) > 1:
            (smallest, size), (_, next_size) = sizes.most_common()[:-3:-1]
            if size < next_size:
                return next(group for group in workers if key(group) == smallest)
    return None


def _functions(group: StackGroup) -> object:
    return tuple((frame.file, frame.function) for frame in group.users_frames)


def _frames(process: Process) -> list[Frame]:
    return process.threads[0].frames if process.threads else []
