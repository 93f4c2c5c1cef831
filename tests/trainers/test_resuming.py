"""The real libraries, killed and resumed with only --trainer NAME --restore."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from functools import cache

import pytest

from tests.support.outputs import tree
from tests.support.processes import background, eventually
from tests.support.recorded import Recorded
from tests.trainers.libraries import LIBRARIES, SCRIPTS, command, environment, python

pytestmark = pytest.mark.timeout(900)

SAVE_16 = re.compile(r"(checkpoint-|step-|global_step|ckpt-|^)16[/.]|last\.ckpt")


def told(output, what):
    """Return the values that a script's probe has printed under this word."""
    return re.findall(rf"^probe {what} (\w+)$", output, re.MULTILINE)


@pytest.fixture(scope="session")
def undisturbed(tmp_path_factory):
    """Gives the digest of a trainer's final weights, from a run without jobtape."""

    @cache
    def weights(trainer):
        folder = tmp_path_factory.mktemp("undisturbed")
        output = subprocess.check_output(command(trainer), cwd=folder, env=environment(), text=True)
        [digest] = told(output, "weights")
        return digest

    return weights


class Training:
    """The starts of one run. Unless its volume lasts, each has an empty outputs folder."""

    def __init__(self, folder, trainer, *flags, volume="empty"):
        self.record = Recorded("_local", folder / "store")
        self.out, self.output = folder / "out", ""
        self.resumed_from = []
        self._folder, self._trainer, self._flags, self._volume = folder, trainer, flags, volume

    def run(self, fault=""):
        """Return the exit code of a start that ends by itself."""
        with self._started(fault) as process:
            return process.wait()

    @contextmanager
    def held_at(self, step):
        """Start, and yield the recorder's process once the job waits after this step."""
        with self._started(f"wait:{step}") as process:
            eventually(lambda: told(self._read(), "waiting") or process.poll() is not None, 300)
            assert process.poll() is None
            yield process

    def kill_with_recorder(self, process):
        os.killpg(process.pid, signal.SIGKILL)
        for worker in told(self._read(), "process"):  # torchrun's have sessions of their own
            with suppress(ProcessLookupError):
                os.kill(int(worker), signal.SIGKILL)

    def has_stored(self, save):
        """Tell whether the newest stored checkpoint is this save, as it lies in the outputs."""
        shutil.rmtree(pulled := self._folder / "pulled", ignore_errors=True)
        self.record.ask("pull", "train", pulled, "--checkpoint=latest", check=False)
        stored = {path: data for path, data in tree(pulled).items() if save.search(path)}
        return stored and stored.items() <= tree(self.out).items()

    @contextmanager
    def _started(self, fault):
        if self._volume == "empty":
            shutil.rmtree(self.out, ignore_errors=True)
        words = ["run", "--run=train", "--store=store", "--outputs=out", "--sync-interval=1"]
        words += [f"--trainer={self._trainer}", "--restore", *self._flags]
        with open(self._folder / "output", "w") as output:
            options = {"stdout": output, "stderr": output, "cwd": self._folder, "process_group": 0}
            env = environment(FAULT=fault, TMPDIR=str(self._folder))
            with background(*words, "--", *command(self._trainer), env=env, **options) as process:
                try:
                    yield process
                finally:
                    if process.poll() is None:
                        self.kill_with_recorder(process)
                    print(f"--- a start with the fault {fault!r}\n{self._read()[-6000:]}")
        self.resumed_from += map(int, told(self.output, "resumed"))

    def _read(self):
        self.output = (self._folder / "output").read_text(errors="replace")
        return self.output


def kill_three_times(training):
    """The scripts save at every fourth step of 22."""
    assert training.run("kill:6") != 0
    assert training.run("tear:12") != 0
    assert "12" not in told(training.output, "saved")
    with training.held_at(18) as process:
        eventually(lambda: training.has_stored(SAVE_16), 60)
        training.kill_with_recorder(process)
    assert training.run() == 0


@pytest.mark.parametrize("volume", ["empty", "lasting"])
@pytest.mark.parametrize("trainer", LIBRARIES)
def test_three_kills_leave_the_weights_of_an_undisturbed_run(
    undisturbed, tmp_path, trainer, volume
):
    kill_three_times(training := Training(tmp_path, trainer, volume=volume))

    assert training.resumed_from == [0, 4, 8, 16]
    assert told(training.output, "weights") == [undisturbed(trainer)]
    assert training.record.is_whole("train")


@pytest.mark.parametrize("trainer", ["deepspeed", "tensorflow"])
def test_one_kept_checkpoint_is_enough(undisturbed, tmp_path, trainer):
    kill_three_times(training := Training(tmp_path, trainer, "--keep-checkpoints=1"))

    assert training.resumed_from == [0, 4, 8, 16]
    assert told(training.output, "weights") == [undisturbed(trainer)]
    last_start = max(training.record.writers(), key=lambda writer: writer["heartbeat"])["pod"]
    kept = training.record.paths(f"train/pods/*{last_start['uid']}/checkpoints/*")
    assert [re.sub(r"\D", "", path.name) for path in kept] == ["20"]


def test_transformers_saves_on_sigterm_and_pull_gives_the_whole_curve(undisturbed, tmp_path):
    training = Training(tmp_path, "huggingface")
    with training.held_at(10) as process:
        process.terminate()
        process.wait()
    assert training.run() == 0

    assert training.resumed_from == [0, 10]
    assert told(training.output, "weights") == [undisturbed("huggingface")]
    training.record.ask("pull", "train", tmp_path / "pulled")
    words = [python(), SCRIPTS / "read_curve.py", tmp_path / "pulled"]
    steps = subprocess.check_output(words, env=environment(), text=True).split()
    assert steps == [str(step) for step in range(1, 23)]
