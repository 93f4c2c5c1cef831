import tracemalloc
from itertools import chain, repeat

import pytest

from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.tails import tail_of
from jobtape_reader.query.catalog import find_run
from tests.support.pod_objects import at, printed
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests


@pytest.mark.parametrize("size", [1, 7, 4096, 10**6])
def test_a_tail_has_a_bars_last_state_and_stand_ins_however_it_is_cut(size):
    bar = b"".join(b"\r\x1b[32m%d/900\x1b[0m" % step for step in range(1, 901))
    log = printed(bar, b"a\xff\x96b\xe2\x82", b"start" + b"-" * 5000 + b"end", b"unfinished")[:-1]

    tail = tail_of((log[start : start + size] for start in range(0, len(log), size)), 9)
    lines = [line.text for line in tail.only_the_end().lines]

    assert lines[:2] == ["900/900", "a\ufffd\ufffdb\ufffd"]
    assert lines[2].replace("-", "") == "start [...] end"
    assert lines[3] == "unfinished"
    assert at(1.9).timestamp() < tail.lines[-1].time < at(2.1).timestamp()


def test_a_line_of_100_megabytes_takes_little_memory():
    chunks = chain([printed("huge")[:-1]], repeat(b"x" * 10**6, 100), [b"\n", printed("error")])

    tracemalloc.start()
    tail = tail_of(chunks, 9)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (tail.lines[0].text[:5], tail.lines[1].text) == ("hugex", "error")
    assert peak < 5 * 10**6


@pytest.mark.parametrize(
    ("lines", "most_requests"),
    [([b"step 1"] * 2000, 3), ([b"x" * 10**6], 9), ([b"step 1"], 32)],
    ids=["many", "long", "slow"],
)
def test_only_the_end_of_a_long_log_is_fetched(store, monkeypatch, lines, most_requests):
    pod = RecordedPod(store)
    log = pod.log()
    for segment in range(60):
        log.add(stamped(lines, NOON + segment, 0))
    log.add(stamped([b"ModuleNotFoundError: No module named 'x'"], NOON + 60)).end()
    pod.save("failed")
    requests = Requests(monkeypatch)

    assert why(find_run(store, "train")).category == "missing-dependency"
    assert len(requests.segments) <= most_requests
