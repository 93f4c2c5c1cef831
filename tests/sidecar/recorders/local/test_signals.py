"""Each signal reaches the command once, and only one that ends it makes the run `stopped`."""

import os
import signal
import time
from pathlib import Path

import pytest

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGALRM]


@pytest.mark.parametrize("leave", ["", "os.setpgid(0, 0)", "os.setsid()"])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_to_the_recorder_or_its_group_arrives_once(record, recorded, start, send, leave):
    script = f"""
{leave}
for number in {[*map(int, SIGNALS)]}: signal.signal(number, lambda n, _: os.write(1, b'%d\\n' % n))
print('ready'); wait_for('go')
"""
    process = start(recorded(script))
    assert process.stdout.readline() == b"ready\n"

    for number in SIGNALS:
        send(process.pid, number)
        assert process.stdout.readline() == b"%d\n" % number
    time.sleep(0.3)
    Path("go").touch()

    assert (process.stdout.read(), process.wait(30)) == (b"", 0)
    assert record.statuses() == {"train": "succeeded"}


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_that_ends_the_command_stops_the_run(record, recorded, start, send):
    process = start(recorded("print('ready'); wait_for('go')"))
    assert process.stdout.readline() == b"ready\n"

    send(process.pid, signal.SIGTERM)

    assert process.wait(30) == 128 + signal.SIGTERM
    assert (record.statuses(), record.is_whole("train")) == ({"train": "stopped"}, True)


@pytest.mark.parametrize(
    ("caller", "handler", "pause", "code", "status"),
    [
        (["nohup"], "", 0.2, 1, "failed"),
        ([], "signal.SIG_IGN", 0.2, 1, "failed"),
        ([], "lambda *_: None", 1.5, 1, "failed"),
        ([], "lambda *_: None", 1.5, 129, "stopped"),
    ],
)
def test_an_error_after_a_signal_that_the_command_lived_through_is_a_failure(
    record, recorded, start, caller, handler, pause, code, status
):
    script = f"signal.signal(signal.SIGHUP, {handler})\n" if handler else ""
    script += f"print('ready'); wait_for('go'); sys.exit({code})"
    process = start([*caller, *recorded(script)])
    assert process.stdout.readline() == b"ready\n"

    process.send_signal(signal.SIGHUP)
    time.sleep(pause)
    Path("go").touch()

    assert (process.wait(30), record.statuses()) == (code, {"train": status})


def test_a_command_that_is_stopped_and_continued_by_its_own_id_ends_as_usual(recorded, start):
    process = start(recorded("print(os.getpid()); wait_for('go'); sys.exit(3)"))
    command = int(process.stdout.readline())

    os.kill(command, signal.SIGTSTP)
    time.sleep(0.2)
    os.kill(command, signal.SIGCONT)
    Path("go").touch()

    assert process.wait(30) == 3
