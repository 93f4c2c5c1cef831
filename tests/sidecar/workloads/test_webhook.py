"""The webhook's answers, with no cluster."""

import base64
import json
import random
from copy import deepcopy

import pytest
from aiohttp.test_utils import TestClient, TestServer

from jobtape import inject
from jobtape.injection.pod.policy import Policy
from jobtape.workloads.webhook.review import Injector
from jobtape.workloads.webhook.server import MAX_BYTES, application
from tests.support.definitions import objects
from tests.support.manifests import (
    PUBLIC,
    config,
    inject_text,
    pod,
    pod_specs,
    sidecars,
    template,
    workload,
)

SETTINGS = {
    "outputs": "/outputs",
    "trainer": "huggingface",
    "restore": True,
    "store_secret": "keys",
}
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
FILLED_IN = {"dnsPolicy": "ClusterFirst", "schedulerName": "s", "terminationGracePeriodSeconds": 30}


def injector(with_rights=None, **settings):
    async def no_policy(namespace):
        return Policy()

    return Injector(config(**settings), no_policy, with_rights)


async def admit(found, old=None, namespace="ml", **settings):
    """What the API server would store, and the warnings."""
    request = {"uid": "1", "namespace": namespace, "object": deepcopy(found), "oldObject": old}
    response = await injector(**settings).answer(
        request | {"operation": "UPDATE" if old else "CREATE"}
    )
    assert (response["uid"], response["allowed"]) == ("1", True)
    patch = json.loads(base64.b64decode(response.get("patch", "W10=")))
    stored = found and found | {each["path"][1:]: each["value"] for each in patch}
    return stored, "\n".join(response.get("warnings", []))


def job(annotations=None, **spec):
    return workload(
        "batch/v1", "Job", {"template": template(**spec)}, annotations=annotations or {}
    )


def deployment(annotations=None, **spec):
    return job(annotations, **spec) | {"apiVersion": "apps/v1", "kind": "Deployment"}


def torch_job(**spec):
    replicas = {"Master": {"template": template("pytorch", **spec)}}
    return workload("kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": replicas})


@pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.name)
async def test_the_result_is_that_of_inject(path):
    text = path.read_text(encoding="utf-8-sig") + "\n"
    expected = objects(inject_text(text, **SETTINGS, rbac=False)[0])

    assert [(await admit(each, **SETTINGS))[0] for each in objects(text)] == expected


async def test_annotations_override_the_charts_settings_and_notices_become_warnings():
    annotations = {
        "jobtape/outputs": "/out",
        "jobtape/trainer": "lightning",
        "jobtape/sync-interval": "5",
    }

    stored, warnings = await admit(job(annotations), sync_interval=60)

    assert {"--outputs=/out", "--trainer=lightning", "--sync-interval=5"} <= {
        *sidecars(stored)[0]["args"]
    }
    assert "Change the period with jobtape/grace-period." in warnings


async def test_a_namespace_with_no_rights_is_warned_of():
    assert "ml is not in the chart's `namespaces`" in (await admit(job(), with_rights=["other"]))[1]
    assert "`namespaces`" not in (await admit(job(), with_rights=["ml"]))[1]


@pytest.mark.parametrize(
    ("owner", "made", "is_injected"),
    [
        ("batch/v1 Job", pod(), False),
        ("apps/v1 Deployment", deployment() | {"kind": "ReplicaSet"}, False),
        ("argoproj.io/v1alpha1 Workflow", pod(), False),
        ("kubeflow.org/v1 Notebook", pod(), True),
        ("keda.sh/v1alpha1 ScaledJob", job(), True),
        ("batch/v1 Job", job(), True),
        ("v1 Pod", job(), True),
        ("trainer.kubeflow.org/v1alpha1 TrainJob", job(), True),
    ],
)
async def test_it_admits_the_workload_where_the_kind_is_known_and_else_what_that_makes(
    owner, made, is_injected
):
    reference = dict(zip(("apiVersion", "kind"), owner.split(), strict=True))
    made = made | {"metadata": {"ownerReferences": [reference | {"controller": True}]}}

    assert bool(sidecars((await admit(made))[0])) == is_injected


