"""`submit` asks the API server once for what the workloads of a file share."""

from collections import Counter
from types import SimpleNamespace

import pytest

from jobtape.injection.fields import Notices
from jobtape.injection.objects import inject_object
from jobtape.settings import SidecarConfig
from jobtape.workloads.submit.create import create, preflight
from jobtape.workloads.submit.permissions import add_metrics
from jobtape.workloads.submit.plan import Planned
from jobtape_archive.errors import JobtapeError

KEYS = {"stringData": {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}}


class CountingCluster:
    """Accepts every object, has the store's Secret in some namespaces, and counts requests."""

    def __init__(self, *with_secret):
        self.kube, self.requests, self._with_secret = self, Counter(), with_secret

    async def may(self, verb, resource, namespace):
        self.requests["may", resource, namespace] += 1
        return True

    async def find(self, wanted):
        self.requests["find", wanted.kind, wanted.namespace] += 1
        return KEYS if wanted.kind == "Secret" and wanted.namespace in self._with_secret else None

    async def create(self, new, *, dry_run=False):
        self.requests["create", new["kind"], new["metadata"]["namespace"]] += not dry_run
        return SimpleNamespace(body=new, warnings=[])


def planned_job(namespace, name, account="default"):
    spec = {"serviceAccountName": account, "containers": [{"name": "main", "image": "train"}]}
    job = {
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"namespace": namespace, "name": name},
        "spec": {"template": {"spec": spec}},
    }
    config = SidecarConfig(image="jobtape", store="s3://runs", store_secret="keys")
    manifest, grant = inject_object(job, (), config, Notices())
    return Planned(manifest, namespace, grant, is_workload=True)


async def test_what_workloads_share_is_requested_once_in_each_namespace():
    cluster = CountingCluster("ml", "etl")
    planned = [planned_job("ml", "a"), planned_job("ml", "b"), planned_job("ml", "c", "trainer")]
    planned.append(planned_job("etl", "a"))

    await preflight(cluster, planned)
    await add_metrics(cluster, planned)
    await create(cluster, planned)

    for namespace, accounts, jobs in [("ml", 2, 3), ("etl", 1, 1)]:
        assert cluster.requests["find", "Secret", namespace] == 1
        assert cluster.requests["may", "pods.metrics.k8s.io", namespace] == 1
        assert cluster.requests["create", "Role", namespace] == 1
        assert cluster.requests["create", "RoleBinding", namespace] == accounts
        assert cluster.requests["create", "Job", namespace] == jobs
    assert all(each.grant.reads_metrics for each in planned)


async def test_the_stores_secret_may_come_in_the_same_file_but_not_from_another_namespace():
    metadata = {"namespace": "ml", "name": "keys"}
    secret = Planned({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, **KEYS}, "ml")
    planned = [planned_job("ml", "a"), planned_job("etl", "b"), planned_job("etl", "c"), secret]

    with pytest.raises(JobtapeError, match="the store's Secret keys is not in") as refusal:
        await preflight(CountingCluster(), planned)

    named = [line.partition(":")[0] for line in str(refusal.value).splitlines()[:-1]]
    assert named == ["Job/b", "Job/c"]
