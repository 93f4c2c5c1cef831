"""Writes whole pods straight into a store, and calls the readers' commands in this process."""

import asyncio
import sys
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from jobtape.cli.main import main
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format import layout
from jobtape_archive.format.documents import encode
from jobtape_archive.format.writers import Writer
from jobtape_archive.model.pods import ENDED, PodInfo, PodState
from jobtape_archive.store import blocking
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import load_attempts, run_names
from tests.support.records import NOON, LogRecord, stamped


def at(seconds):
    """That long after NOON."""
    return datetime.fromtimestamp(NOON + seconds, UTC)


class RecordedPod:
    """Add logs with log() or printed(), then write its writer's file with save()."""

    def __init__(self, store, name="train-0", replica="main", created=0, **info):
        info = {"namespace": "ml", "run": "train", "submission": "first", **info}
        info.setdefault("uid", f"uid-{name}-{created}")
        self.info = PodInfo(name=name, replica=replica, created=at(created), **info)
        self.store = store
        self._logs = []
        blocking.wait(store.put(layout.pod_key(self.info.folder), encode(self.info)))

    def log(self, container="main", instance=0, writer="test"):
        self._logs.append(
            (writer, LogRecord(self.store, self.info.folder, container, instance, writer))
        )
        return self._logs[-1][1]

    @property
    def last_log(self):
        return self._logs[-1][1]

    def printed(self, *lines, start=1, step=1.0, **log):
        """A complete log, whose first line came `start` seconds after NOON."""
        self.log(**log).add(stamped(lines, NOON + start, step)).end()
        return self

    def save(self, status="succeeded", *, writer="test", silent=0, lasted=60, fields=None, **state):
        """`silent`: the seconds since its last heartbeat. `status` None: it saw no pod."""
        ended = status in ENDED
        state = {
            "node": "node-1",
            "started": self.info.created,
            "finished": self.info.created + timedelta(seconds=lasted) if ended else None,
            "exit_code": {"succeeded": 0, "failed": 1}.get(status),
            **state,
        }
        document = Writer(
            id=writer,
            version="0",
            pod=self.info,
            heartbeat=datetime.now(UTC) - timedelta(seconds=silent),
            interval=10,
            state=status and PodState(status=status, **state),
            logs=[log.summary for owner, log in self._logs if owner == writer],
            **{"kind": "sidecar", "closed": ended, **(fields or {})},
        )
        blocking.wait(self.store.put(layout.writer_key(self.info.folder, writer), encode(document)))
        return self


def list_runs(store, namespace=None):
    """The newest attempt of each run, read from the run itself."""
    names = blocking.wait(run_names(store, namespace))
    found = blocking.wait(in_parallel(lambda name: load_attempts(store, *name, brief=True), names))
    return [attempts[-1] for attempts in found if attempts]


class Requests:
    """Notes every read and listing of every store, and the most that were under way at once."""

    def __init__(self, monkeypatch):
        self.keys, self.most_at_once, self._under_way = [], 0, 0
        self.listed = self.bytes = 0  # the keys that listings gave, and the bytes that reads did
        for name in ("get", "walk", "page", "children"):
            monkeypatch.setattr(Store, name, self._noting(getattr(Store, name)))

    @property
    def segments(self):
        return [key for key in self.keys if key.endswith(".zst")]

    def clear(self):
        self.keys.clear()
        self.listed = self.bytes = 0

    def _noting(self, method):
        async def noted(store, key, *args, **keywords):
            self.keys.append(key)
            self._under_way += 1
            self.most_at_once = max(self.most_at_once, self._under_way)
            try:
                await asyncio.sleep(0)
                found = await method(store, key, *args, **keywords)
                self.bytes += len(found) if method.__name__ == "get" else 0
                self.listed += len(found) if method.__name__ == "walk" else 0
                self.listed += len(found.entries) if method.__name__ == "page" else 0
                return found
            finally:
                self._under_way -= 1

        return noted


class Outcome(NamedTuple):
    code: int
    out: bytes
    err: str

    @property
    def lines(self):
        return self.out.decode().splitlines()


def command_line(store, monkeypatch, capsysbinary, caplog):
    """A function that runs `jobtape ARGS --store STORE`, much faster than a new process would."""

    def call(*args, code=0):
        monkeypatch.setattr(sys, "argv", ["jobtape", *map(str, args), "--store", store.url])
        caplog.clear()
        try:
            main()
            exited = 0
        except SystemExit as stop:
            exited = stop.code or 0
        out, err = capsysbinary.readouterr()
        outcome = Outcome(exited, out, "\n".join([*caplog.messages, err.decode()]).strip())
        assert exited == code, outcome
        return outcome

    return call
