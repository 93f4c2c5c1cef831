import math
from datetime import timedelta

import pytest

from jobtape_archive.model.progress import Progress, silence_of
from jobtape_monitors.logs import moments
from jobtape_monitors.monitor import Observer
from jobtape_monitors.progress.rhythm import Rhythm
from tests.support import rhythms
from tests.support.pod_objects import at
from tests.support.records import NOON, stamped

STEPS = [each for step in range(10) for each in (f"step {step} loss 0.{step}", 2)]


def after(*script):
    """Each of `script` is a line, or the seconds that pass."""
    rhythm, time = Rhythm(), NOON
    rhythm.begin(time)
    for each in script:
        if isinstance(each, str):
            rhythm.printed(time, each.encode())
        else:
            time += each
    return rhythm


def repeated(line, times=9, every=2):
    return [each for n in range(times) for each in (line.format(n), every)]


@pytest.mark.parametrize(
    ("script", "has_loop"),
    [
        (STEPS[:6], True),
        (["hello", 2, "settings", 2, "the model", 2, "its size", 2, "more", 2, "last"], False),
        ([*repeated("Loading checkpoint shards: {}%|# | 1.2s/it"), "The model is ready"], False),
        ([*repeated("Selecting package {}"), "All are installed", "Starting to train"], False),
        ([*repeated("wrote row {}"), "a warning"], True),
        ([*repeated("wrote row {}", every=60), "a warning", "and another", "and more"], True),
        (repeated("Generating answer for prompt {}"), True),
        (repeated("Completed {} of 9000 files"), True),
        (repeated("\r{0}%|#  | {0}/900 [00:01<09:00, 2.0it/s]", 4), True),
    ],
)
def test_only_a_line_that_comes_again_and_again_is_a_loop(script, has_loop):
    assert after(*script).has_loop == has_loop


def test_a_slow_start_is_no_pause_of_the_loop():
    assert after("starting", 1200, *STEPS).longest_pause == 2


def test_an_evaluations_pause_counts_only_once_it_is_announced_again():
    evaluation = ["***** Running Evaluation *****\n  Batch size = 8", 900, "eval_loss 0.3", 1]
    first, between = [*STEPS, evaluation[0]], [*STEPS, *evaluation, *STEPS]

    assert (after(*first).phase, after(*first).longest_pause) == ("announced", 2)
    assert (after(*between).phase, after(*between).longest_pause) == (None, 2)
    for times in (1, 5):
        again = after(*between * times, evaluation[0])
        assert (again.phase, again.longest_pause) == (None, 900)


def test_a_word_that_every_step_has_announces_nothing():
    rhythm = after(*(x for n in range(9) for x in (f"step {n}: loading took 0.1 s", 30)))

    assert (rhythm.has_loop, rhythm.phase, rhythm.longest_pause) == (True, None, 30)


@pytest.mark.parametrize(
    ("line", "phase"),
    [
        ('10.0.0.7 - "GET /health HTTP/1.1" 200 OK', "resting"),
        ("Waiting for the next task", "resting"),
        ("step 1000/1000 loss 0.1", "announced"),
        ('HTTP Request: POST https://api.example/v1 "HTTP/1.1 200 OK"', None),
        ("Waiting for rank 3", None),
        ("The worker is idle", "resting"),
        ("step 11 loss 0.5 | gpu idle 3%", None),
    ],
)
def test_what_a_last_line_says_of_the_silence(line, phase):
    assert after(*STEPS, line).phase == phase


def test_a_rank_that_keeps_saying_that_it_waits_makes_no_progress():
    waiting = repeated("Waiting in store based barrier for rank {}", every=60)

    assert after(*STEPS, *waiting).last == after(*STEPS).last


def test_lines_that_never_repeat_take_bounded_memory():
    words = (f"{chr(97 + n % 26) * 3} {chr(97 + n // 26 % 26) * 3} saving" for n in range(3000))
    rhythm = after(*(each for line in words for each in (line, 1)))

    assert len(rhythm._shapes) <= 256 >= len(rhythm._announced)


def pod(last=0, **fields):
    return Progress(last=at(last), **{"has_printed": True, "has_loop": True, **fields})


@pytest.mark.parametrize(
    ("pods", "limit"),
    [
        ([pod(is_idle=True)], 240),
        ([pod(is_idle=True), pod()], 275),
        ([pod(longest_pause=600)], 2700),
        ([pod(longest_pause=7200), pod(longest_pause=5)], 275),
        ([pod(longest_pause=600), pod(-5000, longest_pause=5)], 2700),
        ([pod(), pod(-5000, has_loop=False)], 275),
        ([pod(phase="announced"), pod()], 1800),
        ([pod(has_loop=False, is_idle=True)], 1800),
        ([pod(has_loop=False)], 7200),
        ([pod(-100), pod(has_loop=False, has_printed=False)], math.inf),
        ([pod(), pod(is_blind=True)], math.inf),
    ],
)
def test_the_silence_that_a_run_is_allowed(pods, limit):
    silence = silence_of(pods, None)

    assert silence.limit == limit
    assert not silence.is_stall(at(0) + timedelta(seconds=min(limit, 1e6) - 1))


class Heard(Observer):
    def __init__(self):
        self.moments = []

    def printed(self, container, time, text):
        self.moments.append((time - NOON, text))


def test_each_second_of_a_chunk_is_told_with_its_last_lines():
    heard = Heard()

    moments.tell(heard, "main", b"the rest\n" + stamped([b"a", b"b", b"c", b"d", b"e"], step=0.5))

    assert heard.moments == [(0.5, b"a\nb\n"), (1.5, b"c\nd\n"), (2, b"e\n")]


def test_a_flood_costs_two_looks():
    heard = Heard()

    moments.tell(heard, "main", stamped([b"line"] * 30_000, step=0.001))

    assert [round(time) for time, _ in heard.moments] == [0, 30]


@pytest.mark.parametrize("rhythm", [rhythms.only_rank_0_prints, rhythms.long_saves])
def test_a_seeded_hang_is_caught_with_no_alarm_before_it(rhythm):
    outcome = rhythms.play(rhythm, 0, hangs=True)

    assert (outcome.was_caught, outcome.false_alarms) == (True, 0)
