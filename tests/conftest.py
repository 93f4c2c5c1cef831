import asyncio
import logging
import signal

import pytest

from tests.support.clock import VirtualTimeLoop, virtual_clock
from tests.support.environment import isolate
from tests.support.minio import Minio

__all__ = ["virtual_clock"]

isolate()


def pytest_configure(config):
    config.addinivalue_line("markers", "takes(seconds): roughly how long a cluster test runs")


def pytest_asyncio_loop_factories(config, item):
    is_virtual = "virtual_clock" in item.fixturenames
    return {"loop": VirtualTimeLoop if is_virtual else asyncio.new_event_loop}


@pytest.fixture(autouse=True, scope="session")
def _children_hear_signals():
    """Under `&` or nohup some signals are ignored. Children inherit that, but not a handler."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.fixture(autouse=True)
def _logging_as_it_was():
    """A command that runs in this process turns our loggers up, which later tests would hear."""
    yield
    for name in list(logging.root.manager.loggerDict):
        if name.startswith("jobtape") and "." not in name:
            logging.getLogger(name).setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    """Shared between tests: write below a prefix or a namespace of your own."""
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def own_minio(tmp_path):
    """For a test that stops the store."""
    with Minio(tmp_path / "minio") as server:
        yield server
