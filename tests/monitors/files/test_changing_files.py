import os

import pytest

from jobtape_archive.common import clock
from jobtape_reader.query.files.listing import files
from tests.support.clock import SteppedClock
from tests.support.outputs import PART_SIZE, append, watched
from tests.support.processes import eventually

WHOLE = os.urandom(100_000)
NEXT = os.urandom(100_000)


@pytest.fixture(autouse=True)
def _slow_to_settle(job):
    """What was just written stays unsettled, however loaded the machine is."""
    job.options["partial_rate"] = job.options["reread_rate"] = 2**60
    plain = job.pod
    job.pod = lambda **settings: plain(sync_interval=10, **settings)


def states(job):
    return {file.path: file.state for file in files(job.run())}


def test_a_file_is_sent_once_it_has_settled(job):
    pod = job.pod()
    pod.write("model", WHOLE, age=0)
    pod.sync()
    assert pod.keys("outputs") == []

    pod.write("model", WHOLE, age=11)
    pod.sync()
    assert job.pull() == {"model": WHOLE}


def test_a_growing_file_is_stored_as_partial_until_it_settles(job, caplog):
    pod = job.pod()
    table = pod.write("loss.csv", "1\n", age=0)
    pod.sync()
    append(table, b"2\n")
    pod.sync()
    assert job.pull() == {"loss.csv": b"1\n2\n"}
    assert states(job) == {"loss.csv": "partial"}
    assert "loss.csv: it was still growing" in caplog.text

    pod.finish()
    assert states(job) == {"loss.csv": "whole"}


def test_a_partial_copy_goes_beside_a_whole_one_and_never_over_it(job):
    pod = job.pod()
    table = pod.write("loss.csv", "1\n")
    pod.sync()
    table.write_text("")
    for row in (b"2\n", b"3\n", b"4\n"):
        append(table, row)
        pod.sync()

    assert (job.scratch / "store" / pod.info.folder / "outputs/loss.csv").read_bytes() == b"1\n"
    assert job.pull() == {"loss.csv": b"2\n3\n4\n", "loss.csv.earlier": b"1\n"}
    pod.finish()
    assert pod.keys("unsettled") == []


def test_a_file_that_grows_during_its_upload_is_stored_up_to_where_it_was_read(job):
    pod = job.pod()
    start = os.urandom(2 * PART_SIZE + 5)
    events = pod.write("events", start)
    pod.start(watched(job.url, lambda op, _: op == "add" and append(events, b"more")))
    pod.sync()

    assert job.pull() == {"events": start}
    assert states(job) == {"events": "partial"}


@pytest.mark.parametrize("grows_too", [False, True])
def test_a_file_that_is_rewritten_during_its_upload_is_not_published(job, grows_too):
    pod = job.pod()
    model = pod.write("model", bytes(2 * PART_SIZE + 5))

    def rewrite(operation, _):
        if operation == "add":
            with model.open("r+b") as file:
                file.write(b"new")
            append(model, b"more" if grows_too else b"")

    pod.start(watched(job.url, rewrite))
    pod.sync()

    assert job.pull() == {}
    eventually(lambda: not list((job.scratch / "store").rglob("*.jobtape-tmp")), 10)


def test_a_file_written_in_place_in_bursts_ends_exact(job):
    pod = job.pod()
    model = pod.write("model", b"", age=0)
    for start in range(0, len(WHOLE), 20_000):
        append(model, WHOLE[start : start + 20_000])
        pod.sync()
        assert states(job).get("model") in ("partial", "skipped")
    pod.finish()

    assert job.pull() == {"model": WHOLE}
    assert job.verify() == []


@pytest.mark.parametrize("failed", [True, None])
def test_a_job_killed_halfway_through_a_rewrite_keeps_the_earlier_copy(job, failed, caplog):
    pod = job.pod()
    pod.write("model", WHOLE)
    pod.sync()
    pod.write("model", NEXT[:30_000], age=15)  # a pause between two bursts
    pod.sync()
    pod.write("model", NEXT[:50_000], age=0)
    pod.sync()
    pod.finish(failed)

    assert job.pull() == {"model": WHOLE, "model.unsettled": NEXT[:50_000]}
    assert "model.unsettled: it was still changing" in caplog.text


def test_with_no_exit_code_a_rewrite_of_full_size_leads_and_the_earlier_copy_is_kept(job):
    pod = job.pod()
    pod.write("model", WHOLE)
    pod.sync()
    pod.write("model", NEXT, age=0)
    pod.finish(failed=None)

    assert job.pull() == {"model": NEXT, "model.earlier": WHOLE}


def test_a_file_written_just_before_a_failure_is_stored_and_marked(job):
    pod = job.pod()
    pod.write("crash.txt", "why", age=0)
    pod.finish(failed=True)

    assert job.pull() == {"crash.txt": b"why"}
    assert states(job) == {"crash.txt": "doubtful"}
    assert job.verify() == []


@pytest.mark.parametrize("step", [-600, 600])
def test_after_a_step_of_the_clock_a_file_settles_no_sooner_and_no_later(job, step):
    with clock.use(stepped := SteppedClock()):
        pod = job.pod()
        pod.write("model", WHOLE, age=0)
        pod.sync()
        stepped.step(step)
        pod.write("new", NEXT, age=0)
        pod.sync()
        assert pod.keys("outputs") == []

        stepped.pass_time(11)
        pod.sync()
    assert job.pull() == {"model": WHOLE, "new": NEXT}
