import secrets

import pytest

from tests.support.outputs import Job, job

__all__ = ["job"]


@pytest.fixture
def s3_job(tmp_path, minio, monkeypatch):
    for name, value in minio.env.items():
        monkeypatch.setenv(name, value)
    return Job(tmp_path, f"{minio.url}/{secrets.token_hex(4)}")
