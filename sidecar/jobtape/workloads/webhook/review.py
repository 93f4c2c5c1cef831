"""Answers one admission request. The answer always admits: a job matters more than its record."""

import base64
import logging
import re
from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

import orjson

from jobtape.injection.fields import Notices, Path, unshared
from jobtape.injection.injected import sidecar_in, templates_of
from jobtape.injection.objects import inject_object
from jobtape.injection.pod.policy import Policy
from jobtape.injection.workload import describe
from jobtape.settings import SETTINGS, SidecarConfig
from jobtape.workloads.webhook.applying import forget_default_grace, with_sidecars_as_applied
from jobtape.workloads.webhook.scope import is_ours_to_admit
from jobtape.workloads.webhook.updates import after_update
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.fields import Json

log = logging.getLogger("jobtape.webhook")

_FLAG = re.compile(r"(?<![\w-])--([a-z][a-z-]*[a-z])")


@dataclass(frozen=True)
class Injector:
    """The webhook's settings."""

    config: SidecarConfig
    policy_of: Callable[[str], Awaitable[Policy | None]]  # a namespace
    with_rights: Collection[str] | None = None  # the namespaces that have RBAC, if known

    async def answer(self, request: Json) -> Json:
        """Return the `response` of an AdmissionReview."""
        notices, response = Notices(), {"uid": request["uid"], "allowed": True}
        try:
            if is_ours_to_admit(request):
                admitted = with_sidecars_as_applied(await self._admitted(request, notices))
                response |= _patch(request["object"], admitted)
            warnings = list(notices)
        except JobtapeError as error:
            warnings = [f"not injected. {error}"]
        except Exception as error:
            log.warning("A request could not be understood.", exc_info=True)
            warnings = [
                f"not injected. The webhook failed with {type(error).__name__}. See its log."
            ]
        if warnings:
            response["warnings"] = [one_line(f"jobtape: {_as_annotations(x)}") for x in warnings]
        return response

    async def _admitted(self, request: Json, notices: Notices) -> Json:
        found: Json = request["object"]
        namespace, has_sidecar = request.get("namespace") or "default", _has_sidecar(found)
        if request.get("operation") == "UPDATE" and found["kind"] != "Pod":
            bare, configs = after_update(found, request["oldObject"], self.config)
            if configs is None:
                return bare
        elif request.get("operation") == "CREATE" and not has_sidecar:
            bare, configs = unshared(found), {}
            forget_default_grace(bare)
        else:
            return found
        try:
            injected = await self._inject(bare, namespace, configs, notices)
        except UsageError as error:  # store it with no sidecar, rather than with part of one
            notices.not_injected(describe(found), str(error))
            injected = bare
        return injected if has_sidecar or _has_sidecar(injected) else found

    async def _inject(
        self, found: Json, namespace: str, configs: dict[Path, SidecarConfig], notices: Notices
    ) -> Json:
        policy = await self.policy_of(namespace)
        injected, grant = inject_object(found, (), self.config, notices, policy, configs)
        if grant.accounts and self.with_rights is not None and namespace not in self.with_rights:
            notices.add(
                describe(found),
                f"{namespace} is not in the chart's `namespaces`, so the sidecar may lack "
                "permissions and store only output files.",
            )
        return injected


def _has_sidecar(workload: Json) -> bool:
    return any(map(sidecar_in, templates_of(workload)))


def _patch(before: Json, after: Json) -> Json:
    changed = [key for key in ("metadata", "spec") if after.get(key) != before.get(key)]
    patch = [{"op": "add", "path": f"/{key}", "value": after[key]} for key in changed]
    encoded = base64.b64encode(orjson.dumps(patch)).decode()
    return {"patchType": "JSONPatch", "patch": encoded} if patch else {}


def _as_annotations(text: str) -> str:
    """Name each setting as its annotation, since the user ran no command of ours."""

    def annotation(flag: re.Match[str]) -> str:
        return f"jobtape/{flag[1]}" if flag[1].replace("-", "_") in SETTINGS else flag[0]

    return _FLAG.sub(annotation, text)
