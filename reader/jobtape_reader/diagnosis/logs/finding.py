"""Something in a log that looks wrong, and the part that it played."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Literal

from jobtape_reader.diagnosis.categories import LogCategory
from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Error, Traceback
from jobtape_reader.diagnosis.signatures.signature import Match

Role = Literal["cause", "echo", "teardown", "survived"]

ABOUT_PEERS: frozenset[LogCategory] = frozenset({"hang", "peer-lost", "rendezvous"})


class Weight(IntEnum):
    """How strongly a finding's form suggests that it is what ended the job."""

    LAST_LINE = 1  # nothing marks it as an error, except that it comes last
    NOISE = 2  # an error during the shutdown, or one of many alike
    WARNING = 3
    VAGUE = 4  # it says that something failed, and not what
    DOUBTFUL = 5  # the program meant to go on, or went on printing
    ERROR = 6  # an error that no signature knows
    KNOWN_ERROR = 7  # one that a signature knows, or a traceback that was caught
    SIGNAL = 8  # a launcher reports that a signal killed a worker
    FATAL_LINE = 9
    UNCAUGHT = 10


@dataclass(frozen=True, kw_only=True)
class Finding:
    role: Role
    weight: Weight
    line: Line  # the one that an expert would point at
    first: int  # the numbers of its first and last lines
    last: int
    rank: int | None = None
    match: Match | None = None
    traceback: Traceback | None = None
    error: Error | None = None  # the one of the traceback's chain that has the line
    signal: str | None = None
    is_from_launcher: bool = False  # printed by the launcher, and by none of its ranks

    @property
    def category(self) -> LogCategory | None:
        """None where no signature fits."""
        return self.match.signature.category if self.match else None

    @property
    def is_complaint(self) -> bool:
        """Whether it says that a peer was late, had gone or never came."""
        return self.role == "echo" and self.category in ABOUT_PEERS

    @property
    def waited_for(self) -> int | None:
        """The rank that a complaint names."""
        named = self.match.groups.get("waited_for", "") if self.match else ""
        return int(named[:9]) if named.isdecimal() else None

    @property
    def is_sure(self) -> bool:
        return self.match is not None and self.match.signature.confidence == "high"

    @property
    def is_mild(self) -> bool:
        return self.weight <= Weight.WARNING

    @property
    def is_team_rule(self) -> bool:
        return self.match is not None and self.match.is_team_rule
