"""Groups equal stacks, and finds the rank that the others wait for. No I/O."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from datetime import datetime

import msgspec

from jobtape_archive.format.stalls import Frame, Thread
from jobtape_reader.diagnosis.instruments.roles import Role, main_frames, with_roles
from jobtape_reader.diagnosis.logs.tracebacks.python import is_user_file
from jobtape_reader.query.stacks import PodStacks

_NAMES_SHOWN = 8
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
    def user_frames(self) -> list[Frame]:
        return [frame for frame in self.frames if is_user_file(frame.file)]

    @property
    def place(self) -> Frame:
        """The innermost line of the user's own code, or failing that, of any."""
        return (self.user_frames or self.frames)[-1]


def group_stacks(pods: Sequence[PodStacks]) -> list[StackGroup]:
    """Return the odd one first, then the workers from the smallest group up, then the rest."""
    groups: dict[object, StackGroup] = {}
    for pod in pods:
        for process, role, rank in with_roles(pod.processes, is_only_pod=len(pods) == 1):
            frames = main_frames(process)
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
                    rank=rank,
                    command=process.command,
                    time=pod.time,
                )
            )
    if odd := _odd_one([x for x in groups.values() if x.role == "worker" and x.frames]):
        odd.odd = True
    order = ("worker", "helper", "launcher")
    return sorted(groups.values(), key=lambda x: (not x.odd, order.index(x.role), len(x.processes)))


def title_of(group: StackGroup) -> str:
    """Return what a group is, and who is in it."""
    count = len(group.processes)
    names = ", ".join(map(_name, group.processes[:_NAMES_SHOWN]))
    more = f" and {count - _NAMES_SHOWN} more" if count > _NAMES_SHOWN else ""
    what = "The odd one out" if group.odd else f"{count} {group.role}{'s' * (count > 1)}"
    return f"{what}: {names}{more}"


def frame_text(frame: Frame) -> str:
    code = f": {frame.code}" if frame.code else ""
    return f"{frame.file}:{frame.line}, in {frame.function}{code}"


def _name(member: Member) -> str:
    if member.rank is None:
        return f"{member.replica} pid {member.pid}"
    return f"rank {member.rank} ({member.replica}, pid {member.pid})"


def is_in_a_collective(group: StackGroup) -> bool:
    """Tell whether the user's innermost frame, or any frame that it called, is a collective."""
    inner = group.frames[group.frames.index(group.place) :]
    return any(_OF_A_COLLECTIVE.search(f"{x.file} {x.function} {x.code}") for x in inner)


def _odd_one(workers: list[StackGroup]) -> StackGroup | None:
    if len(workers) == 1:
        return workers[0] if len(workers[0].processes) == 1 else None
    outside_collectives = [group for group in workers if not is_in_a_collective(group)]
    if len(outside_collectives) == 1:
        return outside_collectives[0]
    workers = outside_collectives or workers
    # Ranks that spin in Python are caught at different lines of the same functions.
    return _rarest(workers, _lines) or _rarest(workers, _functions)


def _rarest(groups: list[StackGroup], key: Callable[[StackGroup], object]) -> StackGroup | None:
    """Return the group whose key the fewest processes have, or None if there is a tie."""
    sizes: Counter[object] = Counter()
    for group in groups:
        sizes[key(group)] += len(group.processes)
    ordered = sorted(sizes, key=sizes.__getitem__)
    if len(ordered) < 2 or sizes[ordered[0]] == sizes[ordered[1]]:
        return None
    return next(group for group in groups if key(group) == ordered[0])


def _lines(group: StackGroup) -> object:
    return tuple(group.frames)


def _functions(group: StackGroup) -> object:
    return tuple((frame.file, frame.function) for frame in group.user_frames)
