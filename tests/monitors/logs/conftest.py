from types import SimpleNamespace

import pytest

from jobtape_archive.store.blocking import wait
from tests.support.api_server import NAMESPACE, ApiServer, api_server
from tests.support.recorders import record, recorders

__all__ = ["api_server", "record", "recorders"]


@pytest.fixture
def api(tmp_path):
    """For a test with no loop: a server in another thread, whose pod ml/train is running."""
    server = wait(ApiServer(tmp_path).__aenter__())
    pod = server.create_pod("train").start()
    yield SimpleNamespace(name=NAMESPACE, kubeconfig=server.kubeconfig, exit=pod.exit)
    wait(server.__aexit__())
