"""Reads the last known objects of a run, with their events."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import msgspec

from jobtape_archive.common.tasks import in_threads
from jobtape_archive.format.objects.batches import ObjectRole, Version, read_batches
from jobtape_archive.model.events import StoredEvent
from jobtape_archive.model.fields import Json
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.pods import PodRecord


class KnownObject(NamedTuple):
    """One stored version of an object. `order` is its resourceVersion, then when it was seen."""

    order: tuple[int, datetime]
    role: ObjectRole
    object: Json


@dataclass
class Objects:
    """The newest version of each object and event, by UID, whichever writer stored it."""

    known: dict[str, KnownObject] = field(default_factory=dict)
    events: dict[str, StoredEvent] = field(default_factory=dict)
    damaged: list[DamagedObjectError] = field(default_factory=list)

    def add(self, known: Iterable[KnownObject], events: Iterable[StoredEvent]) -> None:
        for each in known:
            uid = each.object["metadata"]["uid"]
            if uid not in self.known or each.order >= self.known[uid].order:
                self.known[uid] = each
        for event in events:
            if event.count >= self.events.get(event.uid, event).count:
                self.events[event.uid] = event

    def of_role(self, role: ObjectRole) -> list[Json]:
        """Return the objects with this role. Of two with one name, the later comes last."""
        ordered = sorted(self.known.values(), key=lambda each: each.order)
        return [each.object for each in ordered if each.role == role]


def read_objects(store: Store, pods: Iterable[PodRecord]) -> Objects:
    """Read every batch of objects that was stored for these pods."""

    def of_pod(pod: PodRecord) -> Objects:
        objects = Objects()
        for batch in read_batches(store, pod.info.folder):
            if isinstance(batch, DamagedObjectError):
                objects.damaged.append(batch)
            else:
                objects.add(map(_known, batch.versions), batch.events)
        return objects

    together = Objects()
    for objects in in_threads(of_pod, pods):
        together.add(objects.known.values(), objects.events.values())
        together.damaged += objects.damaged
    return together


def spec(objects: Objects) -> dict[str, Any]:
    """Return `pods` and `services` by name, and `owners` by KIND/NAME, each with its `events`."""
    events: dict[str, list[Json]] = {}
    for event in sorted(objects.events.values(), key=lambda event: event.first):
        events.setdefault(event.about, []).append(
            {
                "reason": event.reason,
                "message": event.message,
                "first_timestamp": msgspec.to_builtins(event.first),
                "last_timestamp": msgspec.to_builtins(event.last),
                "count": event.count,
                "type": event.type,
            }
        )

    def by_name(role: ObjectRole) -> Json:
        named = {}
        for found in objects.of_role(role):
            metadata = found["metadata"]
            prefix = f"{found.get('kind')}/" if role == "owner" else ""
            named[prefix + metadata["name"]] = found | {"events": events.get(metadata["uid"], [])}
        return dict(sorted(named.items()))

    return {"pods": by_name("pod"), "services": by_name("service"), "owners": by_name("owner")}


def as_json(value: object) -> str:
    """Return indented JSON in pure ASCII, so that it can hold no terminal control sequence."""
    return msgspec.json.format(json.dumps(msgspec.to_builtins(value)), indent=2)  # both in C


def as_yaml(value: object) -> str:
    import yaml

    return str(yaml.safe_dump(value, sort_keys=False)).rstrip()


def _known(version: Version) -> KnownObject:
    found = msgspec.json.decode(version.object)
    number = found["metadata"].get("resourceVersion") or ""
    return KnownObject(
        (int(number) if number.isdecimal() else 0, version.seen), version.role, found
    )
