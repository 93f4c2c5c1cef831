"""What `jobtape run` does when its command has ended and the store is not well."""

import os
import secrets
import signal
import time
from pathlib import Path
from subprocess import PIPE

import pytest

from tests.support.faulty_s3 import FaultyS3
from tests.support.processes import eventually, jobtape_in_process
from tests.support.recorded import Recorded

JOB = """
print('ready'); wait_for('go')
os.mkdir('out'); open('out/model', 'w').write('weights'); print('last line'); sys.exit(3)
"""


@pytest.fixture
def record(minio, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Recorded("_local", f"{minio.url}/{secrets.token_hex(4)}", minio.env)


@pytest.fixture
def s3(minio):
    with FaultyS3(minio) as proxy:
        yield proxy


@pytest.fixture
def running(record, recorded, start, s3):
    """Starts the job, and waits for its first heartbeat."""

    def run(interval=60):
        words = recorded(JOB, "--outputs=out", f"--sync-interval={interval}")
        process = start(words, env=os.environ | s3.env, stderr=PIPE)
        assert process.stdout.readline() == b"ready\n"
        eventually(record.statuses, pause=0.1)
        return process

    return run


def is_model(request):
    return request.method == "PUT" and request.path.endswith("/model")


def busy_for(seconds, which):
    times = []

    def fault(request):
        if which(request):
            times.append(time.monotonic())
            return 503 if times[-1] - times[0] < seconds else None
        return None

    return fault


def refusing_once(which):
    answers = iter([400])
    return lambda request: next(answers, None) if which(request) else None


@pytest.mark.parametrize(
    "fault",
    [
        busy_for(5, lambda request: True),
        busy_for(13, is_model),  # longer than the file monitor tries by itself
        refusing_once(lambda request: "/logs/" in request.path),
        refusing_once(is_model),
        refusing_once(lambda request: "/manifests/" in request.path and request.method == "PUT"),
        refusing_once(lambda request: "/writers/" in request.path),
    ],
    ids=["busy", "busy-in-upload", "lines", "model", "manifest", "heartbeat"],
)
def test_a_fault_that_passes_loses_nothing(record, running, s3, tmp_path, fault):
    process = running()
    s3.fault = fault
    Path("go").touch()

    assert (process.wait(90), s3.faults > 0) == (3, True)
    assert (record.log("train"), record.is_whole("train")) == ("ready\nlast line\n", True)
    assert record.files("train", tmp_path / "pulled") == {"model": "weights"}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.parametrize("hangs_at", [lambda request: True, is_model], ids=["lines", "model"])
def test_a_signal_while_the_store_hangs_names_the_loss_and_keeps_the_exit_code(
    running, s3, number, hangs_at
):
    process = running()
    s3.fault = lambda request: s3.HOLD if hangs_at(request) else None
    Path("go").touch()
    eventually(lambda: s3.faults, pause=0.1)

    process.send_signal(number)

    assert process.wait(14) == 3  # before the request's own timeout
    [loss] = [line for line in process.stderr.read().decode().splitlines() if "Not stored" in line]
    assert "the latest outputs" in loss
    assert ("bytes of logs" in loss) == (hangs_at is not is_model)


def test_heartbeats_go_on_in_the_last_upload_so_prune_leaves_the_run(record, running, s3):
    process, heartbeats = running(interval=0.2), []

    def fault(request):
        if s3.faults and "/writers/" in request.path:
            heartbeats.append(request)
        return s3.HOLD if is_model(request) else None

    s3.fault = fault
    Path("go").touch()
    eventually(lambda: len(heartbeats) > 10, pause=0.1)
    assert record.statuses() == {"train": "failed"}

    jobtape_in_process("prune", "--older-than=0s", "--yes", "--store", record.store, env=record.env)
    s3.fault = lambda request: None

    assert (process.wait(30), record.is_whole("train")) == (3, True)
    assert record.log("train") == "ready\nlast line\n"
