import pytest

from jobtape.recorders.collector.subscription import PROBLEMS, STATUSES, parse_subscription
from jobtape_archive.errors import UsageError
from tests.support.processes import jobtape_in_process


@pytest.mark.parametrize(
    ("lists", "wanted"),
    [
        ([], STATUSES),
        (["Failed, stalled,"], {"failed", "stalled"}),
        (["problems", "resumed"], PROBLEMS | {"resumed"}),
    ],
)
def test_lists_as_people_type_them(lists, wanted):
    assert parse_subscription(lists) == wanted


@pytest.mark.parametrize(("text", "said"), [("stall", "Did you mean stalled"), (" ,", "is empty")])
def test_a_wrong_list_is_refused(text, said):
    with pytest.raises(UsageError, match=said):
        parse_subscription([text])


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--notify-on=problems"], "does nothing without --notify"),
        (["--notify=http://127.0.0.1:1", "--base-url=tapes"], "--base-url is not a URL"),
        (["--stall-after=0"], "must be auto, off, or a time"),
        (["--dcgm-url=node:9400"], "--dcgm-url is not a URL"),
        (["--cgroup-dir=/no/such"], "There is no folder"),
    ],
)
def test_a_wrong_flag_stops_the_collector_before_it_connects(flags, said):
    result = jobtape_in_process("collect", *flags, check=False)

    assert (result.returncode, said.encode() in result.stderr) == (2, True)
