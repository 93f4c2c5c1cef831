"""Parses a launcher's report of how a pod's workers ended.

Each entry is judged separately, because the one that torchrun calls the root cause is often a
victim.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from jobtape_reader.diagnosis.logs.lines import Line, Printed

# By Linux's numbers, whatever system reads the record.
SIGNALS = {2: "SIGINT", 4: "SIGILL", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE", 9: "SIGKILL"}
SIGNALS |= {11: "SIGSEGV", 15: "SIGTERM"}
FAULT_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGILL", "SIGFPE", "SIGABRT")
_NUMBERS = {name: number for number, name in SIGNALS.items()}


class WorkerExit(NamedTuple):
    """How one process under a launcher ended."""

    line: Line
    code: int  # negative for a signal
    rank: int | None = None
    local_rank: int | None = None
    was_stopped: bool = False  # by the launcher, after another had failed

    @property
    def signal(self) -> str | None:
        """The signal that ended it, unless the launcher sent that."""
        return None if self.was_stopped else SIGNALS.get(-self.code)


_ENTRY_RANK = re.compile(r"\s+rank +: (\d{1,6}) \(local_rank: (\d{1,6})\)")
_ENTRY_CODE = re.compile(r"\s+exitcode +: (-?\d{1,3}) \(pid: (\d+)\)")
_ENTRY_SIGNAL = re.compile(r"\s+traceback : Signal \d")
_STOPPING = re.compile(r"Sending process (\d+) closing signal|Unable to shutdown process (\d+)")
_RANK, _CODE = r"(?P<rank>\d{1,6})", r"(?P<code>-?\d{1,3})"
_SHORT_REPORTS = [
    re.compile(pattern)
    for pattern in (
        # torchrun, if its summary is missing
        rf"failed \(exitcode: {_CODE}\) local_rank: (?P<local>\d{{1,6}})",
        # DeepSpeed, which names no rank
        rf"exits with return code = {_CODE}",
        # torch.multiprocessing.spawn
        rf"[Pp]rocess {_RANK} terminated with (?:signal (?P<name>\w+)|exit code {_CODE}|the)",
        # Open MPI
        rf"process rank {_RANK} with PID \d+ on node \S+ exited on signal (?P<signal>\d\d?)",
        rf"Process name: \[[^ ]{{1,80}},{_RANK}\]",
        rf"MPI_ABORT was invoked on rank {_RANK}",
    )
]
_MPI_RULE, _LONGEST_BANNER = "-" * 74, 20
_MPI_WORD = re.compile(r"mpirun|mpiexec|prterun|MPI_ABORT|Primary job")
_HINT = re.compile(r"exitcode|return code|terminated with|process rank|Process name|MPI_ABORT")


def worker_exits(lines: Sequence[Line]) -> list[WorkerExit]:
    """Return the exits that torchrun, DeepSpeed, torch's spawn or Open MPI reported last."""
    if summary := _torchrun_summary(lines):
        return summary
    hinted = (line for line in lines if _HINT.search(line.text))
    reports = (_short_report(line, lines[line.number : line.number + 2]) for line in hinted)
    return list({report.line.stream: report for report in reports if report}.values())  # by node


def mpi_banners(lines: Sequence[Line]) -> set[int]:
    """Return the numbers of the lines of prose that mpirun puts between two rules."""
    rules = (line.number for line in lines if line.text == _MPI_RULE)
    blocks = (lines[a:b] for a, b in pairwise(rules) if b - a <= _LONGEST_BANNER)
    return {line.number for block in blocks if _is_of_mpi(block) for line in block}


def _is_of_mpi(block: Sequence[Line]) -> bool:
    return any(_MPI_WORD.search(line.text) for line in block[1:3])


def time_of_stop(printed: Sequence[Printed]) -> float | None:
    """Return when torchrun was told to stop. It then exits with 1, as if it had failed."""
    return next((time for time, text in printed if "death signal, shutting down" in text), None)


def _torchrun_summary(lines: Sequence[Line]) -> list[WorkerExit]:
    listed: dict[str, WorkerExit] = {}  # by process id
    stopped: set[str] = set()
    has_reported = False
    for index, line in enumerate(lines):
        if " process " in line.text and (stopping := _STOPPING.search(line.text)):
            stopped = set() if has_reported else stopped  # those were the workers before a restart
            stopped.add(stopping[1] or stopping[2])
            has_reported = False
        has_reported |= "failed (exitcode" in line.text
        code = _ENTRY_CODE.match(line.text) if index and line.is_indented else None
        if code and (ranks := _ENTRY_RANK.match(lines[index - 1].text)):
            said = next((x for x in lines[index : index + 3] if _ENTRY_SIGNAL.match(x.text)), line)
            # A worker that is dumping core is still there to be sent SIGTERM.
            was_stopped = code[1] == "-15" or (code[1] == "-9" and code[2] in stopped)
            rank, local_rank = map(int, ranks.groups())
            listed[code[2]] = WorkerExit(said, int(code[1]), rank, local_rank, was_stopped)
    exits = list({exit.rank: exit for exit in listed.values()}.values())
    return exits and [*exits, *_unlisted(exits, len(stopped - listed.keys()))]


def _unlisted(listed: list[WorkerExit], count: int) -> Iterator[WorkerExit]:
    """Yield the workers that torchrun stopped. Its older releases leave them out of the summary."""
    first = listed[0]
    offset = (first.rank or 0) - (first.local_rank or 0)
    local_ranks = {exit.local_rank for exit in listed}
    missing = [rank for rank in range(len(listed) + count) if rank not in local_ranks]
    for local_rank in missing if len(missing) == count else ():
        yield WorkerExit(first.line, -15, offset + local_rank, local_rank, was_stopped=True)


def _short_report(line: Line, wrapped: Sequence[Line]) -> WorkerExit | None:
    text = " ".join(each.text for each in wrapped)
    found = next(filter(None, (each.search(text) for each in _SHORT_REPORTS)), None)
    if not found:
        return None
    said = found.groupdict()
    numbers = {name: int(said[name]) for name in said if said[name] and name != "name"}
    signal = numbers.get("signal") or _NUMBERS.get(said.get("name") or "")
    code = -signal if signal else numbers.get("code", 1)
    return WorkerExit(line, code, numbers.get("rank"), numbers.get("local"))
