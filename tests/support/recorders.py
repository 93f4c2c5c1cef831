"""Runs the recorders in the test's own process, against the in-memory API server."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

import pytest

from jobtape.recorders.collector.main import CollectOptions, collect
from jobtape.recorders.collector.selection import PodSelection
from jobtape.recorders.collector.subscription import parse_subscription
from jobtape.recorders.dump import DumpOptions, dump
from jobtape.recorders.sidecar import guard
from jobtape.recorders.sidecar.loop import record_pod
from jobtape.settings import SidecarConfig
from jobtape_archive.common import clock
from tests.support.api_server import NAMESPACE
from tests.support.processes import jobtape
from tests.support.recorded import Recorded


async def until(check, timeout=90, pause=0.5):
    """Return the first true result of check(), and let the loop run between the tries."""
    deadline = clock.monotonic() + timeout
    while not (result := check()):
        assert clock.monotonic() < deadline, f"not true within {timeout} s"
        await asyncio.sleep(pause)
    return result


class Running:
    """A recorder that runs as a task, and is handled much like a process."""

    def __init__(self, entry_point):
        self._handlers = []
        self.task = asyncio.create_task(entry_point(on_stop=self._handlers.append))

    async def wait(self, timeout=60):
        """Return what the recorder returns, or raise what it raises."""
        return await asyncio.wait_for(asyncio.shield(self.task), timeout)

    async def signal(self):
        """Do what SIGTERM does."""
        await until(lambda: self._handlers or self.task.done(), pause=0.01)
        for handler in self._handlers:
            handler()

    async def terminate(self):
        await self.signal()
        return await self.wait()

    async def kill(self):
        """End it with no last pass."""
        self.task.cancel()
        await asyncio.wait([self.task])


class Recorders:
    """Starts recorders that write to `record`. Other keywords are fields of SidecarConfig."""

    def __init__(self, server, record, monkeypatch):
        self._server, self._record, self._monkeypatch = server, record, monkeypatch
        self.started = []

    def sidecar(self, pod, form=None, **settings):
        """`form` is `native` or `classic` for one inside the pod, and None for one outside."""
        self._monkeypatch.setattr(guard, "_signals", [])  # an earlier one's SIGTERM
        if form:
            own = {"SIDECAR": form, "POD": pod.name, "NAMESPACE": NAMESPACE, "POD_UID": pod.uid}
            for name, value in own.items():
                self._monkeypatch.setenv(f"JOBTAPE_{name}", value)
        config = self._config(settings)
        return self._start(record_pod, config, pod.name, NAMESPACE, self._server.kubeconfig)

    def collector(self, *, selector=None, shard="0/1", notify_on=(), **settings):
        """Keywords may also be fields of CollectOptions."""
        options = CollectOptions(
            PodSelection.parse([NAMESPACE], selector, None, shard),
            kubeconfig=self._server.kubeconfig,
            notify_on=parse_subscription(list(notify_on)),
            **{name: settings.pop(name) for name in CollectOptions._fields if name in settings},
        )
        return self._start(collect, self._config({"sync_interval": 60} | settings), options)

    @asynccontextmanager
    async def collecting(self, **options):
        """Run a collector that is watching, and that must then end well on SIGTERM."""
        requests, before = self._server.requests, len(self._server.requests)
        collector = self.collector(**options)
        await until(
            lambda: any(r.path.endswith("/pods") and "watch" in r.query for r in requests[before:]),
            pause=0.01,
        )
        yield collector
        await collector.terminate()

    def dump(self, run, tail=6000, **options):
        """The keywords are fields of DumpOptions."""
        where = {"store": str(self._record.store), "kubeconfig": self._server.kubeconfig}
        return self._start(dump, DumpOptions(run=run, tail=tail, **where, **options))

    def command_line(self, command, *flags):
        return (
            command,
            "--store",
            self._record.store,
            "--kubeconfig",
            self._server.kubeconfig,
            *flags,
        )

    async def command(self, *words, check=True):
        """Run a recorder's command to its end, as a process. Virtual time stands still for it."""
        return await asyncio.to_thread(jobtape, *self.command_line(*words), check=check)

    def _config(self, settings):
        return SidecarConfig(image="jobtape", store=str(self._record.store), **settings)

    def _start(self, entry_point, *args):
        self.started.append(Running(partial(entry_point, *args)))
        return self.started[-1]


@pytest.fixture
def record(tmp_path):
    return Recorded(NAMESPACE, tmp_path / "store")


@pytest.fixture
async def recorders(api_server, record, monkeypatch, tmp_path):
    monkeypatch.setattr(guard, "TERMINATION_LOG", str(tmp_path / "termination-log"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    made = Recorders(api_server, record, monkeypatch)
    yield made
    for recorder in made.started:
        await recorder.kill()
