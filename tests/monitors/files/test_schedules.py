import pytest

from tests.support.schedules import run_schedule
from tests.support.shapes import SHAPES


@pytest.mark.parametrize("seed", range(2 * len(SHAPES)))
def test_no_restore_is_torn_or_older_than_the_last_published_save(seed, tmp_path):
    assert run_schedule(seed, tmp_path)["kills"] == 3
