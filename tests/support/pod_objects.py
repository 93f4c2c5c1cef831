"""Pods and events in the shapes that the API server gives, for tests that need no cluster."""

import asyncio
import uuid
from datetime import UTC, datetime, timedelta

from jobtape_archive.format import layout
from jobtape_archive.format.documents import encode
from jobtape_archive.format.writers import Writer
from jobtape_archive.model import identity
from jobtape_archive.model.status import advance
from jobtape_archive.store.blocking import wait
from jobtape_monitors.kube.errors import NotFoundError
from jobtape_monitors.monitor import Destination
from jobtape_monitors.objects.monitor import ObjectMonitor
from jobtape_monitors.objects.related import RelatedObjectCache
from tests.support.records import LogRecord, stamped

T0 = datetime(2026, 1, 2, 3, 0, tzinfo=UTC)


def at(second):
    return T0 + timedelta(seconds=second)


def stamp(second):
    return f"{at(second):%Y-%m-%dT%H:%M:%SZ}"


def uid_of(name):
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, name))


def owner(kind, name, api="batch/v1"):
    return {"apiVersion": api, "kind": kind, "name": name, "uid": uid_of(name), "controller": True}


def running(since=1):
    return {"running": {"startedAt": stamp(since)}}


def waiting(reason, message=""):
    return {"waiting": {"reason": reason, "message": message}}


def exited(code, finished=10, reason=None, started=1, **more):
    reason = reason or ("Error" if code else "Completed")
    times = {"startedAt": stamp(started), "finishedAt": stamp(finished)}
    return {"terminated": {"exitCode": code, "reason": reason, **times, **more}}


def container_status(state, name="main", restarts=0, last=None):
    return {"name": name, "state": state, "restartCount": restarts, "lastState": last or {}}


def condition(kind, status, reason, message="", second=5):
    fields = {"reason": reason, "message": message, "lastTransitionTime": stamp(second)}
    return {"type": kind, "status": status, **fields}


def api_pod(
    *statuses,
    name="train",
    phase="Running",
    created=0,
    deleted=None,
    labels=None,
    controller=None,
    main=None,
    spec=None,
    **status,
):
    """Each of `statuses` is a container's status, or only the state of the container `main`."""
    statuses = [each if "name" in each else container_status(each) for each in statuses]
    metadata = {"name": name, "namespace": "ml", "uid": uid_of(name), "labels": labels or {}}
    metadata["creationTimestamp"] = stamp(created)
    if controller:
        metadata["ownerReferences"] = [controller]
    if deleted is not None:
        metadata |= {"deletionTimestamp": stamp(deleted + 30), "deletionGracePeriodSeconds": 30}
    names = [each["name"] for each in statuses] or ["main"]
    containers = [{"name": each, "image": "trainer:1"} for each in names]
    containers[0] |= main or {}
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata,
        "spec": {"restartPolicy": "Never", "nodeName": "n1", "containers": containers}
        | (spec or {}),
        "status": {"phase": phase, "containerStatuses": statuses, **status},
    }


def _object(kind, name):
    metadata = {"name": name, "namespace": "ml", "uid": uid_of(name), "resourceVersion": "1"}
    return {"kind": kind, "metadata": metadata}


def api_job(name, **spec):
    return {**_object("Job", name), "spec": spec}


def api_service(name, selector):
    return {**_object("Service", name), "spec": {"selector": selector}}


def api_event(about, reason, message, second=5, count=1, name=None, kind="Warning"):
    metadata = about.get("metadata", about)
    name = name or f"{metadata['name']}.{reason}"
    return {
        **_object("Event", name),
        "involvedObject": {"kind": about["kind"], "name": metadata["name"], "uid": metadata["uid"]},
        "type": kind,
        "reason": reason,
        "message": message,
        "count": count,
        "firstTimestamp": stamp(second),
        "lastTimestamp": stamp(second + count - 1),
    }


def identify(pod):
    return identity.identify(pod, at(0))


def state_after(*versions, notes=()):
    """The state that a recorder has once it has seen these versions; None is the deletion."""
    state = None
    for index, version in enumerate(versions):
        state = advance(state, version, at(60 + index), notes)
    return state


class Cluster:
    """Takes the place of a Kube, for Jobs, services and events."""

    def __init__(self, *objects):
        self.objects = list(objects)
        self.errors = {}  # by resource; None is a request that hangs
        self.watched = {}  # by resource: the changes after the list, or an error
        self.requests = []

    async def get(self, path):
        if path == "/apis/batch/v1":
            return {"resources": [{"kind": "Job", "name": "jobs", "namespaced": True}]}
        _, resource, name = path.rsplit("/", 2)
        for found in await self._list(path, resource):
            if found["metadata"]["name"] == name:
                return found
        raise NotFoundError(name)

    async def pages(self, path, **params):
        items = await self._list(path, path.rpartition("/")[2])
        uid = params.get("fieldSelector", "").partition("=")[2]
        yield {"items": [x for x in items if not uid or x["involvedObject"]["uid"] == uid]}

    async def watch(self, path):
        resource = path.rpartition("/")[2]
        changes = self.watched.get(resource, [])
        if isinstance(changes, Exception):
            raise changes
        for change in [*(("ADDED", x) for x in self._of(resource)), ("SYNCED", {}), *changes]:
            yield change
        await asyncio.Event().wait()

    async def _list(self, path, resource):
        self.requests.append(path)
        if resource in self.errors:
            raise self.errors[resource] or await asyncio.Event().wait()
        return self._of(resource)

    def _of(self, resource):
        return [found for found in self.objects if f"{found['kind'].lower()}s" == resource]


def record(store, *versions, around=(), logs=(), heard=None, monitor_spec=True):
    """Record a pod as a recorder would. `logs` has the stamped bytes of each instance of `main`.

    `around` is the rest of the cluster, and `heard` the second at which the recorder fell silent.
    """
    info, state = identify(versions[0]), None
    objects = ObjectMonitor(RelatedObjectCache(Cluster(*around)), Destination(store, info, "test"))
    for number, version in enumerate(versions):
        if version and monitor_spec:
            metadata = version["metadata"] | {"resourceVersion": str(number)}
            objects.update(version | {"metadata": metadata})
        wait(objects.flush(final=True))
        state = advance(state, version, at(heard or 600), objects.notes)
    summaries = [
        LogRecord(store, info.folder, instance=instance).add(data).end().summary
        for instance, data in enumerate(logs)
    ]
    writer = Writer(
        id="test",
        kind="collector",
        version="0",
        pod=info,
        heartbeat=at(heard) if heard else datetime.now(UTC),
        interval=60,
        state=state,
        logs=summaries,
    )
    wait(store.put(layout.pod_key(info.folder), encode(info)))
    wait(store.put(layout.writer_key(info.folder, writer.id), encode(writer)))


def printed(*lines, second=2):
    """A log whose last line was printed at this second."""
    encoded = [line if isinstance(line, bytes) else line.encode() for line in lines]
    return stamped(encoded, at(second).timestamp() - (len(lines) - 1) / 1000, step=0.001)
