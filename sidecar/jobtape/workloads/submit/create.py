"""Checks the planned objects against the cluster, and creates them."""

import json
import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from jobtape.injection.injected import templates_of
from jobtape.results import Submission
from jobtape.workloads.follow.outcome import outcome_of
from jobtape.workloads.rerun.redacted import redacted_in
from jobtape.workloads.session import inform, warn
from jobtape.workloads.submit.permissions import SidecarPermissions
from jobtape.workloads.submit.plan import Planned
from jobtape.workloads.submit.pod_checks import obstacles_to_pods
from jobtape.workloads.submit.store_checks import obstacles_to_recording
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import RUN_LABEL
from jobtape_monitors.kube.changes import CONFLICT, Cluster, Reference
from jobtape_monitors.kube.client import Reply
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError

_WARNING = re.compile(r'\d+ \S+ (".*")')


class Created(NamedTuple):
    """A workload as the API server returned it, with the result that the user sees."""

    workload: Json
    result: Submission


async def preflight(
    cluster: Cluster, planned: list[Planned], *, apply: bool = False, check: bool = True
) -> None:
    """Raise JobtapeError if an object would be rejected, or its pods could not be recorded.

    This changes nothing in the cluster. It sets `present` on each object that already exists.
    """
    coming = {(x.manifest["kind"], x.manifest["metadata"].get("name")) for x in planned}
    core_objects = _CoreObjects(cluster, planned)
    problems: list[str] = []
    for each in planned:
        # A dry run is impossible in a namespace that does not exist yet.
        namespace = Reference("v1", "Namespace", "", each.namespace)
        can_try = ("Namespace", each.namespace) not in coming or await _find(cluster, namespace)
        if each.manifest["metadata"].get("name"):
            each.present = await _find(cluster, each.reference)
        if dig(each.present, "metadata", "deletionTimestamp"):
            raise JobtapeError(
                f"{each} is still being deleted. Wait until it is gone, or choose another name."
            )
        if each.present and not apply:
            continue
        if check and each.is_workload:
            problems += [
                f"{each}: {value.name} was redacted when this manifest was recorded. Put its real "
                "value back."
                for value in redacted_in(each.manifest)
            ]
            problems += await obstacles_to_recording(
                each, partial(core_objects.find, each.namespace)
            )
            if can_try and not each.present:
                problems += await obstacles_to_pods(cluster, each, coming)
        if can_try and not problems:
            await _create_or_update(cluster, each, dry_run=True, may_lack_others=len(planned) > 1)
    if problems:
        lines = [*map(one_line, problems), "Nothing was created. To submit anyway, add --no-check."]
        raise JobtapeError("\n".join(lines))


async def create(cluster: Cluster, planned: list[Planned], *, apply: bool = False) -> list[Created]:
    """Create the namespaces, the other objects, the RBAC, and last the workloads."""
    others = [each for each in planned if not each.is_workload]
    for each in sorted(others, key=lambda each: each.manifest["kind"] != "Namespace"):
        found, action = await _create_one(cluster, each, apply)
        if action != "exists":
            inform(f"{Reference.to(found)} was {action}.")
    workloads = [each for each in planned if each.is_workload]
    permissions = SidecarPermissions(cluster)
    for each in workloads:
        await permissions.grant(each)
    created: list[Created] = []
    try:
        for each in workloads:
            found, action = await _create_one(cluster, each, apply)
            created.append(Created(found, _result(found, each.namespace, action)))
            await permissions.grant(each, found)
    except JobtapeError:
        for _, result in created:
            warn(f"{result} was submitted before this error, and keeps running.")
        raise
    return created


async def _create_one(cluster: Cluster, each: Planned, apply: bool) -> tuple[Json, str]:
    if not each.present:
        if reply := await _create_or_update(cluster, each):
            return reply.body, "created"
        try:
            each.present = await cluster.find(each.reference)
        except ForbiddenError:
            each.present = each.manifest
    if not each.present:
        raise JobtapeError(
            f"Someone else created and deleted {each} at the same time. Submit it again."
        )
    if apply and (reply := await _create_or_update(cluster, each)):
        return reply.body, "updated"
    advice = "Use --apply to update it"
    if each.is_workload and outcome_of(each.present):
        advice = "It has ended: `jobtape rerun` runs it again, and `jobtape stop` frees its name"
    differs = ", differs from this manifest," if each.differs_from_existing else ""
    (warn if differs else inform)(f"{each} exists already{differs} and is left as it is. {advice}.")
    return each.present, "exists"


async def _create_or_update(
    cluster: Cluster, each: Planned, *, dry_run: bool = False, may_lack_others: bool = False
) -> Reply | None:
    """Create the object, or update the existing one. Return None if its name is taken."""
    try:
        if each.present:
            reply = await cluster.apply(each.manifest, each.present, dry_run=dry_run)
        else:
            reply = await cluster.create(each.manifest, dry_run=dry_run)
    except KubeError as error:
        if error.status == CONFLICT and not each.present and each.manifest["metadata"].get("name"):
            return None
        if may_lack_others and re.search(r"serviceaccount .* not found|was found", error.detail):
            return None
        raise _refusal(each, error) from None
    for header in () if dry_run else reply.warnings:
        if quoted := _WARNING.fullmatch(header):
            with suppress(ValueError):
                warn(f"{each}: the API server warns: {json.loads(quoted[1])}")
    return reply


def _refusal(each: Planned, error: KubeError) -> JobtapeError:
    detail = one_line(error.detail)
    if each.present and re.search("field is immutable|updates may not change", detail):
        return JobtapeError(
            f"{each} exists, and Kubernetes does not let this part of it change. Delete it first, "
            "for example with `jobtape stop`, or choose another name."
        )
    if isinstance(error, NotFoundError):
        return UsageError(
            f"Cannot create {each}: {detail}. Create what is missing, or choose another namespace "
            "with -n."
        )
    if error.status in (400, 422):
        return UsageError(f"The API server refuses {each}: {detail}. Correct the manifest.")
    if isinstance(error, ForbiddenError):
        return JobtapeError(f"The API server refuses {each}: {detail}.")
    return error


async def _find(cluster: Cluster, wanted: Reference) -> Json | None:
    """Look up an object. Being forbidden counts as not found: a user may create but not read."""
    with suppress(ForbiddenError):
        return await cluster.find(wanted)
    return None


class _CoreObjects:
    """Looks up Secrets, ConfigMaps and claims: among the planned objects, then in the cluster."""

    def __init__(self, cluster: Cluster, planned: list[Planned]) -> None:
        self._cluster = cluster
        self._known: dict[Reference, Json | None] = {
            each.reference: each.manifest for each in reversed(planned)
        }

    async def find(self, namespace: str, kind: str, name: str) -> Json | None:
        wanted = Reference("v1", kind, namespace, name)
        if wanted not in self._known:
            self._known[wanted] = await self._cluster.find(wanted)
        return self._known[wanted]


def _result(found: Json, namespace: str, action: str) -> Submission:
    labels = (dig(each.body, "metadata", "labels", RUN_LABEL) for each in templates_of(found))
    reference = Reference.to(found)
    return Submission(
        namespace=namespace,
        name=next(filter(None, labels), reference.name),
        workload=str(reference),
        uid=reference.uid,
        action=action,
    )
