"""Which new pods resume from an earlier pod's checkpoint, where labels alone cannot tell."""

import asyncio

import pytest

from jobtape import inject
from jobtape.recorders.identity import identify_own_pod
from jobtape.recorders.restore.choose import restore
from jobtape_archive.store.client import open_store
from tests.support.manifests import config, template, workload
from tests.support.outputs import tree, write

SAVES = {"checkpoints": "step-*", "checkpoint_marker": "done"}
SAVED = {"step-1/model": b"weights", "step-1/done": b""}


def submitted(kind, uid):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "train", "uid": uid}}


def ray_job(server, uid, suffix):
    """Make the head pod of a new cluster, with the labels of the injected template."""
    spec = {"rayClusterSpec": {"headGroupSpec": {"template": template()}}}
    injected = inject(workload("ray.io/v1", "RayJob", spec), config())
    labels = injected["spec"]["rayClusterSpec"]["headGroupSpec"]["template"]["metadata"]["labels"]
    name = f"train-raycluster-{suffix}" if suffix == "first" else f"train-{suffix}"  # old and new
    cluster = server.create("RayCluster", name, owner=submitted("RayJob", uid))
    labels |= {"ray.io/cluster": name, "ray.io/node-type": "head"}
    return server.create_pod(f"{name}-head", labels=labels, owner=cluster)


def spark(server, uid, suffix):
    labels = {"sparkoperator.k8s.io/app-name": "train", "spark-role": "driver"}
    labels["sparkoperator.k8s.io/submission-id"] = suffix
    owner = submitted("SparkApplication", uid)
    return server.create_pod(f"train-{suffix}", labels=labels, owner=owner)


def pytorch_job(server, uid, suffix):
    labels = {"training.kubeflow.org/job-name": "train"}
    return server.create_pod(f"train-{suffix}", labels=labels, owner=submitted("PyTorchJob", uid))


async def save_and_fail(pod, recorders, folder):
    for path, content in SAVED.items():
        write(folder / path, content, age=0)
    sidecar = recorders.sidecar(pod.start().exit(1), outputs=[folder], **SAVES)
    assert (await sidecar.wait()).stored
    await asyncio.sleep(10)  # the operator backs off


async def restored(pod, record, folder):
    """Return the files that the pod's restore container, which has only its labels, fetches."""
    bare = {key: pod.object["metadata"][key] for key in ("name", "namespace", "uid", "labels")}
    settings = config(outputs=[folder], restore=True, **SAVES)
    await restore(
        settings, open_store(str(record.store)), await identify_own_pod({"metadata": bare})
    )
    return tree(folder)


@pytest.mark.parametrize("new_pod", [ray_job, spark, pytorch_job])
@pytest.mark.parametrize(("uid", "files", "attempt"), [("same", SAVED, 1), ("another", {}, 2)])
async def test_a_retry_resumes_and_a_new_submission_does_not(
    virtual_clock,
    api_server,
    recorders,
    record,
    tmp_path,
    monkeypatch,
    new_pod,
    uid,
    files,
    attempt,
):
    monkeypatch.setenv("KUBECONFIG", str(api_server.kubeconfig))
    await save_and_fail(new_pod(api_server, "same", "first"), recorders, tmp_path / "old")
    second = new_pod(api_server, uid, "later")

    assert await restored(second, record, tmp_path / "new") == files

    await recorders.sidecar(second.start().exit(0)).wait()
    assert record.statuses() == {"train": "succeeded"}
    assert len(record.json("ls", f"train@{attempt}")) == 3 - attempt


@pytest.mark.parametrize("new_pod", [ray_job, spark])
async def test_a_retry_resumes_with_no_api_server_to_ask(
    virtual_clock, api_server, recorders, record, tmp_path, new_pod
):
    await save_and_fail(new_pod(api_server, "same", "first"), recorders, tmp_path / "old")

    assert await restored(new_pod(api_server, "same", "later"), record, tmp_path / "new") == SAVED


@pytest.mark.parametrize(("may_ask", "kept"), [(True, ["step-2"]), (False, ["step-1", "step-2"])])
async def test_an_earlier_pods_checkpoint_is_deleted_only_if_it_is_surely_of_this_attempt(
    virtual_clock, api_server, recorders, record, tmp_path, may_ask, kept
):
    api_server.forbidden = set() if may_ask else {("rayclusters", "ml")}
    await save_and_fail(ray_job(api_server, "same", "first"), recorders, tmp_path / "old")
    for name in ("model", "done"):
        write(tmp_path / "new/step-2" / name, b"", age=0)
    second = ray_job(api_server, "same", "later").start().exit(0)

    await recorders.sidecar(second, outputs=[tmp_path / "new"], keep_checkpoints=1, **SAVES).wait()

    assert sorted(path.parents[1].name for path in record.paths("**/model")) == kept
