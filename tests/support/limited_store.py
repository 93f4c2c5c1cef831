"""Makes each folder store allow one change a second to an object, as GCS and R2 do."""

import asyncio
import math

from jobtape_archive.common import clock
from jobtape_archive.store.backends.base import Fault, WriteLimit
from jobtape_archive.store.backends.folder import FolderBackend

_HALF_A_REQUEST = 0.02


class TooSoonError(Exception):
    """HTTP 429."""


class LimitedFolders:
    """`limit` is what the back end says of itself. Use it with the fixture `virtual_clock`."""

    def __init__(self, monkeypatch, limit=WriteLimit.CERTAIN, refuses=True):
        self.changes, self.too_soon = [], []  # the paths
        self._changed_at, self._refuses = {}, refuses

        async def write_limit(_):
            return limit

        def fault(backend, error, usual=FolderBackend.fault):
            return Fault.BUSY if isinstance(error, TooSoonError) else usual(backend, error)

        monkeypatch.setattr(FolderBackend, "write_limit", write_limit)
        monkeypatch.setattr(FolderBackend, "fault", fault)
        for name in ("put", "delete"):
            monkeypatch.setattr(FolderBackend, name, self._limited(getattr(FolderBackend, name)))

    def _limited(self, usual):
        async def change(backend, path, *rest):
            await asyncio.sleep(_HALF_A_REQUEST)
            if clock.monotonic() < self._changed_at.get(path, -math.inf) + 1:
                self.too_soon.append(path)
                if self._refuses:
                    raise TooSoonError
            self._changed_at[path] = clock.monotonic()
            self.changes.append(path)
            await usual(backend, path, *rest)
            await asyncio.sleep(_HALF_A_REQUEST)

        return change
