"""A command starts as it would have without jobtape, and its caller sees the same end."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

SHOW = (
    "cat; umask; ulimit -a; ls /proc/self/fd; echo to-seven >&7; tr '\\0' '\\n' </proc/$$/environ"
)


@pytest.mark.parametrize(
    "command",
    [["sh", "-c", SHOW], ["grep", "^Sig[IB]", "/proc/self/status"]],
    ids=["all", "signals"],
)
@pytest.mark.parametrize(
    "setup", ["", "umask 027; ulimit -Sn 500; trap '' HUP INT PIPE USR1 CHLD; exec <&- 2>&-"]
)
def test_the_environment_limits_descriptors_and_signals_are_the_callers(recorded, setup, command):
    def seen_by(words):
        # A file of its own: on stdout's pipe, descriptor 7 could overtake the relayed output.
        script = f'{setup}\nenv -u _ "$@" 7>seven; code=$?; cat seven; echo "exit $code"'
        return subprocess.run(
            ["bash", "-c", script, "bash", *words],
            input=b"typed\n",
            env={"PATH": os.environ["PATH"], "ODD": "\udcff=1"},  # in this locale Python sets one
            capture_output=True,
            preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2]),
        ).stdout

    expected = seen_by(command)

    assert expected.endswith(b"exit 0\n")
    assert seen_by(recorded(command)) == expected


@pytest.mark.parametrize("name", ["KILL", "SEGV", "TERM", "INT"])
def test_death_by_a_signal_is_given_and_recorded_as_a_shell_shows_it(record, recorded, name):
    number = signal.Signals[f"SIG{name}"]

    result = subprocess.run(recorded(["sh", "-c", f"ulimit -c 0; kill -{name} $$"]))

    assert result.returncode == 128 + number
    [state] = [writer["state"] for writer in record.closed_writers()]
    assert (state["status"], state["exit_code"]) == ("failed", 128 + number)


def test_a_shell_sees_the_signal_itself(recorded):
    command = recorded(["sh", "-c", "kill -KILL $$"])

    result = subprocess.run(["bash", "-c", '"$@"; echo $?', "-", *command], capture_output=True)

    assert (result.stdout, b"Killed" in result.stderr) == (b"137\n", True)


@pytest.mark.parametrize(
    ("program", "code"),
    [("./none", 127), ("", 127), ("./plain", 126), ("./binary", 126), ("/", 126), ("./script", 5)],
)
def test_what_cannot_be_executed_gives_a_shells_code(record, recorded, program, code):
    for name, text, mode in [
        ("plain", "", 0o644),
        ("binary", "\0", 0o755),
        ("script", "exit 5", 0o755),
    ]:
        Path(name).write_text(text)
        Path(name).chmod(mode)

    result = subprocess.run(recorded([program]), capture_output=True)

    assert (result.returncode, b"Traceback" in result.stderr) == (code, False)
    cause = json.loads(record.ask("why", "train", "-o", "json").stdout)["cause"]
    assert cause == ("error" if code == 5 else "start-error")
