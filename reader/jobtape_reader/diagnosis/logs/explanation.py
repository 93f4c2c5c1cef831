"""Replaces an error that only says what failed with an earlier error that says why."""

from collections.abc import Sequence
from dataclasses import replace

from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.activity import Activity
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.lines import Line

_MOST_LINES_BETWEEN = 2  # such as a count of the failures, or the next attempt's heading
_ONE_WRITE = 0.01  # seconds; the lines of one long message


def explained(cause: Finding, findings: Sequence[Finding], activity: Activity) -> Finding:
    """Return the known error that led straight to the cause, or else the cause itself."""
    if cause.signal or _says_why(cause):
        return cause
    before = [x for x in findings if x.last < cause.first and _says_why(x) and _is_beside(x, cause)]
    if not before or not _led_to(before[-1], cause, activity):
        return cause
    # The program had caught this error, so it weighs what a logged one does.
    return replace(before[-1], role="cause", weight=Weight.KNOWN_ERROR)


def _says_why(finding: Finding) -> bool:
    is_known = finding.match is not None and finding.match.signature.role == "cause"
    return is_known and not vocabulary.points_elsewhere(finding.line.text)


def _is_beside(earlier: Finding, later: Finding) -> bool:
    return None in (earlier.rank, later.rank) or earlier.rank == later.rank


def _led_to(earlier: Finding, cause: Finding, activity: Activity) -> bool:
    def is_apart(line: Line) -> bool:
        return line.time - earlier.line.time > _ONE_WRITE or activity.is_progress(line)

    between = activity.between(earlier, cause)
    apart = sum(map(is_apart, between))
    if apart > _MOST_LINES_BETWEEN or vocabulary.DOING_WITHOUT.search(earlier.line.text):
        return False
    text = cause.line.text
    if cause.role == "echo" or vocabulary.GIVING_UP.search(text) or vocabulary.is_vague(text):
        return True
    is_next = not between or not (apart or is_apart(cause.line))
    return is_next and not (cause.traceback or earlier.is_mild or earlier.role == "survived")
