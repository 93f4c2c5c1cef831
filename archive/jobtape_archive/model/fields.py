"""Reads fields of Kubernetes objects, any of which may be absent or null."""

from datetime import UTC, datetime
from typing import Any

Json = dict[str, Any]

LONGEST_MESSAGE = 1000  # of a message in a pod's state, which is rewritten at each heartbeat


def dig(found: Any, *path: str) -> Any:
    """Return the value at this path of keys, or None if any step is missing or not a mapping."""
    for key in path:
        found = found.get(key) if isinstance(found, dict) else None
    return found


def time_of(text: str | None) -> datetime | None:
    """Parse a timestamp. Return None for bad text, and for 1970, which means "never started"."""
    try:
        time = datetime.fromisoformat(text or "").astimezone(UTC)
    except (ValueError, TypeError, OverflowError):  # a custom resource can hold anything
        return None
    return time if time.year > 1970 else None


def without_bookkeeping(found: Json) -> Json:
    """Return an object without its managed fields, which are often half of it."""
    metadata = {key: value for key, value in found["metadata"].items() if key != "managedFields"}
    return {**found, "metadata": metadata}


def container_specs(pod: Json) -> list[Json]:
    """Return the specs of a pod's init containers, and then those of its other containers."""
    return [*(dig(pod, "spec", "initContainers") or []), *(dig(pod, "spec", "containers") or [])]


def raw_container_statuses(pod: Json) -> list[Json]:
    """Return the unparsed statuses of a pod's containers, in the order of `container_specs`."""
    keys = ("initContainerStatuses", "containerStatuses")
    return [status for key in keys for status in dig(pod, "status", key) or []]


def controller_of(owned: Json) -> Json | None:
    references = dig(owned, "metadata", "ownerReferences") or []
    return next((reference for reference in references if reference.get("controller")), None)
