"""Turns each traceback into a finding, and each line that matches a signature or error words."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from jobtape_reader.diagnosis.categories import CONFIDENCES
from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.finding import ABOUT_PEERS, Finding, Role, Weight
from jobtape_reader.diagnosis.logs.launchers import mpi_banners
from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Error, Fate, Traceback
from jobtape_reader.diagnosis.signatures.signature import Match, SignatureSet

_NEAR = 4  # lines on each side
_NEAR_IN_A_TRACEBACK = 400
_LOOK_UP = re.compile(
    r"(?:Key|Index|Attribute|Import|ModuleNotFound|FileNotFound|\S*Cancelled)Error"
    r"|StopIteration|_?queue\.Empty"
)
# A handler that gets the value in another way. One that cleans up or reports does not assign.
_FALLBACK = re.compile(r"return |import |from |[\w.,\[\]\"' ]{1,80} = ")
_ONE_LINE_EXCEPTION = re.compile(r"(?:ZeroDivision|Key|Index|Type|Attribute|Name)Error")
_FROM_A_SHELL = re.compile(r"(?:[a-z]{1,12}|\S{1,80}\.sh): |Killed|Segmentation|Aborted|Bus error")
_LAUNCHERS_FRAME = re.compile(r"torch/distributed/(?:run\.py|launch\.py|launcher/|elastic/agent/)")
_LAUNCHERS_LINE = re.compile(r"torch/distributed/elastic/|TCPStore\.cpp|socket\.cpp")
_NATIVE_FRAME = re.compile(
    r"frame #\d|goroutine \d|Exception raised from |\s*#\d+ +0x|\[[\w.-]+:\d+\] \[ ?\d+\]"
)


class _Choice(NamedTuple):
    error: Error
    line: Line
    match: Match | None

    @property
    def role(self) -> str:
        return self.match.signature.role if self.match else "cause"

    @property
    def category(self) -> str | None:
        return self.match.signature.category if self.match else None


def detect(
    lines: Sequence[Line], tracebacks: Sequence[Traceback], signatures: SignatureSet
) -> list[Finding]:
    """Return the findings in log order. survival.py later decides which ones the job survived."""
    taken = {line.number for traceback in tracebacks for line in traceback.lines}
    findings = [_of_traceback(traceback, lines, signatures) for traceback in tracebacks]
    banners = mpi_banners(lines)
    for line in lines:
        if not line.text or line.number in taken:
            continue
        found = _of_line(line, lines, signatures)
        if line.number in banners and not (found and found.match):
            found = _teardown(line)
        if found:
            findings.append(found)
    return sorted(findings, key=lambda finding: finding.first)


def match_in(line: Line, lines: Sequence[Line], signatures: SignatureSet) -> Match | None:
    return signatures.match(line.text.strip(), partial(_around, lines, line))


def _of_line(line: Line, lines: Sequence[Line], signatures: SignatureSet) -> Finding | None:
    match = match_in(line, lines, signatures)
    if match and (match.is_team_rule or match.signature.role in ("teardown", "harmless")):
        return line_finding(line, Weight.KNOWN_ERROR, match)
    if line.level != "info" and _NATIVE_FRAME.match(line.text):
        return _teardown(line)
    weight = _weight_of(line, match)
    return line_finding(line, weight, match) if weight else None


def _weight_of(line: Line, match: Match | None) -> Weight | None:
    confidence = match.signature.confidence if match else "low"
    is_known = confidence != "low"
    if line.level == "info" or line.text.startswith(("+ ", "++ ")):  # or a command, by set -x
        return None
    if line.level == "warning":
        return Weight.WARNING if is_known else None
    if not line.level and line.is_indented:  # mostly source code, settings or a command's help
        return {"high": Weight.KNOWN_ERROR, "medium": Weight.DOUBTFUL}.get(confidence)
    is_error = line.level or is_known or vocabulary.ERROR.search(line.text)
    place = match.start if match and is_known else None
    if not is_error or (not line.level and vocabulary.is_quoting(line.text, place)):
        return None
    if not match and vocabulary.is_vague(line.text):
        return Weight.VAGUE
    if line.level == "fatal":
        return Weight.FATAL_LINE
    return Weight.KNOWN_ERROR if is_known or vocabulary.EXCEPTION.match(line.text) else Weight.ERROR


def line_finding(line: Line, weight: Weight, match: Match | None) -> Finding:
    return Finding(
        role=_role_of(match),
        weight=weight,
        line=line,
        match=match,
        is_from_launcher=line.rank is None and bool(_LAUNCHERS_LINE.search(line.text)),
        first=line.number,
        last=line.number,
        rank=line.rank,
    )


def _teardown(line: Line) -> Finding:
    return replace(line_finding(line, Weight.NOISE, None), role="teardown")


def _role_of(match: Match | None) -> Role:
    role = match.signature.role if match else "cause"
    return "survived" if role == "harmless" else role


def _of_traceback(traceback: Traceback, lines: Sequence[Line], signatures: SignatureSet) -> Finding:
    first, last = traceback.lines[0], traceback.lines[-1]

    @cache
    def surroundings() -> str:
        own = (line.text for line in traceback.lines[-_NEAR_IN_A_TRACEBACK:])
        ends = (_around(lines, end) for end in (first, last))
        return "\n".join([*own, *ends])

    def matches_in(message: list[Line]) -> list[tuple[Line, Match]]:
        found = ((line, signatures.match(line.text.strip(), surroundings)) for line in message)
        return [(line, match) for line, match in found if match]

    def choice_of(error: Error) -> _Choice:
        return _most_informative_line(
            error, matches_in(error.message) or _detail(error, matches_in(error.below))
        )

    chosen = _most_informative_error([choice_of(error) for error in traceback.errors])
    weight = Weight.UNCAUGHT if traceback.fate >= Fate.LIKELY_FATAL else Weight.KNOWN_ERROR
    if not chosen.match and vocabulary.is_vague(chosen.line.text):
        weight = Weight.VAGUE
    above = lines[max(first.number - 1, 0) : first.number]
    logged_by = (line for line in above if line.level not in ("", "info"))
    ranks = (line.rank for line in (first, chosen.line, *logged_by) if line.rank is not None)
    frames = (frame for error in traceback.errors for frame in error.frames)
    return Finding(
        role="survived" if traceback.fate is Fate.IGNORED else _role_of(chosen.match),
        weight=weight,
        line=chosen.line,
        first=first.number,
        last=last.number,
        rank=next(ranks, None),
        match=chosen.match,
        traceback=traceback,
        error=chosen.error,
        is_from_launcher=any(_LAUNCHERS_FRAME.search(frame.place) for frame in frames),
    )


def _detail(error: Error, matches: list[tuple[Line, Match]]) -> list[tuple[Line, Match]]:
    """Of the lines below an exception, keep those that can be the rest of its message."""
    if _ONE_LINE_EXCEPTION.match(error.message[0].text):
        return []
    return [
        (line, match)
        for line, match in matches
        if match.signature.confidence != "low" and not _FROM_A_SHELL.match(line.text)
    ]


def _most_informative_line(error: Error, matches: list[tuple[Line, Match]]) -> _Choice:
    """Choose the most informative line of one message. The first may be only an introduction."""
    head, opening = error.message[0], _opening(error.message)
    # A `harmless` signature does not apply to a raised exception, unless it is a team's rule.
    informative = [
        (line, match)
        for line, match in matches
        if match.is_team_rule
        or match.signature.role in ("cause", "echo")
        or (match.signature.role == "teardown" and line is head)
    ]
    if not informative:
        return _Choice(error, opening, None)
    line, match = max(
        informative,
        key=lambda pair: (
            pair[1].is_team_rule,
            pair[1].signature.role == "cause",
            _sureness(pair[1]),
        ),
    )
    return _Choice(error, opening if line is head else line, match)


def _opening(message: list[Line]) -> Line:
    """Return a message's first line, or the one below if that only announces it."""
    head, *rest = message
    said = (line for line in rest if re.search(r"\w", line.text) and not line.text.endswith(":"))
    below = next(said, None) if head.text.endswith(":") else None
    if not below:
        return head
    words = len(head.text.split())
    says_enough = words > 14 or (words > 5 and len(below.text.split()) < 4)
    return head if says_enough or ". " in head.text else below  # or only advice follows


