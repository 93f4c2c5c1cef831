"""Watches one run for stalls, through those of its pods that this process records.

A pod is overdue when it has been silent for much longer than its usual pauses. The run's other pods
are read from the store only once the local pods are overdue. So a healthy run costs almost no
requests, however many ranks it has.

| State   | Event                               | New state                            |
| running | all the run's pods are overdue      | stalled, and this watch announces it |
| running | another recorder announces a stall  | stalled                              |
| stalled | a local pod makes progress          | running, and this watch announces it |
| stalled | the store shows another pod resumed | running                              |
"""

import asyncio
import logging
import math
import random
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from jobtape.recorders.pod import PodRecorder
from jobtape.recorders.stalls.peers import OwnPod, Peer, Peers
from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.names import natural_key
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.model.progress import Silence, Stall, silence_of
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.progress.monitor import ProgressMonitor
from jobtape_monitors.stacks.monitor import StackMonitor

log = logging.getLogger("jobtape.record.stalls")

Listener = Callable[[Stall, list[PodRecorder]], None]
"""Is told of a stall, and again once it has `resumed`."""

_CHECK_SECONDS = 5
_NOTICE_SECONDS = 10  # between reads of the stall notice, which begin after half this silence
_PEER_CHECK_SECONDS = 60  # the default time between reads of the other pods' records
_LONGEST_PEER_CHECK_SECONDS = 900
_CATCH_UP_SECONDS = 30  # for a log that is being read late
_HEARTBEATS_LAG = 70  # seconds; of any recorder with its default interval
_SAME_TIME = timedelta(seconds=1)


class Member(NamedTuple):
    """One pod that this process records."""

    recorder: PodRecorder
    monitor: ProgressMonitor
    stacks: StackMonitor | None


