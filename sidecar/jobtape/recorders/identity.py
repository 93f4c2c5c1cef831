"""Identifies a pod's run and submission, in the cases where its labels are not enough."""

import ast
import asyncio
import os
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json, controller_of
from jobtape_archive.model.identity import identify, is_of_a_ray_job
from jobtape_archive.model.pods import PodInfo
from jobtape_monitors.kube.client import Kube, connect
from jobtape_monitors.kube.paths import pod_path
from jobtape_monitors.objects.related import RelatedObjectCache

POD_FILES = Path("/var/run/jobtape/pod")
_LOOKUP_SECONDS = 5


async def identify_in_cluster(kube: Kube | None, pod: Json) -> PodInfo:
    """Identify a pod. For a RayJob's pod, read its owner to find the submission, if permitted."""
    info, reference = identify(pod, clock.now()), controller_of(pod)
    if kube and reference and is_of_a_ray_job(pod):
        with suppress(JobtapeError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                for owner in await RelatedObjectCache(kube).owner(info.namespace, reference):
                    return replace(info, submission=(controller_of(owner) or {}).get("uid", ""))
    return info


async def identify_own_pod(bare: Json) -> PodInfo:
    """Identify the pod that `own_pod` returned, and ask the API server for its submission."""
    info = identify(bare, clock.now())
    if not info.submission:
        with suppress(JobtapeError, TimeoutError):
            async with asyncio.timeout(2 * _LOOKUP_SECONDS), connect() as kube:
                pod = await kube.get(pod_path(info.namespace, info.name))
                if pod["metadata"]["uid"] == info.uid:
                    return await identify_in_cluster(kube, pod)
    return info


def own_pod(folder: Path = POD_FILES) -> Json:
    """Return this pod's metadata from the downward API. Missing values are empty."""
    return {
        "metadata": {
            "name": os.environ.get("JOBTAPE_POD", ""),
            "namespace": os.environ.get("JOBTAPE_NAMESPACE", ""),
            "uid": os.environ.get("JOBTAPE_POD_UID", ""),
            "labels": _pairs(folder / "labels"),
            "annotations": _pairs(folder / "annotations"),
        },
    }


def _pairs(file: Path) -> dict[str, str]:
    # The kubelet writes lines of key="value", with Go's escapes, all of which Python shares.
    try:
        lines = file.read_text(encoding="utf-8", errors="replace").split("\n")
    except OSError:
        return {}
    pairs = (line.partition("=") for line in lines if line)
    return {key: ast.literal_eval(quoted) for key, _, quoted in pairs}
