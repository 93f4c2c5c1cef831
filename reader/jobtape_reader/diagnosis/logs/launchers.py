"""Reads how a pod's workers ended from the report of their launcher.

Each entry stands by itself: the one that torchrun calls the root cause is often a victim.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from jobtape_reader.diagnosis.logs.lines import Line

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
_HINT = re.compile(r"exitcode|return code|terminated with|process rank|Process name|MPI_ABORT")


def worker_exits(lines: Sequence[Line]) -> list[WorkerExit]:
    """Return the exits that torchrun, DeepSpeed, torch's spawn or Open MPI reported last."""
    if summary := list(_torchrun_summary(lines)):
        return list({exit.rank: exit for exit in summary}.values())
    hinted = (line for line in lines if _HINT.search(line.text))
    reports = (_short_report(line, lines[line.number : line.number + 2]) for line in hinted)
    return list({report.line.stream: report for report in reports if report}.values())  # by node


def _torchrun_summary(lines: Sequence[Line]) -> Iterator[WorkerExit]:
    stopped: set[str] = set()
    for index, line in enumerate(lines):
        if " process " in line.text and (stopping := _STOPPING.search(line.text)):
            stopped.add(stopping[1] or stopping[2])
        code = _ENTRY_CODE.match(line.text) if index and line.is_indented else None
        if code and (ranks := _ENTRY_RANK.match(lines[index - 1].text)):
            said = next((x for x in lines[index : index + 3] if _ENTRY_SIGNAL.match(x.text)), line)
            # A worker that is dumping core is still there to be sent SIGTERM.
            was_stopped = code[1] == "-15" or (code[1] == "-9" and code[2] in stopped)
            yield WorkerExit(said, int(code[1]), int(ranks[1]), int(ranks[2]), was_stopped)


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
