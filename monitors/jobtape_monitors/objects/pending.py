"""Buffers a pod's redacted object versions and events, and decides when to store them. No I/O."""

from datetime import datetime, timedelta

import msgspec
import orjson
from msgspec.structs import replace

from jobtape_archive.common.backoff import jittered
from jobtape_archive.format.objects.batches import Batch, ObjectRole, Version
from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.events import StoredEvent, conditions_of
from jobtape_archive.model.fields import Json, dig, raw_container_statuses, without_bookkeeping
from jobtape_archive.model.redaction import Redactor

_MOST_BYTES = 2 * 2**20
_MOST_EVENTS = 500
_LONGEST_EVENT = 4096
_MINOR_CHANGES_WAIT = timedelta(minutes=5)
_SECONDS_FOR_A_WAITING_POD = 3 * 3600


class PendingObjects:
    """The object versions and events of one pod that wait for the next batch.

    An important change is due at once. A minor change waits, for longer as the record gets older,
    so a week has only a few more batches than an hour. Until the pod starts, only a new reason for
    waiting is important: a queue may hold thousands of pods, whose messages keep changing.
    """

    def __init__(self) -> None:
        self.dropped = 0
        self._redactor = Redactor()
        self._versions: list[Version] = []
        # By UID: a version with only minor changes, which can wait.
        self._minor: dict[str, Version] = {}
        self._events: dict[str, StoredEvent] = {}
        self._known: dict[str, tuple[str | None, int]] = {}  # by UID: version and _change_hash
        self._counts: dict[str, tuple[int, int]] = {}  # by UID: as seen, and as stored
        self._due: datetime | None = None
        self._began: datetime | None = None
        # The reasons seen so far; None once the pod has started.
        self._reasons_to_wait: set[object] | None = None
        self._delay_before_start = timedelta(seconds=jittered(_SECONDS_FOR_A_WAITING_POD))

    def add_object(self, role: ObjectRole, found: Json, now: datetime) -> Json | None:
        """Add a version of an object. Return it, redacted, if it is new."""
        uid, version = found["metadata"]["uid"], found["metadata"].get("resourceVersion")
        known_version, known_hash = self._known.get(uid, (None, None))
        if version and version == known_version:
            return None
        redacted = self._redactor.object(without_bookkeeping(found))
        change_hash = _change_hash(role, redacted)
        self._known[uid] = version, change_hash
        entry = Version(role=role, seen=now, object=msgspec.Raw(orjson.dumps(redacted)))
        is_news = change_hash != known_hash
        if role == "pod":
            self._track_start(redacted, now)
            if self._reasons_to_wait is not None:
                is_news = self._is_new_reason(_reasons_in(redacted)) and is_news
        if is_news:
            self._minor.pop(uid, None)
            self._versions.append(entry)
            self._make_due_by(now)
            self._trim()
        elif version:
            self._minor[uid] = entry
            self._make_due_by(self._later(now))
        return redacted

    def add_events(self, events: list[StoredEvent], now: datetime) -> list[StoredEvent]:
        """Add events. Return those that are new or have been repeated, redacted."""
        news = []
        for event in events:
            seen, stored = self._counts.pop(event.uid, (0, 0))
            self._counts[event.uid] = max(seen, event.count), stored
            if event.count > seen:
                message = self._redactor.text(event.message)[:_LONGEST_EVENT]
                news.append(replace(event, message=message))
                self._events[event.uid] = news[-1]
                is_news = self._is_new_reason((event.about, event.reason))
                self._make_due_by(
                    now if is_news and event.count >= 2 * stored else self._later(now)
                )
        while len(self._counts) > len(events) + _MOST_EVENTS:  # the cluster has forgotten these
            del self._counts[next(iter(self._counts))]
        return news

    def batch(self, now: datetime, everything: bool) -> Batch | None:
        """Return all that waits, if any of it is due or `everything` is wanted."""
        if self._due is None or (now < self._due and not everything):
            return None
        versions = [*self._versions, *self._minor.values()]
        return Batch(versions=versions, events=list(self._events.values()))

    def stored(self, batch: Batch) -> None:
        """Forget what this batch held. More may have been added while it was on its way."""
        done = set(map(id, batch.versions))
        self._versions = [version for version in self._versions if id(version) not in done]
        self._minor = {uid: v for uid, v in self._minor.items() if id(v) not in done}
        for event in batch.events:
            if self._events.get(event.uid) is event:
                del self._events[event.uid]
            if event.uid in self._counts:
                self._counts[event.uid] = self._counts[event.uid][0], event.count
        if not (self._versions or self._minor or self._events):
            self._due = None

    def refused(self) -> None:
        """Drop the oldest events after the store has failed, so that memory stays bounded."""
        while len(self._events) > _MOST_EVENTS:
            del self._events[next(iter(self._events))]
            self.dropped += 1

    def _track_start(self, pod: Json, now: datetime) -> None:
        """Track whether the pod still waits to start.

        Unlike `is_waiting`, this needs no PodState, and still counts a pending pod that is being
        deleted.
        """
        has_run = any(
            x.has_log for each in container_statuses(pod).values() for x in each.instances
        )
        if dig(pod, "status", "phase") == "Pending" and not has_run:
            self._reasons_to_wait = self._reasons_to_wait or set()
        else:
            self._reasons_to_wait, self._began = None, self._began or now

    def _is_new_reason(self, reason: object) -> bool:
        """Tell whether the pod has not yet waited for this reason. Once it runs, each is new."""
        if self._reasons_to_wait is None:
            return True
        is_new = reason not in self._reasons_to_wait
        self._reasons_to_wait.add(reason)
        return is_new

    def _later(self, now: datetime) -> datetime:
        if self._reasons_to_wait is not None:
            return now + self._delay_before_start
        return now + max(_MINOR_CHANGES_WAIT, now - (self._began or now))

    def _make_due_by(self, time: datetime) -> None:
        self._due = min(time, self._due or time)

    def _trim(self) -> None:
        """Drop old versions of the role that has the most, but keep each role's first and last."""
        while sum(len(version.object) for version in self._versions) > _MOST_BYTES:
            roles = [version.role for version in self._versions]
            role = max(roles, key=roles.count)
            if roles.count(role) < 3:
                return
            del self._versions[roles.index(role, roles.index(role) + 1)]
            self.dropped += 1


def _reasons_in(pod: Json) -> int:
    """Return a hash of a pod that leaves out the messages and the times of its status."""
    conditions = [[c.get(key) for key in ("type", "status", "reason")] for c in conditions_of(pod)]
    waiting = [dig(each, "state", "waiting", "reason") for each in raw_container_statuses(pod)]
    metadata = [dig(pod, "metadata", key) for key in ("labels", "annotations", "deletionTimestamp")]
    return hash(orjson.dumps([pod.get("spec"), metadata, conditions, waiting]))


def _change_hash(role: ObjectRole, found: Json) -> int:
    """Return a hash of the parts of an object whose change is stored at once."""
    if role == "pod":
        return hash(orjson.dumps(found))
    conditions = [[c.get("type"), c.get("status")] for c in conditions_of(found)]
    return hash(orjson.dumps([found.get("spec"), dig(found, "metadata", "labels"), conditions]))
