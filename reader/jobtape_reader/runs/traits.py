"""Flattens an attempt's pod specs into named values, so that two attempts can be compared."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

import orjson

from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.model.quantities import parse_quantity
from jobtape_archive.model.replicas import replica_type
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.spec import read_objects

Section = Literal[
    "outcome", "replicas", "image", "command", "env", "resources", "spec", "nodes", "peak"
]

_OF_EACH_POD = {"nodeName", "hostname", "subdomain", "ephemeralContainers"}
_LISTED_APART = {"name", "image", "command", "args", "env", "resources"}
_ADDED_VOLUME = re.compile(r"kube-api-access-|jobtape-|spark-(?:conf-volume|local-dir)")
_OF_EACH_RUN = re.compile(r"JOBTAPE_|SPARK_(?:APPLICATION_ID|DRIVER_URL|LOCAL_DIRS)")
_NAMES_ITS_JOB = re.compile(r"JOB|RUN|POD|CLUSTER|HOST|ADDR|SERVICE")


class Place(NamedTuple):
    section: Section
    replica: str | None  # its type
    container: str | None
    name: str


class Value(NamedTuple):
    shown: object
    compared: object  # without per-run names; values are equal if this or `shown` is equal


Traits = dict[Place, Value]


class Specs(NamedTuple):
    traits: Traits
    recorded: set[str]  # the types of replica whose spec is in the record
    damaged: list[DamagedObjectError]


def specs_of(run: RunRecord) -> Specs:
    """Return the traits of the first replica of each type, from the last pod that held it."""
    types = [replica_type(pods[-1].info.replica) for pods in run.replicas]
    chosen = {kind: pods[-1] for kind, pods in zip(types[::-1], run.replicas[::-1], strict=True)}
    objects = read_objects(run.store, chosen.values())
    specs = Specs({}, set(), objects.damaged)
    for kind, count in Counter(types).items():
        pod, known = chosen[kind], objects.known.get(chosen[kind].info.uid)
        specs.traits[Place("replicas", kind, None, "count")] = Value(count, count)
        specs.traits.update(_of_state(kind, pod))
        if known:
            specs.recorded.add(kind)
            specs.traits.update(_PodSpec(kind, pod, known.object).traits())
    return specs


def _of_state(kind: str, pod: PodRecord) -> Iterator[tuple[Place, Value]]:
    """Yield the traits that the pod's state has, which are known even without a recorded spec."""
    if command := pod.info.command:
        yield Place("command", kind, "main", "command"), Value([command], [command])
    for each in pod.state.containers if pod.state else ():
        if each.name not in OWN_CONTAINERS:
            yield Place("image", kind, each.name, "image"), Value(each.image, each.image)
            if limit := each.memory_limit:
                place = Place("resources", kind, each.name, "limits.memory")
                yield place, Value(limit, parse_quantity(limit))


class _PodSpec:
    def __init__(self, kind: str, pod: PodRecord, stored: Json) -> None:
        self._kind, self._stored = kind, stored
        owners = dig(stored, "metadata", "ownerReferences") or []
        names = {pod.info.run, *(str(owner.get("name")) for owner in owners)}
        own = {pod.info.name, pod.info.uid, pod.info.submission, *(x.get("uid") for x in owners)}
        self._unique = _any_of(set(filter(None, own)) - names or {pod.info.uid})
        self._name = _any_of(names)
        # As in train-worker-0, train.ml.svc and train:29500, but not in a model's name.
        self._host = re.compile(
            rf"{self._name.pattern}(?:(?:-[a-z]+)*(?:-\d+)+(?![\w-])|[\w-]*(?:\.[\w.-]*svc|:\d))"
        )

    def traits(self) -> Iterator[tuple[Place, Value]]:
        spec = dict(self._stored.get("spec") or {})
        for container in [*spec.pop("initContainers", ()), *spec.pop("containers", ())]:
            if container["name"] not in OWN_CONTAINERS:
                yield from self._of_container(container)
        yield from self._others(None, {key: spec[key] for key in spec if key not in _OF_EACH_POD})

    def _of_container(self, container: Json) -> Iterator[tuple[Place, Value]]:
        def place(section: Section, name: str) -> Place:
            return Place(section, self._kind, container["name"], name)

        yield place("image", "image"), Value(container.get("image"), container.get("image"))
        if digest := self._digest_of(container["name"]):
            yield place("image", "digest"), Value(digest, digest)
        if words := [*container.get("command", ()), *container.get("args", ())]:
            yield place("command", "command"), Value(words, list(map(self._without_hosts, words)))
        for variable in container.get("env", ()):
            name, value = variable["name"], variable.get("valueFrom") or variable.get("value", "")
            if not _OF_EACH_RUN.match(name):
                is_name = not isinstance(value, str) or _NAMES_ITS_JOB.search(name)
                compared = self._without_names(value) if is_name else self._without_hosts(value)
                yield place("env", name), Value(value, compared)
        for side, amounts in (container.get("resources") or {}).items():
            for name, amount in amounts.items() if isinstance(amounts, dict) else ():
                yield place("resources", f"{side}.{name}"), Value(amount, parse_quantity(amount))
        others = {key: container[key] for key in container if key not in _LISTED_APART}
        yield from self._others(container["name"], others)

    def _digest_of(self, container: str) -> str | None:
        for key in ("containerStatuses", "initContainerStatuses"):
            for status in dig(self._stored, "status", key) or ():
                if status.get("name") == container and status.get("imageID"):
                    return str(status["imageID"]).rpartition("@")[2]
        return None

    def _others(self, container: str | None, fields: Json) -> Iterator[tuple[Place, Value]]:
        for name, value in _flattened("", fields):
            if not (name == "serviceAccount" or _is_added(name, value)):
                place = Place("spec", self._kind, container, self._name.sub("RUN", name))
                yield place, Value(value, self._without_names(value))

    def _without_hosts(self, text: str) -> str:
        text = self._unique.sub("POD", text)
        return self._name.sub("RUN", text) if self._host.search(text) else text

    def _without_names(self, value: object) -> str:
        text = orjson.dumps(value, option=orjson.OPT_SORT_KEYS).decode()
        return self._name.sub("RUN", self._unique.sub("POD", text))


def _any_of(words: set[str]) -> re.Pattern[str]:
    choices = "|".join(map(re.escape, sorted(words, key=len, reverse=True)))
    return re.compile(rf"(?<![a-zA-Z0-9])(?:{choices})(?![a-zA-Z0-9])")


def _flattened(path: str, value: object) -> Iterator[tuple[str, object]]:
    """Yield each field by its path. A volume or a mount is one field, whatever its place."""
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{path}.{key}".lstrip("."), inner)
    elif path in ("volumes", "volumeMounts") and isinstance(value, list):
        for each in value:
            key = "name" if path == "volumes" else "mountPath"
            yield f"{path}[{each.get(key)}]", each
    else:
        yield path, value


def _is_added(name: str, value: object) -> bool:
    """Tell whether Kubernetes, Spark or jobtape added this field, under a generated name."""
    added = value.get("name") if isinstance(value, dict) else None
    is_ours = name == "serviceAccountName" and str(value).startswith("jobtape-")
    return is_ours or bool(added and _ADDED_VOLUME.match(str(added)))
