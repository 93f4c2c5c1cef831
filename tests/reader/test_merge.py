from itertools import accumulate, chain

from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape_reader.query.logs.merge import merge

LOGS = st.lists(st.lists(st.lists(st.sampled_from("abcdefg"), max_size=5), max_size=5), max_size=4)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(LOGS)
def test_a_merge_keeps_every_line_and_each_logs_order_whatever_the_stamps(logs):
    def batches(number, log):
        lines = iter(range(100))
        return iter([(list(stamps), [(number, next(lines)) for _ in stamps]) for stamps in log])

    merged = list(chain(*merge(batches(number, log) for number, log in enumerate(logs))))

    reached = [list(accumulate(chain(*log), max)) for log in logs]
    for number, times in enumerate(reached):
        assert [line for log, line in merged if log == number] == list(range(len(times)))
    times = [reached[log][line] for log, line in merged]
    assert times == sorted(times)