def _most_informative_error(chain: list[_Choice]) -> _Choice:
    """Choose among chained errors: the root, unless an error that wraps it says more."""
    root, *later = chain
    if later and _is_expected_lookup_failure(root, later[0]):
        root, *later = later
    wrappers = list(takewhile(lambda choice: not choice.error.is_separate, later))
    informative = [
        (choice, choice.match)
        for choice in (root, *wrappers)
        if choice.match and (choice.role == "cause" or choice.category in ABOUT_PEERS)
    ]
    best = max(informative, key=lambda x: (_sureness(x[1]), not _is_terse(x[0].line)), default=None)
    return best[0] if best else root


def _is_terse(line: Line) -> bool:
    return len(line.text.split()) <= 3  # as "TimeoutError: timed out"


def _is_expected_lookup_failure(root: _Choice, following: _Choice) -> bool:
    """Tell whether the root error is a failed lookup that the program expected and handled."""
    frames = root.error.frames
    if not (frames and _LOOK_UP.match(root.line.text)):
        return False
    handler = (x.code for x in following.error.frames if x.function == frames[0].function)
    if following.error.is_separate:
        return bool(_FALLBACK.match(next(handler, "")))
    return not root.match and not any(frame.is_user_code for frame in frames)


def _sureness(match: Match) -> tuple[bool, int]:
    return match.is_team_rule, CONFIDENCES.index(match.signature.confidence)


def _around(lines: Sequence[Line], line: Line) -> str:
    near = lines[max(line.number - _NEAR, 0) : line.number + _NEAR + 1]
    return "\n".join(each.text for each in near)
