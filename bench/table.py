"""What a benchmark returns, and how it is printed."""

import statistics
from typing import NamedTuple


class Row(NamedTuple):
    work: str
    result: str  # jobtape's figure, with its unit
    peer: str = ""  # the peer's name and figure
    ratio: str = ""
    target: str = ""
    met: bool | None = None  # None where there is no target


def markdown(rows):
    verdicts = {True: "yes", False: "**no**", None: ""}
    lines = [("Work", "jobtape", "Beside", "Ratio", "Target", "Met"), ("---",) * 6]
    lines += [(*row[:-1], verdicts[row.met]) for row in rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


class Cost(NamedTuple):
    seconds: float
    mebibytes: float


def median(costs):
    return Cost(*map(statistics.median, zip(*costs, strict=True)))


def growth(work, full, tenth, memory_bound=1.25):
    """Ten times the work may take ten times as long, and next to no more memory."""
    time_grew, memory_grew = full.seconds / tenth.seconds, full.mebibytes / tenth.mebibytes
    return Row(
        f"{work}, in full and at a tenth",
        f"{full.seconds:.1f} s, {full.mebibytes:.0f} MiB",
        f"itself {tenth.seconds:.1f} s, {tenth.mebibytes:.0f} MiB",
        f"{time_grew:.1f}, {memory_grew:.2f}",
        f"time at most 11, memory at most {memory_bound}",
        time_grew <= 11 and memory_grew <= memory_bound,
    )
