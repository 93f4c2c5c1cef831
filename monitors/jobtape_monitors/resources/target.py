"""What the sources need to know of a pod."""

from datetime import datetime
from typing import NamedTuple

from jobtape_archive.model.container_statuses import container_statuses
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import OWN_CONTAINERS, SIDECAR, PodInfo
from jobtape_archive.model.quantities import parse_quantity
from jobtape_archive.model.samples import SHARED_MEMORY
from jobtape_monitors.processes import running_containers

_CONFIGURATION = {"configMap", "secret", "projected", "downwardAPI", "image"}


class Container(NamedTuple):
    """One instance of a container, which is running."""

    name: str
    started: datetime | None
    id: str = ""
    instance: int = 0
    memory_limit: int | None = None
    cpu_limit: float | None = None


class Volume(NamedTuple):
    """A volume that the job can write to."""

    name: str
    container: str  # the first that mounts it
    path: str  # in that container
    sidecars_path: str | None
    size_limit: int | None


class Target(NamedTuple):
    """A pod, or a local process, as it is just now."""

    info: PodInfo
    containers: list[Container]
    volumes: tuple[Volume, ...] = ()
    node: str | None = None
    node_address: str | None = None
    # No volume is mounted at /dev/shm, so the sidecar shares the job's.
    is_sidecars_shm: bool = False
    storage_limit: int | None = None  # of its ephemeral storage
    has_failed: bool = False


def target_of(info: PodInfo, pod: Json) -> Target:
    specs = [
        each for key in ("containers", "initContainers") for each in pod["spec"].get(key) or []
    ]
    ids, statuses = running_containers(pod), container_statuses(pod)
    containers = [
        Container(
            name=spec["name"],
            started=current.started,
            id=ids[spec["name"]],
            instance=current.number,
            memory_limit=_bytes(dig(spec, "resources", "limits", "memory")),
            cpu_limit=float(parse_quantity(dig(spec, "resources", "limits", "cpu")) or 0) or None,
        )
        for spec in specs
        if spec["name"] in ids and (current := statuses[spec["name"]].current)
    ]
    paths = (mount.get("mountPath", "") for spec in specs for mount in _mounts(spec))
    storage_limits = [
        _bytes(dig(spec, "resources", "limits", "ephemeral-storage")) or 0
        for spec in dig(pod, "spec", "containers") or []
        if spec["name"] != SIDECAR
    ]
    return Target(
        info,
        containers,
        tuple(_volumes(pod, specs)),
        dig(pod, "spec", "nodeName"),
        dig(pod, "status", "hostIP"),
        is_sidecars_shm=all(path.rstrip("/") != SHARED_MEMORY for path in paths),
        storage_limit=sum(storage_limits) if all(storage_limits) else None,
        has_failed=any(each.exit_code for status in statuses.values() for each in status.instances),
    )


def _volumes(pod: Json, specs: list[Json]) -> list[Volume]:
    sidecars = {
        mount["name"]: mount["mountPath"]
        for spec in specs
        if spec["name"] == SIDECAR
        for mount in _mounts(spec)
    }
    writable = {
        volume["name"]: _bytes(dig(volume, "emptyDir", "sizeLimit"))
        for volume in dig(pod, "spec", "volumes") or []
        if not volume.keys() & _CONFIGURATION
    }
    volumes: dict[str, Volume] = {}
    for spec in specs:
        for mount in _mounts(spec) if spec["name"] not in OWN_CONTAINERS else ():
            name, path = mount["name"], mount["mountPath"].rstrip("/")
            if name in writable and not mount.get("readOnly") and name not in volumes:
                volumes[name] = Volume(name, spec["name"], path, sidecars.get(name), writable[name])
    return list(volumes.values())


def _mounts(spec: Json) -> list[Json]:
    return spec.get("volumeMounts") or []


def _bytes(quantity: object) -> int | None:
    return int(parse_quantity(quantity) or 0) or None
