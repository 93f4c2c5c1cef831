"""What `jobtape run` records, and where. What its command sees is in recorders/local."""

import json
import signal
import sys
from subprocess import PIPE

import pytest

from tests.support.processes import background, eventually, jobtape
from tests.support.recorded import Recorded


@pytest.fixture
def record(tmp_path):
    return Recorded("_local", tmp_path / "store")


def run(record, *flags, script):
    return ("run", "--run", "train", "--store", record.store, *flags, "--", "sh", "-c", script)


def test_input_output_and_the_exit_code_pass_through_and_are_recorded(record):
    script = r"cat; sleep 0.2; echo oops >&2; sleep 0.2; printf '\377\r\nno newline'; exit 3"

    result = jobtape(*run(record, script=script), input=b"typed\n", check=False)

    assert result.returncode == 3
    assert (result.stdout, result.stderr) == (b"typed\n\xff\r\nno newline", b"oops\n")
    assert record.ask("logs", "train", "-o", "raw").stdout == b"typed\noops\n\xff\r\nno newline"
    assert record.statuses() == {"train": "failed"}
    assert record.is_whole("train")


def test_a_command_that_prints_nothing_is_whole_and_its_files_are_kept(record, tmp_path):
    script = "mkdir out; echo 1 >out/result; echo 2 >out/a.tmp"

    jobtape(*run(record, "--outputs=out", "--exclude=*.tmp", script=script), cwd=tmp_path)

    assert (record.log("train"), record.is_whole("train")) == ("", True)
    assert record.files("train", tmp_path / "pulled") == {"result": "1\n"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_reaches_the_command_and_its_last_words_are_kept(record, number):
    script = "trap 'echo bye; exit 9' TERM HUP; echo ready; while sleep 0.1; do :; done"
    with background(*run(record, "--sync-interval=0.2", script=script), stdout=PIPE) as process:
        eventually(lambda: record.log("train") == "ready\n")
        assert record.statuses() == {"train": "running"}
        process.send_signal(number)
        assert process.wait(30) == 9

    assert (record.log("train"), record.statuses()) == ("ready\nbye\n", {"train": "stopped"})


def test_a_command_that_cannot_start_is_named_and_why_says_so(record):
    words = ("run", "--run", "train", "--store", record.store, "--", "no-such-program")

    result = jobtape(*words, check=False)

    assert (result.returncode, b"'no-such-program'" in result.stderr) == (127, True)
    assert json.loads(record.ask("why", "train", "-o", "json").stdout)["cause"] == "start-error"


def test_a_store_that_cannot_be_written_does_not_harm_the_command(record):
    record.store.mkdir()
    (record.store / "_local").write_text("a file, where a folder should be")

    result = jobtape(*run(record, script="echo hello"))

    assert result.stdout == b"hello\n"
    assert b"The record of train is incomplete." in result.stderr


def test_sigterm_ends_the_wait_for_a_store_and_the_exit_code_is_kept(record, tmp_path):
    script = "until [ -e go ]; do sleep 0.1; done; mv store away; touch store; exit 3"
    with background(*run(record, script=script), cwd=tmp_path, stderr=PIPE) as process:
        eventually(record.writers)
        (tmp_path / "go").touch()
        assert any(b"Waiting up to 45 s for the store" in line for line in process.stderr)

        process.terminate()

        assert process.wait(20) == 3


def test_the_store_is_the_flag_then_the_variable_then_a_folder_here(tmp_path):
    for flags, env in [
        ((), {}),
        ((), {"JOBTAPE_STORE": "b"}),
        (["--store=c"], {"JOBTAPE_STORE": "x"}),
    ]:
        jobtape("run", "--run=train", *flags, "--", "true", env=env, cwd=tmp_path)

    assert sorted(path.name for path in tmp_path.iterdir()) == [".jobtape", "b", "c"]


def test_a_short_flag_takes_an_equals_sign_as_in_kubectl_and_the_commands_own_is_kept(record):
    jobtape("run", "--run=train", "--store", record.store, "echo", "-c=kept")

    assert record.ask("logs", "train", "-c=main", "-o=raw").stdout == b"-c=kept\n"


@pytest.mark.parametrize("name", ["", "../up", "x" * 64, "größe"])
def test_a_name_that_no_label_could_hold_is_refused_before_the_command_starts(record, name):
    result = jobtape("run", "--run", name, "--store", record.store, "echo", "ran", check=False)

    assert (result.returncode, result.stdout) == (2, b"")
    assert b"cannot be the name of a run" in result.stderr


RANKS = """\
import os, sys, time
def read_batch():
    while not os.path.exists("go"): time.sleep(0.1)
def barrier():
    while not os.path.exists("go"): time.sleep(0.1)
model = b"x" * 50 * 2**20
print("step 1", flush=True)
if os.environ["RANK"] == "1": read_batch()
barrier()
"""


def test_a_local_hang_has_its_rank_line_and_use_and_its_end(record, tmp_path):
    (tmp_path / "train.py").write_text(RANKS)
    script = f"for r in 0 1 2; do RANK=$r {sys.executable} train.py --api-key made-up & done; wait"
    flags = ("--inspect", "--stall-after=5s", "--sync-interval=0.5")

    with background(*run(record, *flags, script=script), cwd=tmp_path, stdout=PIPE) as process:
        eventually(lambda: record.log("train") and record.json("stacks", "train"))
        hung, stacks = record.json("why", "train"), record.ask("stacks", "train", "-o", "json")
        (tmp_path / "go").touch()
        assert process.wait(30) == 0

    assert (hung["category"], hung["rank"]) == ("hang", 1)
    assert "train.py:3, in read_batch" in hung["summary"]
    assert b"made-up" not in stacks.stdout
    [row], ended = record.json("top", "train"), record.json("why", "train")
    assert (row["source"], 150 < row["memory_peak_bytes"] / 2**20 < 200) == ("processes", True)
    assert (ended["category"], ended["stalls"][-1]["resumed"]) == ("none", True)


def test_the_store_within_the_outputs_is_no_progress(tmp_path):
    record = Recorded("_local", tmp_path / ".jobtape")
    flags = ("--outputs=.", "--stall-after=2s", "--sync-interval=0.2")

    with background(*run(record, *flags, script="echo a; read line"), cwd=tmp_path, stdin=PIPE):
        eventually(lambda: record.log("train") and record.json("why", "train")["stalls"])

        assert record.json("ls", "train")[0]["stalled"]


def test_jobtapes_own_words_in_the_outputs_do_not_end_a_stall(record, tmp_path):
    (outputs := tmp_path / "out").mkdir()
    command = run(
        record, "--outputs", outputs, "--stall-after=1s", script="echo a; sleep 9; exit 1"
    )

    with (
        (outputs / "train.log").open("wb") as log,
        background(*command, stdout=log, stderr=log) as process,
    ):
        assert process.wait(60) == 1

    why = record.json("why", "train")
    assert (why["category"], [stall["resumed"] for stall in why["stalls"]]) == ("hang", [False])
