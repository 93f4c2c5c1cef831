"""The resources monitor of one pod: it reads each kind of use from the best source that works."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from jobtape_archive.common import clock
from jobtape_archive.common.tasks import ChangeSignal, start, stop
from jobtape_archive.format.samples.batches import SampleWriter
from jobtape_archive.model.fields import Json
from jobtape_archive.model.samples import Sample, Subject
from jobtape_monitors.monitor import Destination, Monitor, Summary
from jobtape_monitors.resources.series import Series
from jobtape_monitors.resources.source import Reading, Source, SourceError
from jobtape_monitors.resources.target import Target, target_of

log = logging.getLogger("jobtape.record.resources")

_READINGS_PER_AGE = 5  # a young container is read at intervals of its age divided by this
_READINGS_BEFORE_THE_LIMIT = 5
_FIRST_READING_SECONDS = 4
_MOST_LOGGED = 100


class Sources:
    """A recorder's sources, in groups. Of each group, the first that has readings is used."""

    def __init__(self, *groups: Sequence[Source]) -> None:
        self.groups = [group for group in groups if group]
        self._logged: set[str] = set()

    def log_once(self, message: str) -> None:
        if message not in self._logged and len(self._logged) < _MOST_LOGGED:
            self._logged.add(message)
            log.info("%s", message)


class ResourceMonitor(Monitor):
    """Samples a pod for as long as one of its containers runs."""

    def __init__(self, sources: Sources, destination: Destination) -> None:
        self._sources = sources
        self._writer = SampleWriter(destination.store, destination.pod.folder, destination.writer)
        self._target = Target(destination.pod, [])
        self._series: dict[Subject, Series] = {}
        self._missing: dict[Source, str] = {}
        self._tasks: list[asyncio.Task[None]] = []
        self._unread = len(sources.groups)
        self._changes = ChangeSignal()
        self._has_ended = False

    def summarize(self, summary: Summary) -> None:
        unfinished = [each.unfinished for each in self._series.values() if each.unfinished]
        missing = list(dict.fromkeys(self._missing.values()))
        summary.samples = self._writer.summary(unfinished, missing)

    def update(self, pod: Json) -> None:
        self.follow(target_of(self._target.info, pod))

    def follow(self, target: Target) -> None:
        """Sample these containers from now on."""
        self._target = target
        if target.containers and not (self._tasks or self._has_ended):
            self._tasks = [start(self._keep_reading(group)) for group in self._sources.groups]
        self._changes.announce()

    def gone(self) -> None:
        self.follow(self._target._replace(containers=[]))

    async def flush(self, *, final: bool = False, timeout: float | None = None) -> None:
        if final:
            for series in self._series.values():
                self._keep(series.finish())
        await self._writer.flush(final=final)

    async def drain(self, *, exited: bool = False) -> None:
        if not self._tasks:
            return
        if self._target.containers and not exited:  # as in `collect --once`
            await self._changes.until(lambda: not self._unread, _FIRST_READING_SECONDS)
        await self._stop_reading()
        for source in chain.from_iterable(self._sources.groups):
            with suppress(SourceError):
                self._add(await source.read_after_exit(self._target))

    async def close(self) -> None:
        await self._stop_reading()
        for source in chain.from_iterable(self._sources.groups):
            source.forget(self._target)

    async def _stop_reading(self) -> None:
        tasks, self._tasks, self._has_ended = self._tasks, [], True
        await stop(*tasks)

    async def _keep_reading(self, group: Sequence[Source]) -> None:
        source = await self._read(group)
        self._unread -= 1
        self._changes.announce()
        while True:
            await self._pause(self._interval_of(source))
            source = await self._read(group)

    async def _pause(self, seconds: float) -> None:
        """Sleep for `seconds`, or until a container starts.

        Then wait until some container is running.
        """
        known = {container.id for container in self._target.containers}
        await self._changes.until(
            lambda: any(container.id not in known for container in self._target.containers), seconds
        )
        await self._changes.until(lambda: self._target.containers)

    async def _read(self, group: Sequence[Source]) -> Source:
        """Read from the best source, and return the one that sets the pace."""
        working = None
        for source in group:
            try:
                readings = await _read_from(source, self._target, 0.8 * self._interval_of(source))
            except SourceError as error:
                self._missing[source] = str(error)
                self._sources.log_once(str(error))
                continue
            self._missing.pop(source, None)
            if readings:
                self._add(readings)
                return source
            working = working or source
        return working or group[-1]

    def _interval_of(self, source: Source) -> float:
        now = clock.now()
        ages = [(now - x.started).total_seconds() for x in self._target.containers if x.started]
        own = [x for x in self._series.values() if x.latest and x.latest.source == source.name]
        wanted = [source.interval, *(age / _READINGS_PER_AGE for age in ages)]
        wanted += (series.seconds_to_limit / _READINGS_BEFORE_THE_LIMIT for series in own)
        return max(min(wanted), source.shortest_interval)

    def _add(self, readings: Iterable[Reading]) -> None:
        started = {container.name: container.started for container in self._target.containers}
        for reading in readings:
            sample = reading.sample
            series = self._series.get(sample.subject)
            if not series or (series.latest and series.latest.instance != sample.instance):
                self._keep(series.finish() if series else ())
                series = self._series[sample.subject] = Series(started.get(sample.container or ""))
            self._keep(series.add(reading))
            if sample.container and series.latest and series.latest.cpu_cores is not None:
                self.observer.used_cpu(sample.container, series.latest.cpu_cores)

    def _keep(self, samples: Iterable[Sample]) -> None:
        for sample in samples:
            self._writer.add(sample)


async def _read_from(source: Source, target: Target, max_age: float) -> list[Reading]:
    try:
        return await source.read(target, max_age)
    except SourceError:
        raise
    except Exception as error:  # the next source may work, and so may the next reading
        raise SourceError(
            f"jobtape failed to read resource use from the source `{source.name}`: "
            f"{type(error).__name__}. Please report this as a bug."
        ) from error
