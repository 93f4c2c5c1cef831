"""The sidecar as a container would run it, with no cluster to talk to."""

import signal
import subprocess
import sys

import pytest

from tests.support.processes import background, eventually, jobtape
from tests.support.recorded import Recorded


@pytest.fixture
def in_pod(tmp_path):
    names = {"JOBTAPE_POD": "train", "JOBTAPE_NAMESPACE": "ml", "JOBTAPE_POD_UID": "u"}
    return names | {"JOBTAPE_STORE": str(tmp_path / "store"), "TMPDIR": str(tmp_path)}


def read_until(process, words):
    assert any(words in line for line in process.stderr)


def test_sigterm_is_handled_before_anything_slow_is_imported(in_pod):
    script = """
import os, signal, sys
sent = []
def at_first_slow_import(event, args):
    if event == "import" and args[0] in ("typer", "asyncio", "aiohttp") and not sent:
        sent.append(os.kill(os.getpid(), signal.SIGTERM))
sys.addaudithook(at_first_slow_import)
sys.argv = ["jobtape", "sidecar"]
from jobtape.cli.main import main
main()
"""
    env = in_pod | {"JOBTAPE_SIDECAR": "native"}
    subprocess.run([sys.executable, "-c", script], env=env, check=True, timeout=60)

    assert [writer["closed"] for writer in Recorded("ml", env["JOBTAPE_STORE"]).writers()] == [True]


def test_with_no_credentials_a_native_sidecar_stores_the_files_at_sigterm(in_pod, tmp_path):
    record = Recorded("ml", in_pod["JOBTAPE_STORE"])
    (outputs := tmp_path / "outputs").mkdir()
    flags = ("--monitor-logs", "--outputs", outputs, "--sync-interval=-1")
    with background("sidecar", *flags, env=in_pod | {"JOBTAPE_SIDECAR": "native"}) as process:
        [writer] = eventually(record.writers, pause=0.1)
        (outputs / "model").write_text("weights")
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0

    assert "The pod cannot be seen" in writer["problems"][0]
    assert record.files("train", tmp_path / "pulled") == {"model": "weights"}


@pytest.mark.parametrize("flag", ["--from-a-later-release", "--store=nonsense://x"])
def test_a_native_sidecar_that_cannot_work_waits_for_sigterm(in_pod, flag):
    env = in_pod | {"JOBTAPE_SIDECAR": "native"}
    with background("sidecar", flag, env=env, stderr=subprocess.PIPE) as process:
        read_until(process, b"The job keeps running")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.terminate()
        assert process.wait(60) == 0


def test_a_classic_sidecar_that_cannot_see_its_job_exits_but_not_again_if_restarted(in_pod):
    env = in_pod | {"JOBTAPE_SIDECAR": "classic"}
    assert b"The pod cannot be seen" in jobtape("sidecar", env=env).stderr

    with background("sidecar", env=env, stderr=subprocess.PIPE) as process:
        read_until(process, b"The pod cannot be seen")
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(1)
        process.terminate()
        assert process.wait(60) == 0
