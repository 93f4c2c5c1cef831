import pytest

from tests.support.faulty_s3 import FaultyS3


@pytest.fixture
async def proxy(minio, monkeypatch):
    with FaultyS3(minio) as proxy:
        for name, value in proxy.env.items():
            monkeypatch.setenv(name, value)
        yield proxy
