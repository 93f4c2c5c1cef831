"""Keeps one StallWatch for each run in which this process records at least one pod."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from jobtape.recorders.pod import PodRecorder
from jobtape.recorders.stalls.watch import Listener, Member, StallWatch
from jobtape_archive.common.tasks import start, stop
from jobtape_monitors.progress.monitor import ProgressMonitor
from jobtape_monitors.stacks.monitor import StackMonitor


class StallWatches:
    def __init__(self, listener: Listener | None = None) -> None:
        self._listener = listener
        self._watches: dict[tuple[str, str, str], tuple[StallWatch, asyncio.Task[None]]] = {}
        self._stalls_of_ended_runs = 0

    @property
    def stalled(self) -> set[tuple[str, str]]:
        """The namespace and the name of each run that is stalled just now."""
        return {key[:2] for key, (watch, _) in self._watches.items() if watch.stall}

    @property
    def stalls_seen(self) -> int:
        return self._stalls_of_ended_runs + sum(w.stalls_seen for w, _ in self._watches.values())

    @asynccontextmanager
    async def watching(self, recorder: PodRecorder) -> AsyncIterator[None]:
        """Count a pod as part of its run for as long as the block runs."""
        info, monitor = recorder.info, recorder.monitor_of(ProgressMonitor)
        if not monitor:
            yield
            return
        key = info.namespace, info.run, info.submission
        if key not in self._watches:
            watch = StallWatch(recorder, self._listener)
            self._watches[key] = watch, start(watch.run())
        watch, task = self._watches[key]
        watch.members[info.folder] = Member(recorder, monitor, recorder.monitor_of(StackMonitor))
        try:
            yield
        finally:
            del watch.members[info.folder]
            if not watch.members:
                del self._watches[key]
                self._stalls_of_ended_runs += watch.stalls_seen
                await stop(task)
