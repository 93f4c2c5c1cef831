import secrets

import pytest

from tests.support.outputs import Job
from tests.support.runs import command_line


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


@pytest.fixture
def s3_job(tmp_path, minio, monkeypatch):
    for name, value in minio.env.items():
        monkeypatch.setenv(name, value)
    return Job(tmp_path, f"{minio.url}/{secrets.token_hex(4)}")


@pytest.fixture
def cli(job, monkeypatch, capsysbinary, caplog):
    return command_line(job.store, monkeypatch, capsysbinary, caplog)
