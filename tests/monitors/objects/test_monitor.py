"""The objects monitor, against a made-up API server whose requests can be counted."""

import asyncio
import json
from contextlib import suppress
from pathlib import Path

import pytest
import zstandard

from jobtape_archive.model.events import stored_event
from jobtape_archive.store.client import open_store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.errors import ForbiddenError, KubeError
from jobtape_monitors.monitor import Destination
from jobtape_monitors.objects.monitor import ObjectMonitor
from jobtape_monitors.objects.related import RelatedObjectCache
from jobtape_monitors.objects.watched import WatchedObjectCache
from tests.support.pod_objects import (
    Cluster,
    api_event,
    api_job,
    api_pod,
    api_service,
    at,
    condition,
    identify,
    owner,
    running,
    stamp,
)

PASSWORD = {"env": [{"name": "DB_PASSWORD", "value": "made-up-pw"}]}


def version(number, **fields):
    pod = api_pod(running(), labels={"app": "x"}, controller=owner("Job", "job"), **fields)
    pod["metadata"] |= {"resourceVersion": str(number), "managedFields": [{"manager": "kubelet"}]}
    return pod


class Recording:
    def __init__(self, folder, cluster, related=None):
        self.folder, self.cluster = Path(folder), cluster
        self.store = open_store(str(folder))
        related = related or RelatedObjectCache(cluster)
        self.objects = ObjectMonitor(
            related, Destination(self.store, identify(version(1)), "writer")
        )

    async def see(self, *versions, final=False):
        for each in versions:
            self.objects.update(each)
        await asyncio.sleep(3)  # by when the events of a change have come
        await self.objects.flush(final=final)

    @property
    def batches(self):
        files = sorted(self.folder.rglob("*.json.zst"))
        return [json.loads(zstandard.decompress(file.read_bytes())) for file in files]

    def stored(self, role):
        return [v["object"] for b in self.batches for v in b["versions"] if v["role"] == role]

    @property
    def events(self):
        return [(e["reason"], e["count"]) for batch in self.batches for e in batch["events"]]


@pytest.fixture
def cluster():
    return Cluster()


@pytest.fixture
def recording(tmp_path, cluster, virtual_clock):
    return Recording(tmp_path, cluster)


async def test_each_version_is_stored_once_with_what_surrounds_the_pod(recording, cluster):
    job, service = api_job("job"), api_service("mine", {"app": "x"})
    others = api_service("other", {"app": "y"}), api_service("external", None)
    namesake = {"kind": "Pod", "name": "train", "uid": "an-earlier-pod"}
    cluster.objects += [job, service, *others, api_event(namesake, "OfANamesake", "")]
    cluster.objects += [api_event(x, f"Of{x['kind']}", "") for x in (version(1), job, service)]

    await recording.see(version(1), version(1), version(2), {"metadata": version(3)["metadata"]})

    assert [pod["metadata"]["resourceVersion"] for pod in recording.stored("pod")] == ["1", "2"]
    assert (recording.stored("service"), recording.stored("owner")) == ([service], [job])
    assert sorted(recording.events) == [("OfJob", 1), ("OfPod", 1), ("OfService", 1)]
    assert "managedFields" not in str(recording.batches)


async def test_a_pod_that_does_not_change_costs_no_request_and_no_write(recording, cluster):
    await recording.see(version(1))
    requests = len(cluster.requests)

    for _ in range(20):
        await recording.see(version(1))

    assert (len(cluster.requests), len(recording.batches)) == (requests, 1)


async def test_a_repeating_event_is_written_seldom_and_ends_with_its_count(recording, cluster):
    recording.objects.update(version(1))
    for count in range(1, 21):
        cluster.objects = [api_event(version(1), "BackOff", "again", count=count)]
        recording.objects._changed = float("inf")  # always look afresh
        await recording.see()
    await recording.see(final=True)

    assert [count for _, count in recording.events] == [1, 2, 4, 8, 16, 20]


def test_an_event_with_a_series_in_place_of_timestamps_has_times_and_a_count():
    event = api_event(version(1), "FailedScheduling", "") | {
        **dict.fromkeys(("firstTimestamp", "lastTimestamp", "count")),
        "eventTime": "2026-01-02T03:00:07.000000Z",
        "series": {"count": 9, "lastObservedTime": stamp(50)},
    }
    stored = stored_event(event, at(0))

    assert (stored.first, stored.last, stored.count) == (at(7), at(50), 9)


async def test_a_secret_reaches_neither_the_store_nor_the_notes(recording, cluster):
    job = api_job("job", template={"spec": {"containers": [PASSWORD]}})
    cluster.objects += [job, api_event(version(1), "FailedMount", "cannot use made-up-pw")]

    await recording.see(version(1, main=PASSWORD))

    assert "made-up-pw" not in f"{recording.batches} {recording.objects.notes}"
    assert [note.message for note in recording.objects.notes] == ["cannot use [redacted]"]


