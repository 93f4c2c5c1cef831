"""Which replica and rank are to blame, for crashes and for hangs."""

import pytest

from tests.support.diagnosis import Replica, diagnose, steps, traceback

BUG = "TypeError: 'NoneType' object is not subscriptable"
LOST = "RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer [10.0.0.1]:7"
TIMED_OUT = "RuntimeError: [gloo/transport/tcp/buffer.cc:78] Timed out waiting 60000ms for recv "
TIMED_OUT += "operation to complete"
WATCHDOG = "[E102 03:10:00] Watchdog caught collective operation timeout: WorkNCCL(SeqNum=9)"


def of_rank(rank, exception):
    return traceback(exception, f"[rank{rank}]: ")


def torchrun_summary(*exits):
    """The last of the (rank, exit code) is what torchrun calls the root cause."""
    lines = traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError: ")
    for rank, code in exits:
        lines += [
            f"  rank      : {rank} (local_rank: {rank})",
            f"  exitcode  : {code} (pid: {100 + rank})",
        ]
    return lines


def blamed(found):
    return found.category, found.replica, found.rank


def test_a_signal_under_failures_comes_before_torchruns_root_cause():
    log = [*steps(1, 5), *of_rank(0, LOST), *torchrun_summary((1, -15), (2, -9), (0, 1))]

    assert blamed(diagnose(log)) == ("out-of-memory", "main-0", 2)


def test_a_kill_by_the_launcher_is_no_kill_for_memory():
    stopping = "W0102 03:01:11 api.py:9] Unable to shutdown process 101 via 15, forcefully exiting"
    log = [70, *of_rank(0, TIMED_OUT), stopping, *torchrun_summary((1, -9), (0, 1))]

    assert blamed(diagnose(log)) == ("hang", "main-0", 1)


def test_the_watchdogs_abort_is_no_crash_and_the_rank_without_a_timeout_hung():
    timeouts = [f"[rank{rank}]:{WATCHDOG}" for rank in (0, 1, 3)]
    log = [*steps(1, 5), 600, *timeouts, *torchrun_summary((1, -6), (3, -6), (0, -6))]

    found = diagnose(log)

    assert blamed(found) == ("hang", "main-0", 2)
    assert "NCCL" in found.remedy


@pytest.mark.parametrize("culprit_prints", [[], steps(1, 5)], ids=["silent", "printing"])
def test_the_culprit_of_a_hang_may_print_after_its_victims(culprit_prints):
    stopped = traceback("SignalException: Process 1 got signal: 15")

    found = diagnose(
        [*steps(1, 5), 70, *of_rank(0, TIMED_OUT)],
        Replica([*culprit_prints, 75, *stopped], deleted=74),
        [70.5, *of_rank(2, LOST)],
    )

    assert blamed(found) == ("hang", "main-1", 1)
    assert (found.pod, found.key_line) == ("p1", TIMED_OUT)
    assert "NCCL" not in found.remedy


def test_a_rank_that_comes_late_and_finds_the_others_gone_is_the_one_that_hung():
    victims = ([70, *of_rank(rank, TIMED_OUT)] for rank in (0, 1))

    assert blamed(diagnose(*victims, [200, *of_rank(2, LOST)])) == ("hang", "main-2", 2)


def test_nobody_is_named_where_several_did_not_complain():
    stopped = Replica(steps(1, 5), 143, deleted=72)

    found = diagnose([*steps(1, 5), 70, *of_rank(0, TIMED_OUT)], stopped, stopped)

    assert (*blamed(found), found.pod) == ("hang", None, None, "p0")


def test_an_exception_long_before_the_timeouts_is_their_cause():
    stuck = Replica([*steps(1, 5), *of_rank(1, BUG)], 137, deleted=605)

    found = diagnose([600, f"[rank0]:{WATCHDOG}"], stuck)

    assert (*blamed(found), found.key_line) == ("program-error", "main-1", 1, BUG)


@pytest.mark.parametrize(
    ("peer", "category"),
    [
        (Replica(steps(1, 5), 137), "peer-lost"),
        (Replica(steps(1, 5), 0), "peer-lost"),
        (Replica(steps(1, 5), 139), "crash"),
        (Replica(steps(1, 5), 137, 13, reason="OOMKilled"), "out-of-memory"),
        (Replica(steps(1, 5), 143, deleted=9), "deleted"),
    ],
    ids=["killed", "left early", "crashed", "out of memory", "deleted"],
)
def test_a_peer_that_went_away_is_named_with_what_is_known_of_its_end(peer, category):
    found = diagnose(Replica([*steps(1, 5), *of_rank(0, LOST)], ended=12), peer)

    assert blamed(found) == (category, "main-1", 1)


def test_a_lost_peer_that_was_not_recorded_is_not_named():
    assert blamed(diagnose(of_rank(0, LOST))) == ("peer-lost", None, None)


def test_a_minute_of_silence_that_ends_in_deletion_is_a_hang():
    found = diagnose(*[Replica(steps(1, 9), 143, deleted=18 + 60)] * 2)

    assert (found.status, found.cause, *blamed(found)) == ("stopped", "deleted", "hang", None, None)
    assert "nothing for 1m" in found.summary
    assert "Nothing in the job failed" not in found.remedy


def test_the_rank_that_is_a_step_behind_is_named_in_a_silent_hang():
    replicas = (
        Replica(steps(1, last, f"[rank {n}] "), 143, deleted=200)
        for n, last in enumerate([9, 8, 9])
    )

    assert blamed(diagnose(*replicas)) == ("hang", "main-1", 1)


BAR = "".join(f"\r{n}%|#| {n}/99 [00:{n}<00:10, 1.0it/s]" for n in range(10, 60))
NO_HANG = {
    "it was at work": steps(1, 149),
    "its steps are slow": steps(1, 5, every=40),
    "it has paused so before": [*steps(1, 4), *steps(90, 93)],
    "it never had a rhythm": [f"option {n} is set" for n in range(30)],
    "it had finished": [*steps(1, 9), "Training complete"],
    "its bar ended no line": [*steps(1, 9), 301, BAR],
    "its output was buffered": [*steps(1, 9), 300.5, "step 10 loss 0.1", "step 11 loss 0.1"],
}


@pytest.mark.parametrize("log", NO_HANG.values(), ids=NO_HANG)
def test_a_deletion_is_no_hang_where_the_silence_is_explained(log):
    assert diagnose(Replica(log, 143, deleted=300)).category == "deleted"


def test_disconnects_that_came_of_the_deletion_are_no_failure():
    replicas = (Replica([*steps(1, 9), 19.2, *of_rank(n, LOST)], deleted=19) for n in range(2))

    assert blamed(diagnose(*replicas)) == ("deleted", None, None)
