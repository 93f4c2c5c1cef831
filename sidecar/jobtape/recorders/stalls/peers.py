"""Reads the progress of a run's other pods from the store, the only link between recorders."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign, natural_key
from jobtape_archive.format.documents import encode, load
from jobtape_archive.format.stalls import StallNotice, notice_key
from jobtape_archive.format.writers import Writer, load_writers
from jobtape_archive.model.pods import ENDED, PodInfo, pods_folder
from jobtape_archive.model.progress import Progress, Stall
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError

_AT_ONCE = 16


class OwnPod(NamedTuple):
    """What this process knows of a pod, which is newer than its writer's file."""

    writer: str
    progress: Progress


class Peer(NamedTuple):
    """A pod of the run, by all its writers together."""

    folder: str
    progress: Progress
    known_until: datetime
    is_collected: bool  # a collector is recording it
    last_stall_noticed: datetime | None  # when an earlier collector last noticed a stall


class Peers:
    """Reads the records of the pods of one attempt, and the run's notice of a stall."""

    def __init__(self, store: Store, pod: PodInfo) -> None:
        self.most_active: str | None = None  # the folder of the pod that last made progress
        self._store, self._pod = store, pod
        self._notice_key = notice_key(pod.namespace, pod.run)
        self._of_other_attempts: set[str] = set()

    async def in_batches(self) -> Iterator[list[str]]:
        """Return the pods' folders in batches. The first has only the most active pod."""
        top = pods_folder(self._pod.namespace, self._pod.run)
        names = (name for name in await self._store.children(top) if not is_foreign(name))
        folders = sorted(
            {f"{top}/{name}" for name in names} - self._of_other_attempts, key=natural_key
        )
        folders.sort(key=lambda folder: folder != self.most_active)
        batches = (folders[at : at + _AT_ONCE] for at in range(1, len(folders), _AT_ONCE))
        return iter([folders[:1], *batches])

    async def most_active_first(self) -> AsyncIterator[list[str]]:
        """Yield the same batches, but list the store only if the first is not enough."""
        if known := self.most_active:
            yield [known]
        for batch in await self.in_batches():
            if rest := [folder for folder in batch if folder != known]:
                yield rest

    async def read(self, folder: str, ours: Mapping[str, OwnPod]) -> Peer | None:
        """Return a pod, unless it is of another attempt, has yet to start, or is lost."""
        own, now = ours.get(folder), clock.now()
        writers = (await load_writers(self._store, folder)).found
        if any(not self._is_this_attempt(writer.pod.submission) for writer in writers):
            self._of_other_attempts.add(folder)
            return None
        others = [writer for writer in writers if not own or writer.id != own.writer]
        alive = [writer for writer in others if writer.alive(now)]
        if not own and (not alive or any(w.state and w.state.status in ENDED for w in writers)):
            return _of_ended_pod(folder, writers, now)
        seeing_logs = [w for w in alive if w.progress and not w.progress.is_blind]
        known = [*([own.progress] if own else []), *(w.progress for w in seeing_logs if w.progress)]
        if not known:
            is_running = any(w.state is None or w.state.status == "running" for w in alive)
            return (
                Peer(folder, Progress(last=now, is_blind=True), now, False, None)
                if is_running
                else None
            )
        # Only a sidecar sees the files, so wait for its heartbeat.
        heartbeats = [w.heartbeat for w in seeing_logs if w.kind == "sidecar"]
        heartbeats = heartbeats or ([now] if own else [w.heartbeat for w in seeing_logs])
        stalls = [
            x for w in others if w.kind == "collector" and w.progress for x in w.progress.stalls
        ]
        return Peer(
            folder,
            _together(known),
            max(heartbeats),
            any(w.kind == "collector" and w.alive(now) for w in writers),
            max((stall.noticed for stall in stalls), default=None),
        )

    async def notice(self) -> Stall | None:
        """Return the attempt's latest stall, if any recorder has announced one."""
        with suppress(MissingObjectError, DamagedObjectError):
            notice = await load(self._store, self._notice_key, StallNotice)
            return notice.stall if self._is_this_attempt(notice.submission) else None
        return None

    async def announce(self, stall: Stall) -> None:
        notice = StallNotice(submission=self._pod.submission, stall=stall)
        await self._store.put(self._notice_key, encode(notice))

    def _is_this_attempt(self, submission: str) -> bool:
        return not (submission and self._pod.submission) or submission == self._pod.submission


def _of_ended_pod(folder: str, writers: list[Writer], now: datetime) -> Peer | None:
    """Return an ended pod. Its last progress counts, but its pauses do not set the limit."""
    lasts = [writer.progress.last for writer in writers if writer.progress]
    if not lasts:
        return None
    return Peer(folder, Progress(last=max(lasts), has_printed=True, is_idle=True), now, False, None)


def _together(known: list[Progress]) -> Progress:
    latest = max(known, key=lambda progress: progress.last)
    return replace(
        latest,
        has_loop=any(progress.has_loop for progress in known),
        longest_pause=max(progress.longest_pause for progress in known),
        is_idle=any(progress.is_idle for progress in known),
    )
