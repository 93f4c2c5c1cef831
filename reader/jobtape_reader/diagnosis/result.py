"""The answer of `why`, as data."""

from datetime import datetime
from typing import Literal

import msgspec

from jobtape_archive.model.causes import Cause
from jobtape_archive.model.pods import Status
from jobtape_archive.model.progress import Stall
from jobtape_reader.diagnosis.categories import Category, Confidence, Domain, outlook_of
from jobtape_reader.diagnosis.conclusion import Conclusion
from jobtape_reader.diagnosis.wording import UNEXPLAINED
from jobtape_reader.query.restores import Restore


class MemoryUse(msgspec.Struct, kw_only=True, frozen=True):
    """How a container's memory went before it ran out."""

    pattern: Literal["leak", "spike", "steady", "unknown"]
    last_bytes: int
    limit_bytes: int | None
    growth_bytes_per_hour: int | None = None
    suggested_limit_bytes: int | None = None


class Failure(msgspec.Struct, kw_only=True, frozen=True):
    pod: str
    container: str | None
    cause: Cause
    exit_code: int | None
    time: datetime


class LineSource(msgspec.Struct, kw_only=True, frozen=True):
    """Where and when a line was printed."""

    pod: str
    uid: str
    container: str | None
    time: datetime


class Why(msgspec.Struct, kw_only=True):
    """The answer of `why`. Its fields are those of the JSON."""

    status: Status
    cause: Cause
    category: Category = "none"
    confidence: Confidence = "high"
    key_line: str | None = None
    key_line_source: LineSource | None = None
    frames: list[str] = []  # the user's own, the innermost last
    replica: str | None = None
    rank: int | None = None
    domain: Domain = "unknown"
    retry: bool | None = None
    fingerprint: str | None = None
    pod: str | None = None
    container: str | None = None
    exit_code: int | None = None
    time: datetime | None = None
    summary: str
    evidence: list[str] = []
    last_lines: list[str] = []
    later: list[Failure] = []  # the other pods that failed or were stopped
    retried: list[Failure] = []  # pods that failed, and that another took over from
    restores: list[Restore] = []  # pods that were started from a checkpoint
    stalls: list[Stall] = []
    memory: MemoryUse | None = None
    remedy: str = ""

    @property
    def in_a_word(self) -> str:
        """The category, or the cause where that is all that is known."""
        return self.cause if self.category == "unknown" else self.category

    def conclude(self, category: Category, confidence: Confidence) -> None:
        """Set the category and confidence, and the fingerprint, domain and retry they imply."""
        self.category, self.confidence = category, confidence
        self.fingerprint = Conclusion(category, confidence).fingerprint
        self.domain, self.retry = outlook_of(category)

    def explain(self, reason: str) -> None:
        """Begin the summary with what was wrong."""
        self.summary = f"{reason} {self.summary.removeprefix(UNEXPLAINED).strip()}".strip()

    @property
    def assessment(self) -> str:
        """A sentence on the confidence, and one on whether a retry may help."""
        retry = {
            True: " Running the job again may help.",
            False: " Running the job again unchanged is unlikely to help.",
        }
        return f"Confidence: {self.confidence}.{'' if self.retry is None else retry[self.retry]}"
