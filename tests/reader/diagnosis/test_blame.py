"""Which replica and rank are to blame, for crashes and for hangs."""

import pytest

from jobtape_reader.diagnosis.answer import why
from jobtape_reader.query.catalog import find_run
from tests.support.diagnosis import (
    Replica,
    diagnose,
    indexed_pod,
    stamped_log,
    steps,
    traceback,
    write_replicas,
)
from tests.support.pod_objects import condition, container_status, exited, record, running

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
    assert found.remedy.startswith("Find where each rank gets stuck")


def test_the_rank_that_is_a_step_behind_is_named_in_a_silent_hang():
    replicas = (
        Replica(steps(1, last, f"[rank {n}] "), 143, deleted=200)
        for n, last in enumerate([9, 8, 9])
    )

    assert blamed(diagnose(*replicas)) == ("hang", "main-1", 1)


def test_a_rank_that_says_that_it_waits_is_not_the_one_that_hangs():
    replicas = (
        Replica([*steps(1, 9, f"[rank {n}] "), f"[rank {n}] {last}"], 143, deleted=200)
        for n, last in enumerate(["entering barrier", "saving model.pt"])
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


@pytest.mark.parametrize(("done", "category"), [(8, "hang"), (12, "deleted")])
def test_a_quick_loop_hung_if_it_stopped_short_of_its_count(done, category):
    log = [f"suite {n}/12 scored" for n in range(1, done + 1)]

    assert diagnose(Replica(log, 143, deleted=300)).category == category


def test_a_bar_that_stood_still_for_a_minute_is_a_hang():
    found = diagnose(Replica([10, BAR], 143, deleted=10 + 59 + 70))

    assert found.summary.startswith("The job hung: it printed nothing for 1m10s")


@pytest.mark.parametrize(("deleted", "category"), [(19, "deleted"), (300, "hang")])
def test_disconnects_that_came_of_deleting_one_pod_after_another_are_no_failure(deleted, category):
    second = Replica([*steps(1, 9), deleted + 0.9, *of_rank(1, LOST)], deleted=deleted + 1)

    found = diagnose(Replica(steps(1, 9), 143, deleted=deleted), second)

    assert (found.cause, found.category, found.exit_code) == ("deleted", category, 143)


def test_a_hang_is_seen_though_torchrun_exits_with_1_when_it_is_interrupted():
    stopping = "W0102 03:01:40 api.py:9] Received 2 death signal, shutting down workers"

    assert diagnose([*steps(1, 9), 100, stopping, *of_rank(0, LOST)]).category == "hang"


def test_an_exception_that_answers_sigterm_is_no_failure():
    log = [*steps(1, 9), 19.3, *traceback("Stopped: got a signal")]

    assert diagnose(Replica(log, deleted=19)).category == "deleted"


def test_a_shard_that_succeeded_did_not_fall_behind():
    found = diagnose(Replica(steps(1, 5), 0), Replica(steps(1, 9), 143, deleted=300))

    assert (found.cause, found.category, found.pod) == ("deleted", "hang", "p1")


@pytest.mark.parametrize(
    "harmless",
    [["ERROR no metrics: Connection refused"], traceback("ConnectionRefusedError: [Errno 111]")],
    ids=["a line", "a traceback"],
)
def test_an_early_error_of_a_rank_that_prints_no_steps_is_outlived_by_rank_0s(harmless):
    found = diagnose([*steps(1, 50), *of_rank(0, BUG)], [*harmless, 101, *of_rank(1, LOST)])

    assert blamed(found) == ("program-error", "main-0", 0)


def test_a_round_that_was_retried_does_not_explain_the_next():
    found = diagnose(
        [*steps(1, 5), 70, *of_rank(0, TIMED_OUT)],
        steps(1, 5),
        Replica([*steps(45, 99), 199, *of_rank(0, LOST)], retries=(0, 81)),
        Replica([*steps(45, 99), *of_rank(1, BUG)], retries=(1, 21)),
    )

    assert (found.category, found.pod) == ("program-error", "retry1")


def test_a_shard_that_succeeded_on_a_retry_does_not_explain_anothers_silent_exit():
    found = diagnose(traceback(BUG), Replica([], 3, 3600), Replica([], 0, 90, retries=(0, 20)))

    assert (found.category, found.pod) == ("unknown", "p1")


@pytest.mark.parametrize("complaint", [TIMED_OUT, LOST])
def test_a_lost_node_explains_the_complaints_though_it_is_reported_late(complaint):
    gone = {"conditions": [condition("DisruptionTarget", "True", "DeletionByPodGC", second=200)]}

    found = diagnose([70, *of_rank(0, complaint)], Replica([], 137, deleted=200, status=gone))

    assert (found.category, found.domain, found.pod) == ("node-lost", "infrastructure", "p1")


def test_a_kill_for_memory_does_not_explain_an_exit_seconds_before_it():
    killed = Replica(steps(1, 5), 137, 14, reason="OOMKilled")

    assert diagnose([*steps(1, 5), *of_rank(0, BUG)], killed).pod == "p0"


@pytest.mark.parametrize(("stopped", "rank"), [([103], 3), ([101, 103], None)])
def test_the_ranks_that_an_older_torchrun_stops_and_does_not_list_are_counted(stopped, rank):
    victims = [each for each in range(4) if 100 + each not in stopped]
    timeouts = [line for each in victims for line in of_rank(each, TIMED_OUT)]
    stopping = [f"Sending process {pid} closing signal SIGTERM" for pid in stopped]

    found = diagnose([*timeouts, *stopping, *torchrun_summary(*((each, 1) for each in victims))])

    assert (found.category, found.rank) == ("hang", rank)


def test_a_pod_whose_last_words_are_lost_is_not_blamed_for_saying_none(store, tmp_path):
    write_replicas(store, *(Replica([70, *of_rank(rank, TIMED_OUT)]) for rank in range(3)))
    for segment in tmp_path.glob("**/p1.*/logs/**/*.zst"):
        segment.write_bytes(b"junk")

    assert blamed(why(find_run(store, "train"))) == ("hang", None, None)


def test_a_container_that_was_restarted_and_never_got_back_to_work_is_read_as_it_was(store):
    write_replicas(store, Replica([*steps(1, 5), 610, f"[rank0]:{WATCHDOG}"]))
    status = container_status(exited(143, 614, started=14), restarts=1, last=exited(1, 11))
    logs = [stamped_log(x)[0] for x in ([*steps(1, 5), *of_rank(1, BUG)], [15, "starting"])]
    record(
        store, indexed_pod(1, status, deleted=613, spec={"restartPolicy": "OnFailure"}), logs=logs
    )

    assert blamed(why(find_run(store, "train"))) == ("program-error", "main-1", 1)


def test_a_crash_that_a_container_got_over_does_not_explain_a_later_failure(store):
    write_replicas(store, Replica([*steps(1, 99), *of_rank(0, BUG)]))
    status = container_status(running(6), restarts=1, last=exited(1, 4))
    logs = [stamped_log(x)[0] for x in (traceback("socket.gaierror: no such name"), steps(4, 99))]
    record(store, indexed_pod(1, status, spec={"restartPolicy": "OnFailure"}), logs=logs)

    assert blamed(why(find_run(store, "train"))) == ("program-error", "main-0", 0)


def test_a_pod_whose_recorder_stopped_is_not_taken_to_have_fallen_behind(store):
    victim = Replica([*steps(1, 99), 260, *of_rank(0, TIMED_OUT)])
    write_replicas(store, victim, Replica(steps(1, 99), 143, deleted=263))
    record(store, indexed_pod(2, running()), logs=[stamped_log(steps(1, 5))[0]], heard=20)

    assert blamed(why(find_run(store, "train"))) == ("hang", None, None)


def test_a_deadline_that_ends_one_pod_first_explains_the_others_disconnects():
    late = {"phase": "Failed", "reason": "DeadlineExceeded"}

    found = diagnose(Replica(steps(1, 9), 143, 20, status=late), [20.5, *of_rank(1, LOST)])

    assert found.category == "deadline-exceeded"


def test_the_trainers_log_is_read_though_a_proxy_comes_first(store):
    proxy = container_status(exited(0, 301), name="istio-proxy")
    pod = indexed_pod(0, proxy, exited(143, 301), deleted=300)
    record(store, pod, logs=[stamped_log(steps(1, 9))[0]])

    found = why(find_run(store, "train"))

    assert (found.category, found.container, found.exit_code) == ("hang", "main", 143)
