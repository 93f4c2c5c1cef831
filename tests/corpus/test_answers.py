"""`why` gives each case its answer, but for the known misses, which may only become fewer."""

import pytest

from tests.corpus.cases import load_cases
from tests.corpus.score import diagnose, misses

CASES = load_cases()
KNOWN_MISSES = {
    "sklearn-failed-fits-before-a-wrong-shape": {"category"},
    "ddp-upload-deadlocks-after-a-handled-error": {"key_line"},
    "sockets-worker-stalls-and-the-others-time-out": {"category", "replica"},
    "sockets-peer-outside-the-job-goes-away": {"category"},
    "churn-features-use-a-dropped-column": {"category"},
    "dask-client-finds-no-scheduler": {"category"},
    "stream-stalls-long-after-a-reconnect": {"category", "replica", "rank"},
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_answer(case):
    missed = {miss.field for miss in misses(case, diagnose(case))}

    assert missed == KNOWN_MISSES.get(case.name, set())


def test_the_corpus_is_large_mostly_real_and_a_fifth_traps():
    assert len(CASES) >= 150
    assert sum(not case.made_from for case in CASES) > len(CASES) / 2
    assert sum(case.trap for case in CASES) >= len(CASES) / 5
