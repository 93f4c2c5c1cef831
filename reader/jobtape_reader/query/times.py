"""Times as people type them, as the archive stamps them, and as they are shown."""

import re
from datetime import UTC, datetime, time, timedelta

from jobtape_archive.common import clock
from jobtape_archive.common.durations import parse_duration
from jobtape_archive.errors import UsageError

Moment = str | datetime | timedelta

_TIME_OF_DAY = re.compile(r"(\d{1,2}):(\d\d)(?::(\d\d))?")
_FRACTION = re.compile(r":\d\d[.,](\d+)")


def to_stamp(moment: Moment, now: datetime | None = None) -> str:
    """A time as a log's stamp. A span counts back from now; a time with no zone is local."""
    now = now or clock.now()
    try:
        when = _parse(moment.strip().lower(), now) if isinstance(moment, str) else moment
        when = now - when if isinstance(when, timedelta) else when.astimezone(UTC)
    except (AttributeError, ValueError, OverflowError, OSError):
        raise UsageError(
            f"{str(moment)[:80]!r} is not a time. Write one such as 10m, 1h30m, 2d, 14:30, "
            "2026-01-02 or 2026-01-02T14:30:00Z."
        ) from None
    typed = _FRACTION.search(moment) if isinstance(moment, str) else None
    fraction = typed[1] if typed else f"{when.microsecond:06}"  # datetime has no nanoseconds
    return f"{when.replace(tzinfo=None).isoformat(timespec='seconds')}.{fraction:0<9.9}Z"


def from_stamp(stamp: str) -> datetime:
    return datetime.fromisoformat(stamp)


def _parse(text: str, now: datetime) -> datetime | timedelta:
    today = now.astimezone().date()
    if text == "now":
        return now
    if text in ("today", "yesterday"):
        return datetime.combine(today - timedelta(days=text == "yesterday"), time())
    if (seconds := parse_duration(text.removesuffix("ago"))) is not None:
        return timedelta(seconds=seconds)
    if found := _TIME_OF_DAY.fullmatch(text):
        return datetime.combine(today, time(int(found[1]), int(found[2]), int(found[3] or 0)))
    return datetime.fromisoformat(text.upper())
