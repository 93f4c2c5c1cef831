"""Builds API paths, and validates the names in them so that none can change the path."""

import re

from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json

_NAME = re.compile(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?")


def checked_name(name: str, kind: str) -> str:
    """Return the name of a pod, node or namespace; raise UsageError if it cannot be one."""
    if not _NAME.fullmatch(name):
        raise UsageError(
            f"{name!r} cannot be the name of a {kind}. "
            "Use lower-case letters, digits, '-' and '.', with a letter or digit at each end."
        )
    return name


def api_path(api_version: str) -> str:
    """Return the path under which an API version is served. The caller checks the version."""
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"


def top_level_resources(discovery: Json) -> list[Json]:
    """Return the resources in the reply to `api_path`, without subresources such as pods/log."""
    return [each for each in discovery.get("resources") or [] if "/" not in each["name"]]


def pods_path(namespace: str | None) -> str:
    """Return the path of one namespace's pods, or of all pods."""
    if namespace is None:
        return "/api/v1/pods"
    return f"/api/v1/namespaces/{checked_name(namespace, 'namespace')}/pods"


def pod_path(namespace: str, name: str) -> str:
    return f"{pods_path(namespace)}/{checked_name(name, 'pod')}"
