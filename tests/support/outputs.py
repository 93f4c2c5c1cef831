"""A job's output folder and its recorder, without a process or a cluster."""

import asyncio
import os
import secrets
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from jobtape.recorders.monitors import file_monitor
from jobtape.recorders.restore.choose import restore
from jobtape.recorders.writer_file import WriterFile
from jobtape.settings import SidecarConfig
from jobtape_archive.common.backoff import Backoff
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_monitors.files.monitor import FileMonitor
from jobtape_monitors.monitor import Destination
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.files.listing import checkpoints
from jobtape_reader.query.files.verify import verify_outputs
from jobtape_reader.transfer.pull import pull

LONG_AGO = 600
PART_SIZE = StoreLimits().part_size


def write(path, content, age=LONG_AGO):
    """A file that was last written `age` seconds ago."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    if age:
        os.utime(path, (time.time() - age,) * 2)
    return path


def append(path, data, age=0):
    with path.open("ab") as file:
        file.write(data)
    if age:
        os.utime(path, (time.time() - age,) * 2)


def tree(folder):
    """Each file's bytes, and each link's target as text."""
    return {
        str(path.relative_to(folder)): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in Path(folder).rglob("*")
        if path.is_symlink() or path.is_file()
    }


class Job:
    """One attempt of ml/NAME. Its pods' monitors get `options` in place of their defaults."""

    def __init__(self, scratch, url=None, name="train", **options):
        self.options = {"backoff": Backoff(0.01, 0.01)} | options
        self.scratch, self.name = scratch, name
        self.url = url or str(scratch / "store")
        self.store = Store(self.url)
        self.submission = secrets.token_hex(4)

    def pod(self, replica="main", folder=None, **settings):
        return Pod(self, replica, folder, settings)

    def run(self):
        return find_run(self.store, f"ml/{self.name}")

    def pull(self, checkpoint=None):
        dest = self.scratch / f"pulled-{secrets.token_hex(4)}"
        pull(self.run(), dest, checkpoint)
        return tree(dest)

    def checkpoints(self):
        return [str(checkpoint) for checkpoint in checkpoints(self.run())]

    def verify(self):
        return wait(verify_outputs(self.run()))


@pytest.fixture
def job(tmp_path):
    return Job(tmp_path)


class Pod:
    def __init__(self, job, replica, folder, settings):
        uid = secrets.token_hex(4)
        self.job, self.store = job, job.store
        self.out = folder or job.scratch / f"disk-{uid}"
        self.out.mkdir(parents=True, exist_ok=True)
        self.info = PodInfo(
            namespace="ml",
            name=f"{job.name}-{replica}-{uid}",
            uid=uid,
            run=job.name,
            replica=replica,
            submission=job.submission,
            created=datetime.now(UTC),
        )
        time.sleep(0.01)  # a file's time comes from a coarser clock, and must not precede its pod
        defaults = {"image": "jobtape", "outputs": [str(self.out)], "sync_interval": 1}
        self.config = SidecarConfig(store=job.url, **(defaults | settings))
        self.start()

    def start(self, store=None):
        """Start the recorder, or start it again with no memory."""
        self.writer = WriterFile(self.store, self.info, "sidecar", 10)
        store = store or self.store
        self.monitor = usual = file_monitor(
            self.config, Destination(store, self.info, self.writer.id)
        )
        if usual:
            options = usual.options._replace(**self.job.options)
            self.monitor = FileMonitor(store, self.info, options, usual.attempt_pods)

    def write(self, name, content, age=LONG_AGO):
        return write(self.out / name, content, age)

    def save(self, name, files, age=0):
        """A checkpoint, whose files are written in the order given."""
        for inner, content in files.items():
            self.write(f"{name}/{inner}", content, age)
        if age:
            for folder in [self.out / name, *filter(Path.is_dir, (self.out / name).rglob("*"))]:
                os.utime(folder, (time.time() - age,) * 2)
        else:
            time.sleep(0.01)  # what comes next gets a later time

    def sync(self):
        wait(self.monitor.upload())
        self.heartbeat()

    def finish(self, failed=False):
        wait(self.monitor.finish_uploads(failed))
        self.heartbeat("failed" if failed else "succeeded", closed=True)

    def heartbeat(self, status="running", closed=False):
        summary = self.monitor.summary if self.monitor else None
        wait(self.writer.write(PodState(status=status), outputs=summary, closed=closed))

    def restore(self):
        wait(restore(self.config, self.store, self.info, Backoff(0, 0)))

    def keys(self, folder):
        prefix = f"{self.info.folder}/{folder}"
        return [entry.key[len(prefix) + 1 :] for entry in wait(self.store.walk(prefix))]


class Watched:
    """A store that awaits `before(operation, key)` ahead of each request."""

    def __init__(self, url, before, limits):
        self.store = Store(url, limits)
        self._wrap(wait(self.store._connect()), ("put", "get", "list", "delete", "begin"), before)

    def _wrap(self, target, names, before, key=None):
        def watch(name, method):
            async def watched(*arguments):
                path = key or arguments[0]
                await before(name, path)
                result = await method(*arguments)
                if name == "begin":
                    self._wrap(result, ("add", "commit", "abort"), before, path)
                return result

            return watched

        for name in names:
            setattr(target, name, watch(name, getattr(target, name)))


def watched(url, before, **limits):
    """Return a store that calls `before` ahead of each request, and tries each only once."""

    async def call(operation, key):
        if asyncio.iscoroutine(result := before(operation, key)):
            await result

    return Watched(url, call, StoreLimits(tries=1, **limits)).store
