"""Converts times as people type them into the timestamp format of stored log lines."""

import re
from datetime import UTC, datetime, time, timedelta, tzinfo

from jobtape_archive.common import clock
from jobtape_archive.common.durations import is_bare_number, parse_duration
from jobtape_archive.errors import UsageError

Moment = str | datetime | timedelta

_TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d)(?:[.,]\d+)?)?")
_FRACTION = re.compile(r":\d\d[.,](\d+)")


def to_stamp(moment: Moment, now: datetime | None = None, zone: tzinfo | None = None) -> str:
    """Return a time as a log timestamp. A duration counts back from now.

    A time with no zone is in `zone`, which by default is the local one.
    """
    now = now or clock.now()
    try:
        when = _parse(moment, now.astimezone(zone)) if isinstance(moment, str) else moment
        when = now - when if isinstance(when, timedelta) else when
        when = when.replace(tzinfo=when.tzinfo or zone).astimezone(UTC)
    except UsageError:
        raise
    except (AttributeError, ValueError, OverflowError, OSError):
        problem = (
            "needs a unit: add s, m, h or d" if is_bare_number(str(moment)) else "is not a time"
        )
        raise UsageError(
            f"{str(moment)[:80]!r} {problem}. Write one such as 10m, 1h30m, 2d, 14:30, "
            "2026-01-02 or 2026-01-02T14:30:00Z."
        ) from None
    typed = _FRACTION.search(moment) if isinstance(moment, str) else None
    fraction = typed[1] if typed else f"{when.microsecond:06}"  # datetime has no nanoseconds
    return f"{when.replace(tzinfo=None).isoformat(timespec='seconds')}.{fraction:0<9.9}Z"


def is_time_of_day(typed: str) -> bool:
    return bool(_TIME_OF_DAY.fullmatch(typed.strip()))


def _parse(typed: str, now: datetime) -> datetime | timedelta:
    text, today = typed.strip().lower(), now.date()
    if text == "now":
        return now
    if text in ("today", "yesterday"):
        return datetime.combine(today - timedelta(days=text == "yesterday"), time())
    if (seconds := parse_duration(re.sub(r"(?i)ago\s*$", "", typed))) is not None:
        return timedelta(seconds=seconds)
    if found := _TIME_OF_DAY.fullmatch(text):
        return datetime.combine(today, time(int(found[1]), int(found[2]), int(found[3] or 0)))
    return datetime.fromisoformat(text.upper())
