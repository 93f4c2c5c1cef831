"""Sums up what the job's containers ran, from a pod's spec or else from its state."""

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.model.replicas import replica_type
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.spec import Objects


class Container(NamedTuple):
    name: str
    role: str  # job, init or helper
    image: str | None = None
    command: str | None = None  # None if it is not known; empty for the image's own
    requests: str = ""
    limits: str = ""


class ReplicaType(NamedTuple):
    """A type of replica, with the containers of one example pod."""

    name: str
    replicas: int
    pod: PodRecord
    containers: list[Container]


def replica_types(run: RunRecord, pods: list[PodRecord], objects: Objects) -> list[ReplicaType]:
    """Return each replica type among these pods, with its first pod as the example."""
    types = [replica_type(replica[0].info.replica) for replica in run.replicas]
    examples: dict[str, PodRecord] = {}
    for pod in pods:
        examples.setdefault(replica_type(pod.info.replica), pod)
    return [
        ReplicaType(name, types.count(name), pod, _containers(pod, objects))
        for name, pod in examples.items()
    ]


def _containers(pod: PodRecord, objects: Objects) -> list[Container]:
    known = objects.known.get(pod.info.uid)
    found = _of_spec(known.object) if known else _of_state(pod)
    shown = [each for each in found if each.name not in OWN_CONTAINERS]
    if not shown and pod.info.command:
        return [Container("main", "job", command=pod.info.command)]
    return sorted(shown, key=lambda each: each.role != "job")


def _of_spec(stored: Json) -> Iterator[Container]:
    for field in ("containers", "initContainers"):
        for each in dig(stored, "spec", field) or ():
            is_helper = each.get("restartPolicy") == "Always"
            words = [*(each.get("command") or ()), *(each.get("args") or ())]
            yield Container(
                name=each.get("name", ""),
                role="job" if field == "containers" else "helper" if is_helper else "init",
                image=each.get("image"),
                command=shlex.join(map(str, words)),
                requests=_amounts(dig(each, "resources", "requests")),
                limits=_amounts(dig(each, "resources", "limits")),
            )


def _of_state(pod: PodRecord) -> Iterator[Container]:
    for each in pod.state.containers if pod.state else ():
        limits = {"memory": each.memory_limit} if each.memory_limit else None
        yield Container(each.name, each.role, each.image or None, limits=_amounts(limits))


def _amounts(resources: Json | None) -> str:
    return ", ".join(f"{name} {amount}" for name, amount in (resources or {}).items())
