"""Reads a time that a reader types to go to a place in a run's log."""

import re
from datetime import UTC, datetime, timedelta

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.times import is_time_of_day, to_stamp

_UTC = re.compile(r"(?i)(?<=\d)\s*(?:utc|z)$")
_WITHOUT_A_YEAR = re.compile(r"\d\d-\d\d \d")  # as the log and the timeline show a time


def time_in(run: RunRecord, typed: str) -> datetime:
    """Parse a typed time as UTC.

    A duration counts back from the run's end. A time of day, such as 14:30, means its last
    occurrence in the run, or else the nearest one.
    """
    start = run.pods[0].info.created.astimezone(UTC)
    end = max(pod.ended or clock.now() for pod in run.pods).astimezone(UTC)
    text = _UTC.sub("", typed)
    if _WITHOUT_A_YEAR.match(text):
        text = f"{start.year if text[:5] >= f'{start:%m-%d}' else end.year}-{text}"
    time = datetime.fromisoformat(to_stamp(text, end, UTC))
    if time.year < 1970:
        raise UsageError(
            f"{typed[:80]!r} is before 1970, so no log can have it. Write a later time."
        )
    day_before = time - timedelta(days=1)
    is_nearer_the_day_before = time > end and time - end > start - day_before
    return day_before if is_time_of_day(text) and is_nearer_the_day_before else time
