"""The injector's Python API, for programs that generate pods."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from jobtape.injection.fields import MAX_DEPTH, Notices
from jobtape.injection.kinds.table import KINDS
from jobtape.injection.objects import inject_objects
from jobtape.injection.pod import containers
from jobtape.injection.pod.resources import sidecar_resources
from jobtape.settings import SidecarConfig, check_together, in_effect
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json

log = logging.getLogger("jobtape.inject")


def sidecar_args(config: SidecarConfig, container_id: str | None = None) -> list[str]:
    """Return the arguments of `jobtape sidecar` for these settings.

    `monitor_resources` is not among them: set JOBTAPE_MONITOR_RESOURCES=true in the container.
    """
    check_together(config)
    config = replace(in_effect(config), container=container_id or config.container)
    return containers.arguments(config, "sidecar")


def sidecar_container(config: SidecarConfig, container_id: str | None = None) -> Json:
    """Return the sidecar: put it first in `initContainers`, or last in `containers` if classic.

    The caller adds the `volumeMounts` of the outputs, and the job's user. Settings that change
    the pod, such as `run`, `restore` and `inspect`, need `inject`.
    """
    check_together(config)
    if config.store.startswith("pvc://"):
        raise UsageError(
            "A pvc:// store needs a volume, which sidecar_container() cannot add. Use inject(), or "
            "mount the claim yourself and give its folder as the store."
        )
    if config.store_ca:
        raise UsageError(
            "store_ca needs a volume, which sidecar_container() cannot add. Use inject(), or mount "
            "the CA certificate yourself and set SSL_CERT_FILE and AWS_CA_BUNDLE to its path in "
            "store_env."
        )
    config = replace(in_effect(config), container=container_id or config.container)
    container = containers.sidecar(config, native=config.sidecar != "classic")
    container["resources"] = sidecar_resources(config, "Burstable")
    container["securityContext"] = containers.security({}, config, uses_files=False)
    return container


def inject(manifest: Any, config: SidecarConfig) -> Json:
    """Return a copy of the manifest, as a dict, with the sidecar in each of its pod templates.

    The manifest is a dict or a model of either Kubernetes client. A `List` also gains the Roles
    and RoleBindings. Changes that can affect the job are logged to `jobtape.inject`.
    """
    notices = Notices()
    *_, injected = inject_objects([((), as_plain(manifest))], config, notices, with_rbac=False)[0]
    for notice, is_warning in notices.with_warnings():
        log.log(logging.WARNING if is_warning else logging.INFO, "%s", notice)
    return injected


def as_plain(manifest: Any) -> Any:
    """Return a copy of a dict or of a client's model, made of dicts and lists."""
    plain = _plain(manifest, depth=0)
    if isinstance(plain, dict) and not isinstance(manifest, Mapping):
        return {**_type_of(manifest), **plain}
    return plain


def _plain(value: Any, depth: int) -> Any:
    """Return what a client would send for this value."""
    if depth > MAX_DEPTH:
        raise UsageError(
            f"The manifest contains itself, or is nested over {MAX_DEPTH} levels deep."
        )
    if names := getattr(value, "attribute_map", None):
        fields = {key: getattr(value, name) for name, key in names.items()}
        value = {key: inner for key, inner in fields.items() if inner is not None}
    if isinstance(value, Mapping):
        return {key: _plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, depth + 1) for inner in value]
    return value.isoformat() if isinstance(value, date) else value


def _type_of(model: Any) -> Json:
    """Return a model's apiVersion and kind, which the Kubernetes clients allow to be unset."""
    name = type(model).__name__.removeprefix("V1")
    for group in ("", "batch", "apps"):
        if (group, name.removesuffix("List")) in KINDS:
            return {"apiVersion": f"{group}/v1".lstrip("/"), "kind": name}
    return {}
