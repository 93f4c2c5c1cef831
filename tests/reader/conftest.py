import pytest

from jobtape_archive.store.client import open_store
from tests.support.runs import command_line


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path / "store"))


@pytest.fixture
def cli(store, monkeypatch, capsysbinary, caplog):
    return command_line(store, monkeypatch, capsysbinary, caplog)
