"""Derives the category, the confidence and the fingerprint of a failure from the blame."""

import hashlib
import re
from itertools import groupby
from typing import NamedTuple

from jobtape_reader.diagnosis.blame import Blame
from jobtape_reader.diagnosis.categories import Category, Confidence, Outlook, least, outlook_of
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.launchers import FAULT_SIGNALS
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Frame

_OF_THE_SHELL: dict[int | None, Category] = {126: "access-denied", 127: "missing-dependency"}
_FRAMES_SHOWN = 5
_EXCEPTION = re.compile(r"[a-z](?:Error|Exception)\b")
_VARYING = re.compile(
    r"(?<=/)tmp[\w-]{6,10}\b"  # a temporary name
    r"|(?<=-)[bcdfghj-np-tv-xz2-9]{5}\b"  # a pod's suffix
    r"|0x[0-9a-fA-F]+|[0-9a-fA-F-]{0,36}\d[0-9a-fA-F-]*(?: ?[KMGT]i?B\b| bytes\b)?"
    r"|\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)\b"
    r"|\[rank\d+\]|\W+"
)


class Conclusion(NamedTuple):
    category: Category
    confidence: Confidence
    finding: Finding | None = None  # the one whose line is the key line
    exit: str = ""  # the exit code, where that is all that there is to go by

    @property
    def outlook(self) -> Outlook:
        usual = outlook_of(self.category)
        match = self.finding and self.finding.category == self.category and self.finding.match
        if not match:
            return usual
        known = match.signature
        return Outlook(
            known.domain or usual.domain, usual.retry if known.retry is None else known.retry
        )

    @property
    def frames(self) -> list[Frame]:
        """The user's own frames that led to the key line, the innermost last."""
        if not (self.finding and self.finding.traceback and self.finding.error):
            return []
        errors = [self.finding.error, *self.finding.traceback.errors]
        frames = ([frame for frame in error.frames if frame.is_user_code] for error in errors)
        own = next(filter(None, frames), [])
        places = groupby(own, key=lambda frame: frame.place)  # of a recursion, or a comprehension
        return [next(same) for _, same in places][-_FRAMES_SHOWN:]

    @property
    def fingerprint(self) -> str:
        """A hash of the failure that ignores numbers, addresses and times."""
        parts, finding = [self.category, self.exit], self.finding
        # Which collective timed out, and how a lost peer is reported, varies between runs.
        if finding and finding.is_complaint and self.category != "rendezvous":
            parts[1] = "complaint"
        elif finding:
            parts[1] = finding.signal or _VARYING.sub("", _first_sentence(finding))
        if self.category == "program-error" and self.frames:
            parts.append(self.frames[-1].function)
        return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:12]


def conclude(blame: Blame) -> Conclusion:
    finding, witness = blame.finding, blame.witness
    cause = witness.suspect.diagnosis.cause
    if blame.shown_by == "silence":
        return Conclusion("hang", "medium", finding if finding and finding.traceback else None)
    if finding and blame.shown_by == "complaints":
        return _of_complaint(blame, finding)
    if finding and blame.shown_by == "its-log":
        return _of_finding(finding, witness.ending.signal, witness.ending.code)
    if cause == "oom-killed":
        tells = finding and (
            finding.signal or finding.category in ("out-of-memory", "shared-memory")
        )
        return Conclusion("out-of-memory", "high", finding if tells else None)
    if cause == "error":
        return _of_exit(witness.ending.signal, witness.ending.code)
    return Conclusion(cause, "low" if cause == "unknown" else "high")


def _of_complaint(blame: Blame, finding: Finding) -> Conclusion:
    category = finding.category or "peer-lost"
    if category == "network":  # a launcher could not reach the rendezvous store
        category = "rendezvous"
    confidence = finding.match.signature.confidence if finding.match else "low"
    may_lack_its_end = (
        blame.witness.suspect.diagnosis.cause == "unknown" or blame.witness.tail.is_cut_off
    )
    if category == "hang" and may_lack_its_end:
        confidence = least(confidence, "medium")  # it may be gone, or may have complained
    return Conclusion(category, least(confidence, _by_weight(finding)), finding)


def _of_finding(finding: Finding, signal: str | None, code: int | None) -> Conclusion:
    if finding.signal:
        is_kill = finding.signal == "SIGKILL"
        return Conclusion(*(("out-of-memory", "medium") if is_kill else ("crash", "high")), finding)
    if finding.match and finding.category:
        own = finding.match.signature.confidence
        are_both_medium = own == _by_weight(finding) == "medium"
        confidence = "low" if are_both_medium else least(own, _by_weight(finding))
        return Conclusion(finding.category, own if finding.is_team_rule else confidence, finding)
    if finding.traceback:
        confidence = least(_by_weight(finding), "medium" if _is_deliberate(finding) else "high")
        return Conclusion("program-error", confidence, finding)
    by_exit = _of_exit(signal, code)
    if by_exit.category != "unknown" or finding.weight < Weight.DOUBTFUL:
        return by_exit._replace(finding=finding)
    names_an_exception = finding.weight > Weight.ERROR and _EXCEPTION.search(finding.line.text)
    return Conclusion("program-error", "medium" if names_an_exception else "low", finding)


def _is_deliberate(finding: Finding) -> bool:
    """Tell whether a library, a `raise` or an `assert` raised the error.

    Such an error may be about bad data or settings, in words that no signature knows.
    """
    frames = finding.error.frames if finding.error else []
    return any(not x.is_user_code or x.code.startswith(("raise ", "assert ")) for x in frames[-1:])


def _of_exit(signal: str | None, code: int | None) -> Conclusion:
    if signal in FAULT_SIGNALS:
        return Conclusion("crash", "high", exit=str(code))
    if code in _OF_THE_SHELL:
        return Conclusion(_OF_THE_SHELL[code], "medium")
    return Conclusion("unknown", "low", exit=str(code))


def _by_weight(finding: Finding) -> Confidence:
    if finding.weight >= Weight.KNOWN_ERROR:
        return "high"
    return "medium" if finding.weight >= Weight.DOUBTFUL else "low"


def _first_sentence(finding: Finding) -> str:
    """Return the line up to the end of the sentence that matched. What follows is detail."""
    text = finding.line.text.strip()
    end = text.find(". ", finding.match.end - 1) if finding.match else -1
    return text[:end] if end > 0 else text