async def test_without_the_right_to_read_the_owner_its_events_still_tell(recording, cluster):
    cluster.errors["jobs"] = ForbiddenError("cannot get jobs")
    cluster.objects += [
        api_event(api_job("job"), "SuccessfulDelete", f"Deleted pod: {name}", name=name)
        for name in ("train", "train-2")
    ]

    await recording.see(version(1))
    await recording.see(version(2), final=True)

    assert [note.message for note in recording.objects.notes] == ["Deleted pod: train"]
    assert recording.objects.problems == []
    assert sum("/jobs/" in path for path in cluster.requests) == 1


async def test_an_owners_conditions_tell_unless_they_are_older_than_the_pod(recording, cluster):
    conditions = [
        condition("Suspended", "True", "JobSuspended", second=-5),
        condition("FailureTarget", "True", "DeadlineExceeded"),
    ]
    cluster.objects.append(api_job("job") | {"status": {"conditions": conditions}})

    await recording.see(version(1))

    assert [(n.source, n.reason) for n in recording.objects.notes] == [("Job", "DeadlineExceeded")]


@pytest.mark.parametrize(
    "reference", [owner("Secret", "db", "v1"), owner("Job", "../secrets/db"), owner("J", "j", "..")]
)
async def test_an_owner_reference_never_leads_to_a_secret(recording, cluster, reference):
    pod = version(1)
    pod["metadata"]["ownerReferences"] = [reference]

    await recording.see(pod)

    assert {path.rpartition("/")[2] for path in cluster.requests} == {"services", "events"}


@pytest.mark.parametrize("error", [ForbiddenError("cannot list events"), KubeError("unreachable")])
async def test_the_pod_is_stored_though_its_events_cannot_be_had(recording, cluster, error):
    cluster.errors["events"] = error

    await recording.see(version(1))

    assert len(recording.stored("pod")) == 1
    assert recording.objects.problems == [f"The pod's events are not recorded. {error}"]


async def test_an_api_server_that_hangs_does_not_hold_the_pod_back(recording, cluster):
    cluster.errors["services"] = None
    flush = asyncio.create_task(recording.see(version(1)))

    async with asyncio.timeout(30):
        while not recording.batches:
            await asyncio.sleep(0.01)

    assert not flush.done()
    flush.cancel()


async def test_an_outage_of_the_store_costs_only_the_middle_versions(recording, monkeypatch):
    async def refuse(key, data):
        raise StoreError("down")

    large = {"args": ["an argument " * 10] * 1000}
    with monkeypatch.context() as outage:
        outage.setattr(recording.store, "put", refuse)
        with pytest.raises(StoreError):
            await recording.see(*(version(number, main=large) for number in range(1, 31)))
    await recording.see()

    numbers = [int(pod["metadata"]["resourceVersion"]) for pod in recording.stored("pod")]
    assert numbers[:1] + numbers[-2:] == [1, 29, 30]
    assert recording.objects.problems[0].startswith(f"{30 - len(numbers)} object versions")


async def test_a_watch_keeps_an_event_that_was_deleted_before_the_flush(tmp_path, cluster):
    event = api_event(version(1), "Failed", "no such ConfigMap", count=3)
    cluster.objects += [event, api_service("mine", {"app": "x"})]
    cluster.watched["events"] = [("DELETED", {"metadata": event["metadata"]})]

    async with WatchedObjectCache(cluster, [None]) as related:
        await asyncio.sleep(0)
        recording = Recording(tmp_path, cluster, related)
        await recording.see(version(1))

    assert (recording.events, len(recording.stored("service"))) == ([("Failed", 3)], 1)
    assert not [path for path in cluster.requests if path.endswith(("events", "services"))]


async def test_a_refused_watch_falls_back_on_asking(tmp_path, cluster):
    cluster.objects.append(api_event(version(1), "Pulled", ""))
    cluster.watched["events"] = ForbiddenError("cannot watch events")

    async with WatchedObjectCache(cluster, ["ml"]) as related:
        await asyncio.sleep(0)
        recording = Recording(tmp_path, cluster, related)
        await recording.see(version(1))

    assert recording.events == [("Pulled", 1)]


async def test_the_watches_end_even_as_their_own_timeouts_fire(virtual_clock):
    class Silent:
        async def watch(self, path):
            while True:
                with suppress(TimeoutError):
                    async with asyncio.timeout(75):
                        await asyncio.Event().wait()
                yield "SYNCED", {}

    async def watch_until_the_timeouts():
        async with WatchedObjectCache(Silent(), ["ml"]):
            while not any(task.cancelling() for task in asyncio.all_tasks()):
                virtual_clock.elapsed += 25
                await asyncio.sleep(0)

    done, _ = await asyncio.wait([asyncio.create_task(watch_until_the_timeouts())], timeout=3600)

    assert done