async def test_it_leaves_alone_the_systems_pods_and_what_is_injected_already():
    own, mirror = inject(job(), config(image="another")), pod({"kubernetes.io/config.mirror": "1"})

    assert await admit(job(), namespace="kube-system") == (job(), "")
    assert await admit(mirror) == (mirror, "")
    assert await admit(own) == (own, "")


async def test_the_servers_default_grace_period_counts_as_none_unless_it_was_applied():
    async def period(manifest):
        stored, _ = await admit(manifest, outputs="/out")
        return stored["spec"]["template"]["spec"]["terminationGracePeriodSeconds"]

    applied = {LAST_APPLIED: json.dumps(FILLED_IN)}

    assert await period(job(**FILLED_IN)) == 300
    assert await period(job(applied, **FILLED_IN)) == 30


@pytest.mark.parametrize("make", [job, deployment, torch_job])
async def test_the_same_manifest_again_changes_nothing_though_the_chart_has(make):
    manifest = make(**FILLED_IN, initContainers=[{"name": "prepare"}], volumes=[{"name": "own"}])
    old, _ = await admit(manifest, **SETTINGS)

    assert await admit(manifest, old, image="newer") == (old, "")
    assert await admit(old, old, image="newer") == (old, "")


@pytest.mark.parametrize("make", [deployment, torch_job])
@pytest.mark.parametrize("form", ["native", "classic"])
async def test_a_changed_template_gets_back_what_it_lost_of_its_sidecar(make, form):
    def manifest(disk):
        return make(**FILLED_IN, nodeSelector={"disk": disk}, initContainers=[{"name": "prepare"}])

    old, _ = await admit(manifest("slow"), **SETTINGS, sidecar=form)
    expected, _ = await admit(manifest("fast"), **SETTINGS, sidecar=form)

    assert (await admit(manifest("fast"), old, image="newer"))[0] == expected
    assert (await admit(expected, old, image="newer"))[0] == expected


async def test_a_sidecar_whose_volume_is_taken_away_is_made_anew():
    mounted = deployment(volumes=[{"name": "disk", "emptyDir": {}}])
    mounted["spec"]["template"]["spec"]["containers"][0]["volumeMounts"] = [
        {"name": "disk", "mountPath": "/out"}
    ]
    old, _ = await admit(mounted, outputs="/out")

    assert (await admit(deployment(), old, outputs="/out"))[0] == inject(
        deployment(), config(outputs="/out")
    )


@pytest.mark.parametrize("make", [deployment, torch_job])
async def test_a_sidecar_is_fitted_anew_to_a_job_that_gains_a_volume_and_a_user(make):
    changed = make(volumes=[{"name": "disk", "emptyDir": {}}], securityContext={"runAsUser": 1000})
    pod_specs(changed)[0]["containers"][0]["volumeMounts"] = [{"name": "disk", "mountPath": "/out"}]
    old, _ = await admit(make(), outputs="/out")

    assert (await admit(changed, old, outputs="/out"))[0] == inject(changed, config(outputs="/out"))


async def test_a_sidecar_that_is_made_anew_keeps_its_own_settings_and_takes_the_charts_release():
    own = {"store": "pvc://mine/runs", "outputs": ["/a", "/b"], "monitor_spec": False, "run": "r"}
    own |= {"store_env": "A=$1", "store_ca": "ca", "store_secret": "mine", "grace_period": 7}
    old = inject(deployment(), config(**own, image="registry:5000/jobtape:1"))
    annotations = {"jobtape/sync-interval": "5"}
    new = old | {"metadata": deployment(annotations)["metadata"]}

    stored, _ = await admit(new, old, image="registry:5000/jobtape:2")

    assert stored == inject(deployment(annotations), config(**own, image="registry:5000/jobtape:2"))


async def test_a_removed_annotation_goes_back_to_the_charts_setting():
    old, _ = await admit(deployment({"jobtape/outputs": "/out", "jobtape/trainer": "deepspeed"}))

    assert (await admit(deployment(), old))[0] == inject(deployment(), config())


