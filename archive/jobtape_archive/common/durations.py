"""Lengths of time, as people type them and as they are shown."""

import re
from datetime import timedelta

from jobtape_archive.errors import UsageError

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_NUMBER = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)"
_UNIT = r"(?=([wdhms]))(?:(?:week|day|hour|hr|min(?:ute)?|sec(?:ond)?)s?|[wdhms])"
_AMOUNT = re.compile(f"{_NUMBER} ?{_UNIT}")
_DURATION = re.compile(f"(?:{_AMOUNT.pattern} ?)+")


def parse_duration(text: str, *, bare_seconds: bool = False) -> float | None:
    """Return the seconds in a text such as 90s, 1h30m or 2 days, or None if it is no duration.

    A number with no unit counts only with `bare_seconds`. That suits an interval, but not an
    age, where a forgotten unit would select, or delete, nearly everything. For the same reason
    a capital M raises UsageError: other tools take it for months.
    """
    lower = text.strip().lower()
    if bare_seconds and is_bare_number(lower):
        return float(lower)
    if not _DURATION.fullmatch(lower):
        return None
    if re.search("M(?![iI])", text):
        raise UsageError(
            f"{text!r:.80} is ambiguous, since M can mean minutes or months. "
            "Write m for minutes, or give days, as in 30d."
        )
    return sum(float(number) * _UNITS[unit] for number, unit in _AMOUNT.findall(lower))


def is_bare_number(text: str) -> bool:
    """Tell whether the text is a number with no unit."""
    return bool(re.fullmatch(_NUMBER, text.strip()))


def format_duration(length: timedelta) -> str:
    """Return a length of time in its two largest units, such as 3h12m."""
    seconds = max(int(length.total_seconds()), 0)
    for large, small in ("dh", "hm", "ms"):
        count, rest = divmod(seconds, _UNITS[large])
        if count:
            rest //= _UNITS[small]
            return f"{count}{large}{rest}{small}" if rest else f"{count}{large}"
    return f"{seconds}s"
