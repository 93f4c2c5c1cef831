"""`why` gives each case its answer, but for the known misses, which may only become fewer."""

import pytest

from tests.corpus.cases import load_cases
from tests.corpus.score import diagnose, misses

CASES = load_cases()
KNOWN_MISSES = {
    "sklearn-failed-fits-before-a-wrong-shape": {"category"},
    "ddp-upload-deadlocks-after-a-handled-error": {"key_line"},
    "churn-features-use-a-dropped-column": {"category"},
    "dask-client-finds-no-scheduler": {"category"},
    "stream-stalls-long-after-a-reconnect": {"category", "rank", "replica"},
    "sockets-worker-stalls-and-the-others-time-out": {"category", "replica"},
    "sockets-peer-outside-the-job-goes-away": {"category"},
    "margin-report-uses-a-column-it-dropped": {"category"},
    "mpi-halo-is-longer-than-its-buffer": {"rank"},
    "pool-uploads-are-refused-and-counted": {"category", "key_line"},
    "thread-per-tile-hits-process-cap-and-others-finish": {"category", "key_line"},
    "warehouse-load-refused-and-err-trap-reports": {"category", "key_line"},
    "token-expires-midway-through-parallel-download": {"category", "key_line"},
    "thumbnail-upload-slowdown-while-pool-drains": {"category", "key_line"},
    "rates-table-absent-after-optional-files-absent": {"key_line"},
    "truncated-gzip-in-one-process-while-siblings-count": {"category", "key_line"},
    "diffusion-solver-overflows-then-writes-restart": {"category"},
    "rust-worker-panics-and-main-reports-poisoned-lock": {"key_line"},
    "quiet-grep-ends-script-after-tolerated-errors": {"key_line"},
}


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_the_answer(case):
    missed = {miss.field for miss in misses(case, diagnose(case))}

    assert missed == KNOWN_MISSES.get(case.name, set())


def test_the_corpus_is_large_mostly_real_and_a_fifth_traps():
    assert len(CASES) >= 150
    assert sum(not case.made_from for case in CASES) > len(CASES) / 2
    assert sum(case.trap for case in CASES) >= len(CASES) / 5
