"""Logs on a terminal, into a pipe, and of a run that is still going."""

import os
import pty
import subprocess
from contextlib import suppress
from datetime import UTC, datetime
from unittest.mock import Mock

import pytest

from jobtape_archive.store.errors import StoreError
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs import follow
from jobtape_reader.query.logs.follow import versions
from tests.support import pod_objects as api
from tests.support.processes import background
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod

PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
NOISY = b"\x1b]0;title\x07\x1b[2J\x1b[31mred"


def on_a_terminal(*args, **env):
    ours, theirs = pty.openpty()
    shown = b""
    with background(*args, env={"TERM": "xterm", "NO_COLOR": "", **env}, stdout=theirs):
        os.close(theirs)
        with suppress(OSError):  # how Linux says that the other side has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return shown.splitlines()


@pytest.fixture
def noisy_run(store):
    RecordedPod(store, "train-0", "worker-0").printed(NOISY).save()
    RecordedPod(store, "train-1", "worker-1").printed(b"plain", start=2).save()
    return "logs", "train", "--store", store.url


def test_a_terminal_gets_a_colour_for_each_replica_and_the_jobs_colours_alone(noisy_run):
    assert on_a_terminal(*noisy_run) == [
        b"\x1b[36mworker-0 |\x1b[0m \x1b[31mred\x1b[0m",
        b"\x1b[32mworker-1 |\x1b[0m plain",
    ]


def test_no_color_and_a_pipe_remove_every_colour(noisy_run, cli):
    plain = [b"worker-0 | red", b"worker-1 | plain"]
    assert on_a_terminal(*noisy_run, NO_COLOR="1") == plain
    assert cli("logs", "train").out.splitlines() == plain


def test_raw_changes_nothing_on_a_terminal(noisy_run):
    assert on_a_terminal(*noisy_run, "-o", "raw") == [NOISY, b"plain"]


def test_it_is_quiet_when_piped_into_head(store):
    pod = RecordedPod(store)
    log = pod.log()
    for _ in range(10):
        log.add(stamped([b"x" * 100] * 2000, step=0))
    log.end()
    pod.save()

    with background("logs", "train", "--store", store.url, **PIPES) as process:
        process.stdout.readline()
        process.stdout.close()

        assert process.stderr.read() == b""
        assert process.wait() == 0


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("command", ["logs", "ls", "spec", "events", "why", "verify"])
def test_a_full_disk_is_one_message(noisy_run, command):
    call = [command, *noisy_run[1:]]
    with open("/dev/full", "wb") as full, background(*call, **PIPES | {"stdout": full}) as run:
        [message] = run.stderr.read().splitlines()

        assert b"No space left on device" in message
        assert run.wait() == 1


def test_following_shows_new_lines_and_pods_once_and_ends_with_the_run(store):
    first = RecordedPod(store, "train-0", "worker-0")
    log = first.log().add(stamped([b"old", b"recent", b"half"])[:-1])
    first.save("running")

    with background("logs", "train", "-f", "--tail=1", "--store", store.url, **PIPES) as process:
        assert process.stdout.readline() == b"worker-0 | recent\n"
        RecordedPod(store, "train-1", "worker-1").printed(b"one", b"two", start=8).save()
        assert process.stdout.readline() == b"worker-1 | one\n"
        first.save(fields={"closed": False})  # the job has ended, and its last lines are on the way
        log.add(b" and half\n" + stamped([b"last"], NOON + 20)[:-1]).end()
        first.save(fields={"closed": False})

        assert (
            process.stdout.read() == b"worker-1 | two\nworker-0 | half and half\nworker-0 | last\n"
        )
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_following_ends_and_says_so_when_nothing_records_the_run(store, cli):
    pod = RecordedPod(store)
    pod.log().add(stamped([b"a"]))
    pod.save("running", silent=3600)

    outcome = cli("logs", "train", "-f", "-o", "raw")

    assert outcome.out == b"a\n"
    assert "No recorder is recording ml/train" in outcome.err


def test_following_waits_for_a_store_that_is_down(store, monkeypatch, caplog):
    pod = RecordedPod(store).printed(b"a").save("running")
    following = versions(find_run(store, "train"), until=None, poll_seconds=0)
    next(following)
    pod.save()
    answers = [StoreError("It is down."), StoreError("It is down."), find_run(store, "train")]
    monkeypatch.setattr(follow, "find_run", Mock(side_effect=answers))

    assert [(run.status, last) for run, last in following] == [("succeeded", True)]
    assert caplog.messages == ["It is down. Trying again until it answers."]


def test_following_a_live_run_ends_once_until_has_passed(store, cli):
    pod = RecordedPod(store)
    pod.log().add(stamped([b"a", b"b"]))
    pod.save("running")

    assert cli("logs", "train", "-f", "--until", "2026-01-01T12:00:00Z").lines == ["main | a"]


@pytest.mark.parametrize(
    ("backoff_limit", "failed_ago", "waits"), [(1, 0, True), (0, 0, False), (1, 900, False)]
)
def test_following_waits_for_a_retry_that_the_job_still_has(
    store, backoff_limit, failed_ago, waits
):
    finished = (datetime.now(UTC) - api.T0).total_seconds() - failed_ago
    job = api.api_job("train", backoffLimit=backoff_limit, template=api.api_pod())
    pod = api.api_pod(api.exited(1, finished), phase="Failed", controller=api.owner("Job", "train"))
    api.record(store, pod, around=[job], logs=[api.printed("oops")])

    _, is_last = next(versions(find_run(store, "train"), until=None))

    assert is_last != waits
