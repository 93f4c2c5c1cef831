"""Reads a namespace's LimitRanges, and checks its service accounts' permissions."""

from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.client import Kube, Request
from jobtape_monitors.kube.paths import checked_name


async def limit_ranges(kube: Kube, namespace: str) -> list[Json]:
    return await kube.list(f"/api/v1/namespaces/{checked_name(namespace, 'namespace')}/limitranges")


async def account_may_read_logs(kube: Kube, namespace: str, account: str) -> bool:
    """Tell whether a service account may read pod logs. Raises ForbiddenError if we may not ask."""
    action = {"verb": "get", "resource": "pods", "subresource": "log", "namespace": namespace}
    groups = [
        "system:authenticated",
        "system:serviceaccounts",
        f"system:serviceaccounts:{namespace}",
    ]
    user = f"system:serviceaccount:{namespace}:{account}"
    spec = {"resourceAttributes": action, "user": user, "groups": groups}
    path = f"/apis/authorization.k8s.io/v1/namespaces/{namespace}/localsubjectaccessreviews"
    review = {"metadata": {"namespace": namespace}, "spec": spec}
    return bool((await kube.call(Request("POST", path, {}, review))).body["status"]["allowed"])
