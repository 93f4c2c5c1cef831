import pytest

from tests.support.one_pod_api import OnePodApi


@pytest.fixture
def api(tmp_path):
    with OnePodApi(tmp_path) as server:
        yield server
