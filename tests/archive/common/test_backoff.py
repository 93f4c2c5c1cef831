import pytest

from jobtape_archive.common.backoff import Backoff


def test_pauses_grow_up_to_the_longest_however_many_failures():
    pauses = map(Backoff(0.5, 3).pause, [0, 1, 2, 3, 4, 10**6])

    assert list(pauses) == [0, 0.5, 1, 2, 3, 3]


def test_jitter_shortens_a_pause_by_up_to_half():
    pauses = {Backoff(8, 8, jitter=True).pause(1) for _ in range(100)}

    assert len(pauses) > 1
    assert 4 <= min(pauses) <= max(pauses) <= 8


@pytest.mark.parametrize(
    ("tries", "error", "calls", "seconds"),
    [(3, OSError, 3, 3), (0, OSError, 1, 0), (3, KeyError, 1, 0)],
)
async def test_the_last_error_is_raised(virtual_clock, tries, error, calls, seconds):
    made = []

    async def fail():
        made.append(error())
        raise made[-1]

    with pytest.raises(error) as raised:
        await Backoff(1, 30).retry(fail, lambda each: isinstance(each, OSError), tries)

    assert (raised.value, len(made), round(virtual_clock.elapsed)) == (made[-1], calls, seconds)