async def test_setting_every_image_leaves_the_sidecar_its_own():
    old, _ = await admit(deployment())
    new = deepcopy(old)
    for each in (*sidecars(new), *pod_specs(new)[0]["containers"]):
        each["image"] = "trainer:2"

    assert sidecars((await admit(new, old))[0]) == sidecars(old)


async def test_a_jobs_template_is_never_changed_by_an_update():
    by_hand = {
        "name": "jobtape",
        "command": ["jobtape", "sidecar"],
        "args": ["--container-id", "main"],
    }
    own = job(initContainers=[by_hand])
    created, _ = await admit(job(**FILLED_IN), outputs="/out")
    applied = job({LAST_APPLIED: json.dumps(FILLED_IN)}, **FILLED_IN)

    assert await admit(own, own) == (own, "")
    assert (await admit(applied, created))[0]["spec"] == created["spec"]


async def test_an_apply_of_a_custom_resource_is_told_of_the_sidecar_so_as_to_take_it_out_whole():
    manifest = torch_job(volumes=[{"name": "own"}])
    sent = manifest | {
        "metadata": {"name": "train", "annotations": {LAST_APPLIED: json.dumps(manifest)}}
    }

    stored, _ = await admit(sent, **SETTINGS)

    assert json.loads(stored["metadata"]["annotations"][LAST_APPLIED])["spec"] == stored["spec"]
    assert (await admit(sent, stored))[0] == (await admit(stored, stored))[0] == stored


async def test_an_older_workload_gains_a_sidecar_only_with_new_pods_of_its_own_making():
    scaled = deployment()
    scaled["spec"]["replicas"] = 3

    assert not sidecars((await admit(scaled, deployment()))[0])
    assert not sidecars((await admit(job(nodeSelector={"queue": "a"}), job()))[0])
    assert sidecars((await admit(deployment(nodeSelector={"disk": "fast"}), deployment()))[0])


async def test_annotations_change_or_remove_a_deployments_sidecar():
    old, _ = await admit(deployment())

    def annotated(key, value):
        return old | {"metadata": {"name": "train", "annotations": {f"jobtape/{key}": value}}}

    assert (
        "--outputs=/new" in sidecars((await admit(annotated("outputs", "/new"), old))[0])[0]["args"]
    )
    assert (await admit(annotated("skip", "true"), old))[0]["spec"] == deployment()["spec"]


async def test_nonsense_anywhere_is_admitted():
    def places(value):
        keys = (
            value
            if isinstance(value, dict)
            else range(len(value))
            if isinstance(value, list)
            else []
        )
        return [place for key in keys for place in [(value, key), *places(value[key])]]

    chance, warned = random.Random(1), 0
    for _ in range(300):
        old = inject(job(), config(**SETTINGS))
        manifest = deepcopy(chance.choice([old, job()]))
        parent, key = chance.choice(places(manifest))
        parent[key] = chance.choice([None, 7, "\x1b[2J", [], {}, [None], {"a": []}])

        _, warnings = await admit(manifest, chance.choice([old, None]), **SETTINGS)

        warned += "not injected" in warnings
        assert "\x1b" not in warnings
    assert warned
    assert (await admit(None))[0] is None


async def test_over_http_what_is_no_review_or_too_large_is_refused():
    review = {"request": {"uid": "1", "operation": "CREATE", "object": job()}}

    async def endless():
        for _ in range(2 * MAX_BYTES >> 16):
            yield bytes(1 << 16)

    async with TestClient(TestServer(application(injector()))) as client:
        bodies = (b"{", b"[]", b"[" * 10**6, b'{"request": {}}', bytes(MAX_BYTES + 1), endless())
        statuses = [(await client.post("/mutate", data=body)).status for body in bodies]
        answer = await (await client.post("/mutate", json=review)).json()

    assert statuses == [400, 400, 400, 400, 413, 413]
    assert (answer["kind"], answer["response"]["patchType"]) == ("AdmissionReview", "JSONPatch")
