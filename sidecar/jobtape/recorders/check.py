"""Tests what a recorder needs: access to the store, and permissions in the cluster."""

import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from typing import NamedTuple

from jobtape.injection.rbac import PERMISSIONS
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import StoreError
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError

_PROBE = b"Written by `jobtape check`. It is safe to delete.\n"


class CheckResult(NamedTuple):
    """One thing that was tried, and what is wrong with it, if anything."""

    subject: str
    problem: str | None = None  # with its remedy


async def check_store(store: Store, namespace: str) -> AsyncIterator[CheckResult]:
    """Write, list, read and delete one object. Like a recorder, it stays below the namespace."""
    folder = f"{namespace}/.jobtape-check"
    key = f"{folder}/{secrets.token_hex(8)}"

    async def write() -> None:
        await store.put(key, b"")
        await store.put(key, _PROBE)  # recorders replace objects, which not every store allows

    async def list_() -> None:
        if key not in (entry.key for entry in await store.walk(folder)):
            raise StoreError(
                "The store does not list the object that was just written. Use a strongly "
                "consistent store."
            )

    async def read() -> None:
        if await store.get(key) != _PROBE:
            raise StoreError(
                "The store returned different bytes from those written. Check for a proxy or cache "
                "in front of it."
            )

    async def delete() -> None:
        await store.delete(key)

    steps: dict[str, Callable[[], Awaitable[None]]]
    steps = {"write": write, "list": list_, "read": read, "delete": delete}
    for verb, step in steps.items():
        subject = f"store: {verb} in {store.place(namespace)}"
        try:
            await step()
        except StoreError as error:
            yield CheckResult(subject, str(error))
            if step is write:
                if store.writes:  # only replacing it failed
                    with suppress(StoreError):
                        await delete()
                return
        else:
            yield CheckResult(subject)


async def check_cluster(kube: Kube, namespace: str) -> AsyncIterator[CheckResult]:
    """Ask the API server about each permission that a recorder needs."""
    for resource, verbs in PERMISSIONS.items():
        try:
            lacking = [verb for verb in verbs if not await kube.may(verb, resource, namespace)]
        except KubeError as error:
            yield CheckResult("cluster", str(error))
            return
        remedy = (
            f"Grant it: kubectl -n {namespace} create role jobtape-{resource.replace('/', '-')} "
            f"--verb={','.join(lacking)} --resource={resource}, and bind that role to this account."
        )
        subject = f"cluster: {', '.join(lacking or verbs)} {resource} in {namespace}"
        yield CheckResult(subject, remedy if lacking else None)
