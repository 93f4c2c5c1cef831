"""A sidecar's last upload, when it takes long or the store fails in its middle."""

import asyncio

import pytest

from jobtape_archive.common import clock
from jobtape_archive.store.backends.folder import FolderBackend
from tests.support.outputs import write
from tests.support.processes import jobtape_in_process

pytestmark = pytest.mark.usefixtures("virtual_clock")


@pytest.fixture
def ended_with_a_model(api_server, recorders, monkeypatch, tmp_path):
    """Starts a sidecar whose store awaits `before` ahead of each write of the model."""

    def start(before):
        async def put(self, path, body, usual=FolderBackend.put):
            if path.endswith("/model"):
                await before()
            await usual(self, path, body)

        monkeypatch.setattr(FolderBackend, "put", put)
        write(tmp_path / "out/model", "weights")
        pod = api_server.create_pod("train").start().print("done").exit()
        return recorders.sidecar(pod, outputs=[str(tmp_path / "out")], sync_interval=-1)

    return start


async def test_heartbeats_go_on_so_prune_leaves_the_run(ended_with_a_model, record, tmp_path):
    may_end = asyncio.Event()
    sidecar = ended_with_a_model(may_end.wait)
    await asyncio.sleep(300)

    jobtape_in_process("prune", "--older-than=1s", "--yes", "--store", record.store)
    may_end.set()

    assert (await sidecar.wait()).stored
    assert record.log("train") == "done\n"
    assert record.files("train", tmp_path / "pulled") == {"model": "weights"}


@pytest.mark.parametrize(("outage", "is_whole"), [(30, True), (3600, False)])
async def test_it_waits_out_a_short_outage_only(ended_with_a_model, record, outage, is_whole):
    back_at = clock.monotonic() + outage

    async def fail():
        if clock.monotonic() < back_at:
            raise ConnectionError

    await ended_with_a_model(fail).wait(120)

    assert (len(record.closed_writers()), record.is_whole("train")) == (1, is_whole)
