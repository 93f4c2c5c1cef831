"""Injects a series of objects, and keeps their Roles and RoleBindings in step."""

from collections.abc import Iterator, Mapping
from typing import Any

from jobtape.injection.fields import ManifestError, Notices, Path, check_shape
from jobtape.injection.kinds.table import kind_of
from jobtape.injection.overrides import from_mapping, override
from jobtape.injection.pod.policy import Policy
from jobtape.injection.rbac import GROUP, LABEL, Grant, rbac_key, rbac_objects
from jobtape.injection.templates import METADATA
from jobtape.injection.workload import describe, inject_workload
from jobtape.settings import SidecarConfig
from jobtape_archive.model.fields import Json, dig

Key = tuple[str | None, str]

_UNKNOWN_KIND = (
    "It has containers, but jobtape does not know this kind. Check its spelling, "
    "or record its pods with `jobtape collect`."
)


def inject_objects(
    objects: list[tuple[Path, Any]], config: SidecarConfig, notices: Notices, *, with_rbac: bool
) -> list[list[Json]]:
    """Inject the objects, and return a list of replacements for each.

    Each list has any new RBAC objects and then the object itself. It is empty for an RBAC object of
    ours that is no longer needed. The input is not changed, but the result shares unchanged parts
    with it.
    """
    results: list[list[Json]] = []
    grants: dict[Key, tuple[int, Grant]] = {}
    for path, each in objects:
        _check_object(each, path)
        if each["kind"].endswith("List") and each.get("items"):
            each = _inject_list(each, path, config, notices)
        else:
            each, grant = inject_object(each, path, config, notices)
            if with_rbac:
                _add_role_notices(each, grant, notices)
            if kind_of(each):
                grants.setdefault(rbac_key(each), (len(results), Grant()))[1].merge(grant)
        results.append([each])
    if with_rbac:
        _place_rbac(results, grants)
    return results


def inject_object(
    each: Json,
    path: Path,
    config: SidecarConfig,
    notices: Notices,
    policy: Policy | None = None,
    configs: Mapping[Path, SidecarConfig] | None = None,
) -> tuple[Json, Grant]:
    """Return one object, with sidecars if it is a workload, and the permissions they need."""
    if not (kind := kind_of(each)):
        if _holds_containers(each):
            notices.not_injected(f"{describe(each)} ({each['apiVersion']})", _UNKNOWN_KIND)
        return each, Grant()
    check_shape(each, {"metadata": METADATA}, path)
    injected, grant = inject_workload(each, path, kind, config, notices, policy, configs)
    if grant.has_unknown_account:
        notices.add(
            describe(each),
            "the operator generates a service account for one of its pods, so that pod's sidecar "
            "gets no permissions. Name an existing account in the pod template, or give "
            "--service-account.",
        )
    return injected, grant


def flatten(objects: list[tuple[Path, Any]]) -> Iterator[tuple[Path, Json]]:
    """Yield the objects, with the items of each List in its place."""
    for path, each in objects:
        _check_object(each, path)
        if each["kind"].endswith("List") and "items" in each:
            yield from flatten(_items(each, path))
        else:
            yield path, each


def is_our_rbac(each: Json) -> bool:
    return bool(each["apiVersion"] == f"{GROUP}/v1" and dig(each, "metadata", "labels", LABEL))


def _check_object(value: Any, path: Path) -> None:
    for key in ("apiVersion", "kind"):
        if not isinstance(dig(value, key), str):
            remedy = "Each document, and each item of a List, must have apiVersion and kind."
            if dig(value, "api_version"):
                remedy = "Give the client's model itself, not its to_dict()."
            raise ManifestError(path, f"this is not a Kubernetes object: it has no {key}. {remedy}")


def _holds_containers(value: Any) -> bool:
    if not isinstance(value, dict):
        return isinstance(value, list) and any(map(_holds_containers, value))
    return isinstance(value.get("containers"), list) or _holds_containers(list(value.values()))


def _inject_list(listing: Json, path: Path, config: SidecarConfig, notices: Notices) -> Json:
    items = _items(listing, path)
    if listing["kind"] == "ResourceList":
        for key in ("data", "spec"):
            settings = dig(listing, "functionConfig", key)
            place = (*path, "functionConfig", key)
            config = override(config, from_mapping(settings, place, all_text=key == "data"))
    results = inject_objects(items, config, notices, with_rbac=True)
    return {**listing, "items": [each for result in results for each in result]}


def _items(listing: Json, path: Path) -> list[tuple[Path, Any]]:
    check_shape(listing, {"items": [dict]}, path)
    # The API server leaves the type out of the items of a PodList.
    implied = {"apiVersion": listing["apiVersion"], "kind": listing["kind"].removesuffix("List")}
    return [
        ((*path, "items", index), item if "kind" in item or not implied["kind"] else implied | item)
        for index, item in enumerate(listing["items"] or [])
    ]


def _place_rbac(results: list[list[Json]], grants: dict[Key, tuple[int, Grant]]) -> None:
    """Update our RBAC objects. New ones go before their workload, whose first pod needs them."""
    present = {_as_our_rbac(each): at for at, (each,) in enumerate(results)}
    for key, (position, grant) in grants.items():
        wanted = {each["kind"]: each for each in rbac_objects(results[position][-1], grant)}
        for kind in ("Role", "RoleBinding"):
            at, new = present.get((kind, *key)), wanted.get(kind)
            if at is not None:
                results[at] = [{**new, "metadata": results[at][0]["metadata"]}] if new else []
            elif new:
                results[position].insert(-1, new)


def _as_our_rbac(each: Json) -> tuple[str, str | None, str] | None:
    if not is_our_rbac(each):
        return None
    namespace = dig(each, "metadata", "namespace")
    return each["kind"], str(namespace) if namespace else None, str(dig(each, "metadata", "name"))


def _add_role_notices(workload: Json, grant: Grant, notices: Notices) -> None:
    if grant.accounts:
        subject = describe(workload)
        notices.add(
            subject,
            f"the new Role lets the service account {' and '.join(sorted(grant.accounts))} read "
            f"{', '.join([*grant.readable, *grant.gettable])} in the namespace. The job "
            "shares that account, as does any other pod that uses it.",
        )
        if not dig(workload, "metadata", "name"):
            notices.add(
                subject,
                "the Role's name is fixed, so `kubectl create` can create it only once. Use "
                "--no-rbac for later submissions.",
            )
