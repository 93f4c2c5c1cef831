import fcntl

import pytest

from tests.support.cluster import Namespace
from tests.support.environment import ON_CLUSTER, unavailable
from tests.support.user import User


def pytest_collection_modifyitems(config, items):
    """Start the longest tests first, so that no worker is still on one when the rest are done."""

    def seconds(item):
        marker = item.get_closest_marker("takes")
        return marker.kwargs["seconds"] if marker else 0

    if workers := getattr(config, "workerinput", {}).get("workercount"):
        items.sort(key=seconds, reverse=True)
        # Each worker is dealt two tests at first. Its second should be a short one.
        for place in range(1, min(2 * workers, len(items)), 2):
            items.insert(place, items.pop())


@pytest.fixture(scope="session", autouse=True)
def _cluster():
    if not ON_CLUSTER:
        unavailable("needs the test cluster: `make test-cluster`, on Linux as root with micromamba")


@pytest.fixture
def namespace():
    with Namespace() as created:
        yield created


@pytest.fixture
def user(namespace, minio, tmp_path_factory):
    yield User(namespace, minio, tmp_path_factory.mktemp("home"))
    namespace.show_pods()


@pytest.fixture
def sole_webhook(tmp_path_factory):
    """Wait until no other test has a webhook, since each one sees every labelled namespace."""
    with (tmp_path_factory.getbasetemp().parent / "webhook.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
