"""Gives a workload a new name, and keeps its pods able to find each other."""

import re
import secrets
from collections.abc import Callable
from typing import Any

from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.operators import JOB, OLD_JOB

_SUFFIX = re.compile(r"-rerun-[a-z0-9]{5}$")
_LETTERS = "bcdfghjklmnpqrstvwxz2456789"  # as Kubernetes uses, so that they spell no word
_SAFE_LENGTH = 40  # every operator accepts a name this long, even with its own suffixes
_JOB_NAME_LABELS = (JOB.name, OLD_JOB.name)


def new_name(old: str) -> str:
    suffix = f"-rerun-{''.join(secrets.choice(_LETTERS) for _ in range(5))}"
    room = min(max(len(old), _SAFE_LENGTH), 63) - len(suffix)
    return _SUFFIX.sub("", old)[:room].rstrip("-.") + suffix


def rename(manifest: Json, name: str, services: list[Json]) -> list[Json]:
    """Rename a manifest in place, and return the Service that it then needs, if any.

    The pods of an indexed Job reach each other as JOB-INDEX.SUBDOMAIN, through a Service that
    selects them by the Job's name. torchrun's rendezvous relies on that.
    """
    old, manifest["metadata"]["name"] = manifest["metadata"]["name"], name
    pod = dig(manifest, "spec", "template", "spec")
    subdomain = dig(pod, "subdomain")
    if name == old or not subdomain or dig(manifest, "spec", "completionMode") != "Indexed":
        return []
    service = next((x for x in reversed(services) if x["metadata"]["name"] == subdomain), None)
    selector = dig(service, "spec", "selector") or {}
    is_its_own = any(selector.get(label) == old for label in _JOB_NAME_LABELS)
    new_subdomain = pod["subdomain"] = name if is_its_own else subdomain
    host = re.compile(
        rf"(?<![\w-]){re.escape(old)}-([\w$(){{}}]+)\.{re.escape(subdomain)}(?![\w-])"
    )
    for key in ("containers", "initContainers"):
        if key in pod:
            pod[key] = _map_strings(pod[key], lambda x: host.sub(rf"{name}-\1.{new_subdomain}", x))
    if not (service and is_its_own):
        return []
    spec = {k: v for k, v in service["spec"].items() if k in ("ports", "publishNotReadyAddresses")}
    spec["selector"] = {k: name if k in _JOB_NAME_LABELS else v for k, v in selector.items()}
    metadata = {"name": name, "namespace": manifest["metadata"]["namespace"]}
    return [
        {
            "apiVersion": "v1",
            "kind": "Service",
            "metadata": metadata,
            "spec": {**spec, "clusterIP": "None"},
        }
    ]


def mentions_hosts_of(manifest: Json, old: str) -> bool:
    """Tell whether its spec still has what looks like the name of one of the old pods."""
    return bool(
        re.search(rf"(?<![\w/-]){re.escape(old)}-([a-z]+-)*\d+\b", str(manifest.get("spec")))
    )


def _map_strings(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_strings(inner, change) for key, inner in value.items()}
    if isinstance(value, list):
        return [_map_strings(inner, change) for inner in value]
    return change(value) if isinstance(value, str) else value
