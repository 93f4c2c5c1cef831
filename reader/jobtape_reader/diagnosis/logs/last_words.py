"""Finds a key line among the last lines of a failed program that printed no clear error."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice

from jobtape_reader.diagnosis.logs import vocabulary
from jobtape_reader.diagnosis.logs.activity import Activity
from jobtape_reader.diagnosis.logs.detectors import line_finding, match_in
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.signatures.signature import SignatureSet

_MOST_LINES = 8  # of a footer, such as the time that the job took


def with_last_words(
    cause: Finding | None,
    lines: Sequence[Line],
    activity: Activity,
    signatures: SignatureSet,
    before: float,
) -> Finding | None:
    """Return the cause. If it is weak or missing, try the last unusual lines before `before`."""
    if cause and (cause.weight > Weight.DOUBTFUL or cause.is_team_rule):
        return cause
    since = cause.last if cause and cause.weight is not Weight.VAGUE else -1
    odd = list(islice(_odd_lines(activity, since, before), _MOST_LINES))
    findings = [line_finding(x, Weight.LAST_LINE, match_in(x, lines, signatures)) for x in odd]
    known = (each for each in findings if each.role == "cause" and each.match)
    objections = (
        x for x in findings if not x.line.level and vocabulary.OBJECTION.search(x.line.text)
    )
    if telling := next(known, None) or next(objections, None):
        return replace(telling, weight=Weight.ERROR)
    last = findings[0] if findings and _may_be_a_reason(findings[0].line) else None
    return cause or last


def _odd_lines(activity: Activity, since: int, before: float) -> Iterator[Line]:
    """Yield the unusual lines after the job's last loop, the last one first."""
    for line in reversed(activity.lines):
        is_shutdown = vocabulary.SHUTDOWN.search(line.text[:300])
        if line.number <= since:
            return
        if line.time > before or line.text.startswith(("  ", "\t", "+ ")):
            continue
        if activity.recurs(line):
            if not is_shutdown:
                return
        elif not (vocabulary.RECOVERY.search(line.text) or vocabulary.is_quoting(line.text)):
            yield line
        if vocabulary.PROGRESS.match(line.text) or vocabulary.BEGINNING.match(line.text):
            return


def _may_be_a_reason(line: Line) -> bool:
    routines = (vocabulary.SHUTDOWN, vocabulary.PROGRESS, vocabulary.MOVING_ON)
    is_routine = any(words.search(line.text) for words in routines)
    if line.level or is_routine or vocabulary.BEGINNING.match(line.text):
        return False
    return len(line.text.split()) > 2
