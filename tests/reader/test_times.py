import time
from datetime import UTC, datetime, timedelta

import pytest

from jobtape_archive.common.durations import format_duration
from jobtape_archive.errors import UsageError
from jobtape_reader.query.times import to_stamp

NOW = datetime(2026, 1, 2, 12, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _two_hours_east_of_utc(monkeypatch):
    monkeypatch.setenv("TZ", "EET-2")
    time.tzset()
    yield
    monkeypatch.undo()
    time.tzset()


@pytest.mark.parametrize(
    ("typed", "stamp"),
    [
        ("10m", "2026-01-02T11:50:00.000000000Z"),
        ("1h30m", "2026-01-02T10:30:00.000000000Z"),
        ("1.5h", "2026-01-02T10:30:00.000000000Z"),
        (" 2d ago ", "2025-12-31T12:00:00.000000000Z"),
        ("10min", "2026-01-02T11:50:00.000000000Z"),
        ("1 hour 30 minutes ago", "2026-01-02T10:30:00.000000000Z"),
        ("now", "2026-01-02T12:00:00.000000000Z"),
        ("yesterday", "2025-12-31T22:00:00.000000000Z"),
        ("9:30", "2026-01-02T07:30:00.000000000Z"),
        ("2026-01-02", "2026-01-01T22:00:00.000000000Z"),
        ("2026-01-02 03:04", "2026-01-02T01:04:00.000000000Z"),
        ("2026-01-02t03:04:05z", "2026-01-02T03:04:05.000000000Z"),
        ("2026-01-02T03:04:05.5-01:00", "2026-01-02T04:04:05.500000000Z"),
        ("2026-01-02T03:04:05.123456789Z", "2026-01-02T03:04:05.123456789Z"),
        (timedelta(minutes=1), "2026-01-02T11:59:00.000000000Z"),
        (datetime(2026, 1, 2, 3), "2026-01-02T01:00:00.000000000Z"),
    ],
)
def test_times_are_read_as_people_type_them(typed, stamp):
    assert to_stamp(typed, NOW) == stamp


@pytest.mark.parametrize(
    "typed", ["", "10", "soon", "25:00", "2026-13-01", "9" * 30 + "d", "-5m", "5ms", "1 month", 600]
)
def test_what_is_no_time_is_refused_with_examples(typed):
    with pytest.raises(UsageError, match="Write one such as 10m"):
        to_stamp(typed, NOW)


@pytest.mark.parametrize(
    ("seconds", "shown"),
    [(-3, "0s"), (59, "59s"), (60, "1m"), (125, "2m5s"), (11_530, "3h12m"), (90_000, "1d1h")],
)
def test_a_span_is_shown_in_its_two_largest_units(seconds, shown):
    assert format_duration(timedelta(seconds=seconds)) == shown
