"""Creates, updates and deletes objects of any kind. No recorder may import this."""

import re
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_monitors.kube.client import Kube, Reply, Request
from jobtape_monitors.kube.errors import KubeError, NotFoundError
from jobtape_monitors.kube.paths import api_path, checked_name, top_level_resources

CONFLICT = 409
_MANAGER = "jobtape"
_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]*/)?v[a-z0-9]+")
_PATH_SEGMENT = re.compile(r"(?!\.\.?\Z)[^/%\0-\x1f\ud800-\udfff]+")


class UnknownKindError(UsageError):
    def __init__(self, api_version: str, kind: str) -> None:
        super().__init__(
            f"The cluster has no kind {kind} in {api_version}. Check the spelling and the kubectl "
            "context, or install the operator that provides this kind."
        )


class Reference(NamedTuple):
    """Names an object. With a `uid`, it does not match a later object of the same name."""

    api_version: str
    kind: str
    namespace: str
    name: str
    uid: str = ""

    @classmethod
    def to(cls, found: Json) -> "Reference":
        names = (dig(found, "metadata", key) or "" for key in ("namespace", "name", "uid"))
        return cls(found["apiVersion"], found["kind"], *names)

    @property
    def group_and_kind(self) -> tuple[str, str]:
        return self.api_version.rpartition("/")[0], self.kind

    def as_owner(self) -> Json:
        """Return it as an item of `ownerReferences`."""
        return {
            "apiVersion": self.api_version,
            "kind": self.kind,
            "name": self.name,
            "uid": self.uid,
        }

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


class Cluster:
    """Works on objects by their kind, with the caller's own credentials."""

    def __init__(self, kube: Kube) -> None:
        self.kube = kube
        self._resources: dict[str, list[Json]] = {}  # by API version

    async def is_namespaced(self, api_version: str, kind: str) -> bool:
        return bool((await self._resource(api_version, kind))["namespaced"])

    async def collection(self, of: Reference) -> str:
        """Return the path under which such objects are listed. Raises UnknownKindError."""
        resource, path = await self._resource(of.api_version, of.kind), api_path(of.api_version)
        if resource["namespaced"]:
            path += f"/namespaces/{checked_name(of.namespace, 'namespace')}"
        return f"{path}/{resource['name']}"

    async def find(self, wanted: Reference) -> Json | None:
        try:
            found = await self.kube.get(await self._path(wanted))
        except NotFoundError:
            return None
        return found if wanted.uid in ("", found["metadata"].get("uid")) else None

    async def create(self, new: Json, *, dry_run: bool = False) -> Reply:
        path = await self.collection(Reference.to(new))
        request = Request("POST", path, _write_options(dry_run), new)
        # With a name, a repeat can only conflict. With generateName it would make a second one.
        is_repeatable = dry_run or bool(dig(new, "metadata", "name"))
        return await self.kube.call(request, is_repeatable=is_repeatable)

    async def apply(self, wanted: Json, present: Json, *, dry_run: bool = False) -> Reply:
        """Update an object by server-side apply, which also removes what `wanted` has dropped."""
        path = await self._path(Reference.to(present))
        if not dry_run:
            await self._own_what_was_created(path, present)
        options = {**_write_options(dry_run), "force": True}
        request = Request("PATCH", path, options, wanted, "application/apply-patch+yaml")
        return await self.kube.call(request)

    async def patch_metadata(self, of: Reference, fields: Json) -> None:
        """Merge fields into an object's metadata, unless it has gone."""
        # The server treats the UID as a precondition.
        patch = {"metadata": {**fields, "uid": of.uid}}
        request = Request("PATCH", await self._path(of), {}, patch, "application/merge-patch+json")
        await self._unless_gone(request)

    async def delete(
        self, of: Reference, *, grace_period: int | None = None, dry_run: bool = False
    ) -> None:
        """Begin to delete an object and what it owns, unless it has gone."""
        options = {
            "preconditions": {"uid": of.uid},
            "propagationPolicy": "Background",
            "gracePeriodSeconds": grace_period,
            "dryRun": ["All"] if dry_run else [],
        }
        await self._unless_gone(Request("DELETE", await self._path(of), {}, options))

    async def _unless_gone(self, request: Request) -> None:
        try:
            await self.kube.call(request)
        except KubeError as error:
            is_a_namesake = error.status == CONFLICT or "metadata.uid" in error.detail
            if not (is_a_namesake or isinstance(error, NotFoundError)):
                raise

    async def _own_what_was_created(self, path: str, present: Json) -> None:
        """Relabel the managed fields of our `create` as those of an apply.

        Server-side apply removes only the fields that an earlier apply set.
        """
        entries = present["metadata"].get("managedFields") or []
        ours = [index for index, each in enumerate(entries) if each.get("manager") == _MANAGER]
        if [entries[index].get("operation") for index in ours] == ["Update"]:
            entry = f"/metadata/managedFields/{ours[0]}"
            patch = [
                {"op": "test", "path": f"{entry}/manager", "value": _MANAGER},
                {"op": "replace", "path": f"{entry}/operation", "value": "Apply"},
            ]
            await self.kube.call(Request("PATCH", path, {}, patch, "application/json-patch+json"))

    async def _path(self, of: Reference) -> str:
        if not _PATH_SEGMENT.fullmatch(of.name):
            raise UsageError(f"{of.name!r:.80} cannot be the name of a {of.kind}. Correct it.")
        return f"{await self.collection(of)}/{of.name}"

    async def _resource(self, api_version: str, kind: str) -> Json:
        if api_version not in self._resources and _API_VERSION.fullmatch(api_version):
            try:
                listed = await self.kube.get(api_path(api_version))
            except NotFoundError:
                listed = {}
            self._resources[api_version] = top_level_resources(listed)
        for resource in self._resources.get(api_version, []):
            if resource["kind"] == kind:
                return resource
        raise UnknownKindError(api_version, kind)


def _write_options(dry_run: bool) -> Json:
    # Without strictness, an old CRD would drop the field that makes a sidecar native.
    return {
        "fieldManager": _MANAGER,
        "fieldValidation": "Strict",
        "dryRun": "All" if dry_run else None,
    }
