"""Decides what is news about a pod, and holds it, redacted, until it is stored. No I/O."""

from datetime import datetime, timedelta

import msgspec
import orjson
from msgspec.structs import replace

from jobtape_archive.format.objects.batches import Batch, ObjectRole, Version
from jobtape_archive.model.events import StoredEvent, conditions_of
from jobtape_archive.model.fields import Json, dig, without_bookkeeping
from jobtape_archive.model.redaction import Redactor

_MOST_BYTES = 2 * 2**20
_MOST_EVENTS = 500
_LONGEST_EVENT = 4096
_MINOR_CHANGES_WAIT = timedelta(minutes=5)


class PendingObjects:
    """The object versions and events of one pod that wait for the next batch."""

    def __init__(self) -> None:
        self.dropped = 0
        self._redactor = Redactor()
        self._versions: list[Version] = []
        self._minor: dict[str, Version] = {}  # by UID: a status that moved, which can wait
        self._events: dict[str, StoredEvent] = {}
        self._known: dict[str, tuple[str | None, int]] = {}  # by UID: version and _change_hash
        self._counts: dict[str, tuple[int, int]] = {}  # by UID: as seen, and as stored
        self._due: datetime | None = None

    def add_object(self, role: ObjectRole, found: Json, now: datetime) -> Json | None:
        """Take a version of an object. Returns it, redacted, if it is new."""
        uid, version = found["metadata"]["uid"], found["metadata"].get("resourceVersion")
        known_version, known_hash = self._known.get(uid, (None, None))
        if version and version == known_version:
            return None
        redacted = self._redactor.object(without_bookkeeping(found))
        change_hash = _change_hash(role, redacted)
        self._known[uid] = version, change_hash
        entry = Version(role=role, seen=now, object=msgspec.Raw(orjson.dumps(redacted)))
        if change_hash != known_hash:
            self._minor.pop(uid, None)
            self._versions.append(entry)
            self._be_due(now)
            self._trim()
        elif version:
            self._minor[uid] = entry
            self._be_due(now + _MINOR_CHANGES_WAIT)
        return redacted

    def add_events(self, events: list[StoredEvent], now: datetime) -> list[StoredEvent]:
        """Take events. Returns those that are new or have been repeated, redacted."""
        news = []
        for event in events:
            seen, stored = self._counts.pop(event.uid, (0, 0))
            self._counts[event.uid] = max(seen, event.count), stored
            if event.count > seen:
                message = self._redactor.text(event.message)[:_LONGEST_EVENT]
                news.append(replace(event, message=message))
                self._events[event.uid] = news[-1]
                self._be_due(now if event.count >= 2 * stored else now + _MINOR_CHANGES_WAIT)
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

    def _be_due(self, time: datetime) -> None:
        self._due = min(time, self._due or time)

    def _trim(self) -> None:
        """Drop the oldest versions of the role that has most, but never one's only version."""
        while sum(len(version.object) for version in self._versions) > _MOST_BYTES:
            roles = [version.role for version in self._versions]
            role = max(roles, key=roles.count)
            if roles.count(role) < 3:
                return
            del self._versions[roles.index(role, roles.index(role) + 1)]
            self.dropped += 1


def _change_hash(role: ObjectRole, found: Json) -> int:
    """Return a hash of the parts of an object whose change is stored at once."""
    if role == "pod":
        return hash(orjson.dumps(found))
    conditions = [[c.get("type"), c.get("status")] for c in conditions_of(found)]
    return hash(orjson.dumps([found.get("spec"), dig(found, "metadata", "labels"), conditions]))
