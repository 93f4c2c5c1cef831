"""What a case's replicas printed and how they ended, and the text file that holds it.

    == replica 0: exit 1 at 2.104
       0.512 step 1
    == replica 1: exit 143 at 5.110, deleted at 5.104
       0.498 step 1

Times are seconds since the start. After the time and one space come the bytes as they were printed.
"""

import re
from dataclasses import dataclass, field

HEADER = re.compile(rb"== replica \d+: exit (\d+) at ([\d.]+)(?:, deleted at ([\d.]+))?")


@dataclass
class Replica:
    exit_code: int | None = None  # 128 plus the signal, where one ended it
    ended: float | None = None
    deleted: float | None = None
    lines: list[tuple[float, bytes]] = field(default_factory=list)


def encode(replicas):
    rows = []
    for index, replica in enumerate(replicas):
        header = f"== replica {index}: exit {replica.exit_code} at {replica.ended:.3f}"
        if replica.deleted is not None:
            header += f", deleted at {replica.deleted:.3f}"
        rows += [header.encode(), *(b"%8.3f %s" % line for line in replica.lines)]
    return b"\n".join(rows) + b"\n"


def decode(data):
    replicas = []
    for row in data.removesuffix(b"\n").split(b"\n"):
        if header := HEADER.fullmatch(row):
            code, ended, deleted = header.groups()
            replicas.append(Replica(int(code), float(ended), float(deleted) if deleted else None))
        else:
            second, _, line = row.lstrip(b" ").partition(b" ")
            replicas[-1].lines.append((float(second), line))
    return replicas