class StallWatch:
    def __init__(self, first: PodRecorder, listener: Listener | None) -> None:
        self.members: dict[str, Member] = {}  # by the pod's folder
        self.stall: Stall | None = None
        self.stalls_seen = 0
        self._name = f"{first.info.namespace}/{first.info.run}"
        self._peers = Peers(first.destination.store, first.info)
        self._listener = listener
        self._is_notifier = False
        self._last_end: datetime | None = None
        self._flushed_for: datetime | None = None
        self._next_notice = self._next_peer_check = 0.0  # the earliest times to read each again

    async def run(self) -> None:
        while True:
            pause = min(_CHECK_SECONDS, max((self._stall_after or math.inf) / 5, 0.2))
            began = clock.monotonic()
            await asyncio.sleep(pause)
            was_suspended = clock.monotonic() - began > pause + _CATCH_UP_SECONDS
            for recorder, monitor, _ in self.members.values():
                monitor.is_deaf = recorder.has_unread or recorder.store_error is not None
                if monitor.is_deaf or was_suspended:
                    monitor.heard_at = clock.monotonic()
            with suppress(StoreError):  # the recorders report it
                await self._look_at_files(now=False)
                await (self._check_for_resumption(self.stall) if self.stall else self._check())

    @property
    def _working(self) -> list[Member]:
        return [member for member in self.members.values() if member.monitor.is_at_work]

    @property
    def _stall_after(self) -> float | None:
        return max(filter(None, (x.monitor.stall_after for x in self._working)), default=None)

    def _own(self) -> dict[str, OwnPod]:
        return {
            recorder.info.folder: OwnPod(recorder.destination.writer, monitor.progress)
            for recorder, monitor, _ in self._working
        }

    async def _look_at_files(self, *, now: bool) -> None:
        for member in self._working:
            await member.monitor.look_at_files(now=now)

    async def _check(self) -> None:
        if not (own := self._own()):
            return
        silence = silence_of([each.progress for each in own.values()], self._stall_after)
        quiet = clock.monotonic() - max(member.monitor.heard_at for member in self._working)
        # Follow other recorders' notices if we take stacks, or if a sidecar may notice first.
        follows = any(x.stacks or (self._listener and x.monitor.has_sidecar) for x in self._working)
        if follows and quiet > _NOTICE_SECONDS / 2 and await self._adopt_the_notice(silence):
            return
        has_caught_up = quiet >= min(silence.limit, _CATCH_UP_SECONDS)
        if (
            silence.is_stall(clock.now())
            and has_caught_up
            and clock.monotonic() > self._next_peer_check
        ):
            await self._look_at_files(now=True)
            await self._check_peers()

    async def _adopt_the_notice(self, own: Silence, *, now: bool = False) -> bool:
        if clock.monotonic() < self._next_notice and not now:
            return False
        self._next_notice = clock.monotonic() + _NOTICE_SECONDS - 1
        stall = await self._peers.notice()
        if not stall or stall.ended or own.since > stall.since + _SAME_TIME:
            return False
        if self._last_end and stall.since < self._last_end:  # nobody has yet announced its end
            return False
        peers = []
        for batch in await self._peers.in_batches() if self._listener else ():
            peers += await self._read(batch)
        await self._begin(stall, peers)
        return True

    async def _check_peers(self) -> None:
        """Read the peers until one shows that the run is not overdue."""
        peers: dict[str, Peer] = {}
        silence = self._silence_with(peers)
        async for batch in self._peers.most_active_first():
            peers |= {peer.folder: peer for peer in await self._read(batch)}
            if not (silence := self._silence_with(peers)):
                return
            if not silence.is_stall(clock.now()):
                left = silence.limit - (clock.now() - silence.since).total_seconds()
                self._next_peer_check = clock.monotonic() + (
                    left if left < math.inf else _PEER_CHECK_SECONDS
                )
                return
            # When all ranks print, all are overdue at once. Only the first needs to read all.
            if not self._listener and await self._adopt_the_notice(silence, now=True):
                return
        if not silence:
            return
        lag = 0 if self._stall_after else _HEARTBEATS_LAG
        needed = silence.since + timedelta(seconds=silence.limit - lag)
        if all(peer.known_until >= needed for peer in peers.values()):
            stall = Stall(since=silence.since, noticed=clock.now(), limit=round(silence.limit, 1))
            await self._peers.announce(stall)
            await self._begin(stall, list(peers.values()))
        elif needed != self._flushed_for:  # the others wait for our heartbeat, as we do for theirs
            self._flushed_for = needed
            await self._flush(self._working)

    def _silence_with(self, peers: dict[str, Peer]) -> Silence | None:
        if not (own := self._own()):
            return None
        if peers:
            self._peers.most_active = max(
                peers.values(), key=lambda peer: peer.progress.last
            ).folder
        # One of ours may have printed while the store was being read.
        ours = [x.progress for folder, x in own.items() if _is_newer(x, peers.get(folder))]
        return silence_of([*ours, *(peer.progress for peer in peers.values())], self._stall_after)

    async def _read(self, folders: list[str]) -> list[Peer]:
        found = await in_parallel(partial(self._peers.read, ours=self._own()), folders)
        return list(filter(None, found))

    async def _begin(self, stall: Stall, peers: list[Peer]) -> None:
        self.stall, self.stalls_seen = stall, self.stalls_seen + 1
        self._next_peer_check = clock.monotonic() + _PEER_CHECK_SECONDS
        log.warning("%s has made no progress for %s.", self._name, _since(stall, clock.now()))
        members = self._working
        for member in members:
            member.monitor.begin_stall(stall)
        await self._flush(members)
        # Each collector of the run notices the stall. Only this pod's collector notifies.
        notifying_pod = min(filter(lambda peer: peer.is_collected, peers), key=_pace, default=None)
        self._is_notifier = notifying_pod is None or notifying_pod.folder in self.members
        already_notified = (
            notifying_pod
            and notifying_pod.last_stall_noticed
            and notifying_pod.last_stall_noticed > stall.since
        )
        if self._listener and self._is_notifier and members and not already_notified:
            self._listener(stall, [member.recorder for member in members])
        for recorder, _, stacks in members:
            if stacks:
                with recorder.reporting_errors("taking the stacks"):
                    await stacks.take()
                await recorder.flush()

    async def _check_for_resumption(self, stall: Stall) -> None:
        for member in self._working:
            if not member.monitor.stall:  # a retry, which has started since
                member.monitor.begin_stall(stall)
        times = [time for member in self._working if (time := member.monitor.resumed_at)]
        ended = min(times, default=None) or await self._end_in_the_store(stall)
        if not ended:
            return
        stall, members = replace(stall, ended=ended, resumed=True), list(self.members.values())
        self.stall, self._last_end, self._next_peer_check = None, ended, 0
        log.info("%s is making progress again, after %s.", self._name, _since(stall, ended))
        for member in members:
            member.monitor.end_stall(ended)
        if self._listener and self._is_notifier and members:
            self._listener(stall, [member.recorder for member in members])
        await self._flush(members)
        if times:
            await self._peers.announce(stall)

    async def _end_in_the_store(self, stall: Stall) -> datetime | None:
        now = clock.monotonic()
        if now >= self._next_notice:
            self._next_notice = now + _NOTICE_SECONDS - 1
            latest = await self._peers.notice()
            if latest and latest.ended and latest.ended > stall.since + _SAME_TIME:
                return latest.ended
            if latest and latest.since > stall.noticed:  # it went on, and has stalled again
                return latest.since
        if now < self._next_peer_check:
            return None
        # A pod that resumed may never have noticed the stall, and then announces no end.
        stalled = (clock.now() - stall.noticed).total_seconds()  # listings cost as much as writes
        self._next_peer_check = now + min(
            max(stalled, _PEER_CHECK_SECONDS), _LONGEST_PEER_CHECK_SECONDS
        )
        most_active, *others = await self._peers.in_batches()
        for peer in await self._read(
            [*most_active, *(random.choice(others)[:4] if others else [])]
        ):
            progress = peer.progress
            is_unaware = all(each.resumed for each in progress.stalls)
            if is_unaware and progress.has_loop and progress.last > stall.noticed:
                return progress.last
        return None

    async def _flush(self, members: list[Member]) -> None:
        await in_parallel(lambda member: member.recorder.flush(), members)


def _is_newer(own: OwnPod, peer: Peer | None) -> bool:
    return peer is None or own.progress.last > peer.progress.last


def _pace(peer: Peer) -> tuple[object, ...]:
    """Order pods so that all collectors agree on one, whose own collector is surely overdue."""
    return not peer.progress.has_loop, peer.progress.longest_pause, natural_key(peer.folder)


def _since(stall: Stall, time: datetime) -> str:
    return format_duration(time - stall.since)
