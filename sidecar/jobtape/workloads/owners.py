"""Follows owner references from a pod up to the workload that the user submitted."""

from collections.abc import Mapping
from contextlib import suppress
from itertools import pairwise

from jobtape.injection.kinds.table import KINDS
from jobtape_archive.model.fields import Json, controller_of, dig
from jobtape_monitors.kube.changes import Cluster, Reference, UnknownKindError
from jobtape_monitors.kube.errors import ForbiddenError

_MAX_OWNERS = 6
# A driver makes the executors, and a leader the StatefulSet of its workers.
_WORKS_THROUGH_PODS = ("SparkApplication", "LeaderWorkerSet")


class Owners:
    """Looks up owners among the `recorded` objects, which are by UID, and then in the cluster."""

    def __init__(self, cluster: Cluster | None, recorded: Mapping[str, Json] | None = None) -> None:
        self._cluster = cluster
        self._known: dict[str, Json | None] = dict(recorded or {})

    async def look_up(self, wanted: Reference) -> Json | None:
        """Return the object, or None if it is gone or may not be read."""
        if wanted.uid not in self._known:
            self._known[wanted.uid] = None
            with suppress(ForbiddenError, UnknownKindError):
                self._known[wanted.uid] = (
                    await self._cluster.find(wanted) if self._cluster else None
                )
        return self._known[wanted.uid]

    async def chain(self, found: Json) -> list[Reference]:
        """Return the object itself and then its owners, as far up as they can be seen."""
        chain, owned = [Reference.to(found)], found
        while len(chain) <= _MAX_OWNERS and (owner := _owner_of(owned)):
            names = (owner["apiVersion"], owner["kind"], chain[0].namespace, owner["name"])
            chain.append(Reference(*names, owner["uid"]))
            owned = await self.look_up(chain[-1]) or {}
        return chain

    async def is_below(self, found: Json, workload: Reference) -> bool:
        """Tell whether an object is the workload, or belongs to it."""
        if dig(_owner_of(found), "uid") == workload.uid:
            return True
        return any(each.uid == workload.uid for each in await self.chain(found))


def workload_in(chain: list[Reference]) -> Reference:
    """Return the owner in a pod's chain that is its run's workload."""
    pod, *owners = chain
    if not owners or owners[0].kind == "Node":
        return pod
    workload = owners[0]
    for index, (child, owner) in enumerate(pairwise(chain)):
        kind = KINDS.get(owner.group_and_kind)
        if owner.kind == "Pod" and any(x.kind in _WORKS_THROUGH_PODS for x in owners[index:]):
            continue
        # Any other owner only submitted this workload, and may have other runs too.
        if not kind or kind.is_pattern or child.kind not in ("Pod", *kind.makes):
            break
        workload = owner
        if owner.kind == "Pod":
            break
    return workload


def _owner_of(found: Json) -> Json | None:
    """Return its controller. Spark's operator has not always marked itself as that."""
    others = dig(found, "metadata", "ownerReferences") or []
    of_spark = (each for each in others if each.get("kind") == "SparkApplication")
    return controller_of(found) or next(of_spark, None)
