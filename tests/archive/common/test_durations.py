import pytest

from jobtape_archive.common.durations import parse_duration
from jobtape_archive.errors import UsageError


@pytest.mark.parametrize(
    ("typed", "seconds"), [("1h30m", 5400), ("2D", 172_800), ("5 Min", 300), ("5MINUTES", 300)]
)
def test_a_unit_may_be_spelt_out_or_in_capitals(typed, seconds):
    assert parse_duration(typed) == seconds


def test_a_bare_number_is_seconds_only_where_the_caller_says_so():
    assert (parse_duration("30"), parse_duration(" 30 ", bare_seconds=True)) == (None, 30)


@pytest.mark.parametrize("typed", ["1M", "1 M", "1h30M", "1M30s"])
def test_a_capital_m_is_refused(typed):
    with pytest.raises(UsageError, match="minutes or months"):
        parse_duration(typed, bare_seconds=True)
