"""A command's output goes where it would have gone, whatever becomes of the recorder."""

import signal
import subprocess
from pathlib import Path
from subprocess import PIPE, STDOUT

import pytest

from tests.support.processes import eventually

ALTERNATE = "for n in range(200): os.write(1 + n % 2, b'%d\\n' % n)"
IN_ORDER = "".join(f"{n}\n" for n in range(200))


@pytest.mark.parametrize("redirection", [">out 2>&1", ">>out 2>>out", "2>&1 | cat >out"])
def test_two_streams_to_one_place_keep_their_order(record, recorded, redirection):
    subprocess.run(["sh", "-c", f'"$@" {redirection}', "sh", *recorded(ALTERNATE)], check=True)

    assert Path("out").read_text() == IN_ORDER
    assert record.log("train") == IN_ORDER


def test_a_reader_that_leaves_ends_the_command_with_sigpipe(record, recorded, start):
    process = start(recorded(["sh", "-c", "while echo line; do sleep 0.05; done"]), stderr=PIPE)
    assert process.stdout.readline() == b"line\n"

    process.stdout.close()

    assert (process.wait(30), process.stderr.read()) == (128 + signal.SIGPIPE, b"")
    assert record.is_whole("train")


def test_a_reader_that_waits_gets_everything_and_does_not_hold_up_the_other_stream(recorded, start):
    script = "os.write(1, bytes(100_000)); os.write(2, b'done\\n')"
    process = start(recorded(script), stderr=PIPE)

    assert process.stderr.readline() == b"done\n"
    assert (process.stdout.read(), process.wait(30)) == (bytes(100_000), 0)


def test_a_full_disk_is_named_and_the_output_is_still_recorded(record, recorded):
    with open("/dev/full", "wb") as full:
        result = subprocess.run(
            recorded(ALTERNATE.replace("1 + n % 2", "1")), stdout=full, stderr=PIPE
        )

    assert (result.returncode, result.stderr.count(b"No space left on device")) == (0, 1)
    assert record.log("train") == IN_ORDER


@pytest.mark.parametrize("leave", ["pass", "os.setsid()"])
def test_a_child_that_outlives_the_command_writes_on_and_is_not_waited_for(
    record, recorded, start, leave
):
    script = f"""
print('parent')
if not os.fork():
    {leave}; wait_for('go'); print('x' * 200_000); print('child', file=sys.stderr)
"""
    process = start(recorded(script), stderr=STDOUT)
    assert process.wait(30) == 0

    Path("go").touch()

    assert process.stdout.read() == b"parent\n" + b"x" * 200_000 + b"\nchild\n"
    assert (record.log("train"), record.is_whole("train")) == ("parent\n", True)


def test_a_child_that_never_stops_printing_does_not_hold_up_the_exit(recorded, start):
    script = "(while sleep 0.01; do echo child; done) & exit 3"

    assert start(recorded(["sh", "-c", script])).wait(30) == 3


def test_the_command_runs_on_when_the_recorder_is_killed(recorded, start):
    process = start(recorded("print('before'); wait_for('go'); print('x' * 200_000); print('end')"))
    assert process.stdout.readline() == b"before\n"

    process.kill()
    process.wait()
    Path("go").touch()

    assert process.stdout.read() == b"x" * 200_000 + b"\nend\n"


@pytest.mark.parametrize(("megabytes", "gaps"), [(1, []), (40, ["recorder-stopped"])])
def test_a_stopped_recorder_does_not_block_the_command_and_declares_what_it_missed(
    record, recorded, start, megabytes, gaps
):
    script = f"""
print('before', file=sys.stderr); wait_for('go')
for _ in range({megabytes} * 10): print('x' * 99_999)
print('written', file=sys.stderr); wait_for('end'); print('after')
"""
    process = start(recorded(script, "--sync-interval=0.2"), stdout=subprocess.DEVNULL, stderr=PIPE)
    assert process.stderr.readline() == b"before\n"

    process.send_signal(signal.SIGSTOP)
    Path("go").touch()
    assert process.stderr.readline() == b"written\n"
    process.send_signal(signal.SIGCONT)
    eventually(lambda: any(w["logs"][0]["lines"] > 9 for w in record.writers()), pause=0.1)
    Path("end").touch()

    assert process.wait(60) == 0
    assert [finding["reason"] for finding in record.verdict("train")["findings"]] == gaps
    assert record.log("train", "--tail=1") == "after\n"
