"""Grants sidecars their permissions, with RBAC objects that all runs in a namespace share.

A Role is named after its rules and a RoleBinding after its account, so neither is ever changed,
and two submissions at one time cannot undo each other's work.
"""

import hashlib
from contextlib import suppress

from jobtape.injection.injected import monitors_resources, templates_of
from jobtape.injection.rbac import METRICS, binding, role, rules_of
from jobtape.workloads.session import inform, warn
from jobtape.workloads.submit.plan import Planned
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.changes import CONFLICT, Cluster, Reference
from jobtape_monitors.kube.errors import ForbiddenError, KubeError
from jobtape_monitors.kube.policies import account_may_read_logs


async def add_metrics(cluster: Cluster, planned: list[Planned]) -> None:
    """Let the sidecars read their pods' CPU and memory too, where the caller may grant that."""
    allowed: dict[str, bool] = {}  # by namespace
    for each in planned:
        if each.grant.accounts and any(map(monitors_resources, templates_of(each.manifest))):
            if each.namespace not in allowed:
                allowed[each.namespace] = await cluster.kube.may("get", METRICS, each.namespace)
            each.grant.reads_metrics |= allowed[each.namespace]


class SidecarPermissions:
    """Creates the Roles and RoleBindings of one submission, and sends each of them only once."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._existing: set[Reference] = set()

    async def grant(self, workload: Planned, created: Json | None = None) -> None:
        """Bind a workload's service accounts. Call this before creating it, and again after.

        The second call, with the `created` object, binds the accounts that its operator makes.
        Those are deleted with the workload, and so are their bindings.
        """
        grant, namespace = workload.grant, workload.namespace
        rules = rules_of(grant)
        role_name = f"jobtape-sidecar-{_short_hash(repr(rules))}"
        accounts = grant.made_accounts if created else grant.accounts - grant.made_accounts
        for account in sorted(accounts):
            metadata: Json = {"name": f"{role_name}-{account[:200]}", "namespace": namespace}
            if created:
                metadata["name"] += f"-{_short_hash(created['metadata']['uid'])}"
                metadata["ownerReferences"] = [Reference.to(created).as_owner()]
            try:
                await self._create_if_missing(
                    role({"name": role_name, "namespace": namespace}, rules)
                )
                if await self._create_if_missing(binding(metadata, role_name, [account])):
                    inform(
                        f"The service account {account} can now read "
                        f"{', '.join([*grant.readable, *grant.gettable])} in {namespace}, as the "
                        "sidecar requires. So can any other pod that uses this account."
                    )
            except ForbiddenError as error:
                await _continue_without_granting(
                    self._cluster, namespace, account, error, may_fail=not created
                )

    async def _create_if_missing(self, wanted: Json) -> bool:
        """Create the object, and return whether it is new."""
        reference = Reference.to(wanted)
        if reference in self._existing:
            return False
        is_new = True
        try:
            await self._cluster.create(wanted)
        except KubeError as error:
            if error.status != CONFLICT:
                raise
            is_new = False
        self._existing.add(reference)
        return is_new


async def _continue_without_granting(
    cluster: Cluster, namespace: str, account: str, error: ForbiddenError, *, may_fail: bool
) -> None:
    """Handle a user who may not create RBAC. The account may have permissions from the chart.

    Fail only if it is known to lack them, and warn if that cannot be checked.
    """
    has_permissions = None
    with suppress(ForbiddenError):
        has_permissions = await account_may_read_logs(cluster.kube, namespace, account)
    cause = f"You are not allowed to grant the sidecar its permissions: {error.detail}."
    if has_permissions is False and may_fail:
        raise JobtapeError(
            f"{cause} Ask an administrator to grant them with the Helm chart, or use a collector "
            "together with --files-only."
        )
    if not has_permissions:
        warn(
            f"{cause} Unless the service account {account} already has them, no logs will be "
            "recorded. If it does, give --no-rbac to hide this message."
        )


def _short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
