"""The two guides' commands run as they are written, and do what the guides say."""

import json
import os
import re
import shutil
import subprocess

import pytest

from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import open_store
from tests.support.cluster import IMAGE, Namespace, kubectl, pod
from tests.support.guide import Guide
from tests.support.manifests import sidecars
from tests.support.processes import eventually
from tests.support.receiver import Receiver
from tests.support.recorded import Recorded
from tests.support.runs import RecordedPod

NEW_IMAGE = IMAGE.removesuffix(":latest")  # another name for the only image that the node has
DAY = 24 * 3600


@pytest.fixture
def env(minio, tmp_path):
    """What both guides ask for at their start. Each has a store of its own, as one prunes it."""
    (tmp_path / "keys.env").write_text("".join(f"{k}={v}\n" for k, v in minio.env.items()))
    return minio.env | {"JOBTAPE_IMAGE": IMAGE, "JOBTAPE_STORE": f"{minio.url}/{tmp_path.name}"}


@pytest.fixture
def vision(env, tmp_path):
    """The researcher's namespace, which is that of their kubectl context."""
    env["KUBECONFIG"] = config = shutil.copy(os.environ["KUBECONFIG"], tmp_path)
    kubectl("config", "set-context", "--current", "--namespace=vision", "--kubeconfig", config)
    with Namespace("vision") as namespace:
        yield namespace
        namespace.show_pods()


@pytest.fixture
def ml(sole_webhook):
    """The team's namespace. What the guide installed is removed afterwards."""
    with Namespace("ml") as namespace:
        yield namespace
        namespace.show_pods()
        Namespace("jobtape").show_pods()
        subprocess.run(["helm", "-n", "jobtape", "uninstall", "jobtape"], check=False)
        kubectl("delete", "namespace", "jobtape", "--wait=false", check=False)


@pytest.mark.takes(seconds=55)
def test_a_researcher_submits_watches_diagnoses_resumes_and_downloads(vision, env, tmp_path):
    record = Recorded(vision.name, env["JOBTAPE_STORE"], env)
    with Guide("docs/guide-researcher.md", tmp_path, env) as guide:
        guide.run("pip install")
        guide.run("create secret")

        guide.run("job.yaml")
        assert "vision/train: failed (bad-data)" in guide.run("jobtape submit", exit_code=1)
        assert sidecars(vision.get("job", "train"))

        watched = guide.run("jobtape logs")
        assert re.search(r"(?m)^vision/train +failed .* step-4,", watched)
        assert re.findall(r"main \| step (\d)", watched) == ["1", "2", "3", "4"]

        assert "vision/train: failed (bad-data)" in guide.run("jobtape why")
        eventually(lambda: not vision.get("pods")["items"])

        assert re.findall(r"main \| step (\d)", guide.run("jobtape rerun")) == ["5", "6"]
        assert record.statuses() == {"train": "failed", "train-2": "succeeded"}

        guide.run("jobtape verify")
        assert (tmp_path / "result/model.txt").read_text() == "price = 1.98 * size\n"
        guide.run("--checkpoint latest")
        assert os.listdir(tmp_path / "before-the-failure") == ["step-4"]


@pytest.mark.takes(seconds=78)
def test_a_platform_team_installs_rolls_out_alerts_saves_and_upgrades(
    ml, env, tmp_path, monkeypatch
):
    record = Recorded(ml.name, env["JOBTAPE_STORE"], env)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    with Receiver(host="10.96.0.1") as receiver:
        env |= {"ALERT_URL": receiver.url, "NEW_IMAGE": NEW_IMAGE}
        with Guide("docs/guide-platform.md", tmp_path, env) as guide:
            install(guide, ml)
            roll_out(guide, record, tmp_path)
            alert(guide, receiver)
            keep_the_bill_down(guide, ml, record)
            upgrade(guide, ml, record)

    assert [(body["run"], body["status"]) for body in receiver.bodies] == [("broken", "failed")]


def sidecar_of_a_new_pod(namespace):
    manifest = json.dumps(pod("probe", "true")).encode()
    admitted = namespace.kubectl("create", "--dry-run=server", "-o=json", "-f-", input=manifest)
    return next(iter(sidecars(json.loads(admitted))), {})


def install(guide, ml):
    guide.run("pip install")
    guide.run("helm install")
    assert not sidecar_of_a_new_pod(ml)


def roll_out(guide, record, folder):
    guide.run("jobtape/inject=true")
    guide.advance("--dry-run=server")
    guide.check_shown(eventually(guide.execute))  # the guide says that it can take a few seconds

    guide.run("run hello")
    assert record.log("hello") == "hello\n"
    assert (folder / "hello/answer").read_text() == "42\n"


def alert(guide, receiver):
    guide.run("ALERT_URL=")
    guide.run("notifyOn")

    guide.advance("run broken")
    guide.execute()
    [message] = eventually(lambda: receiver.bodies)
    print(guide.check_shown(message["text"]))
    assert message["category"] == "missing-dependency"


def keep_the_bill_down(guide, ml, record):
    store = open_store(record.store)
    RecordedPod(store, run="last-quarter").printed(b"old").save(silent=90 * DAY)
    RecordedPod(store, run="last-week").printed(b"recent").save(silent=7 * DAY)

    guide.run("sync-interval=60")
    eventually(lambda: "--sync-interval=60" in sidecar_of_a_new_pod(ml).get("args", ()))

    assert "last-week" not in guide.run("jobtape prune")
    assert "last-quarter" in record.statuses()

    guide.run("kind: CronJob")
    keys = [entry.key for entry in wait(store.walk("ml/last-week"))]
    assert sum("/logs/" in key for key in keys) == 1  # its two segments are now one pack
    assert record.statuses().keys() == {"hello", "broken", "last-week"}
    assert record.log("last-week") == "recent\n"
    assert record.is_whole("last-week")


def upgrade(guide, ml, record):
    guide.run("NEW_IMAGE=")
    guide.run("--set image=$NEW_IMAGE")

    listed = ("get", "statefulsets,deployments,cronjobs", "-o=jsonpath={..containers[*].image}")
    assert Namespace("jobtape").kubectl(*listed).decode().split() == [NEW_IMAGE] * 3
    eventually(lambda: sidecar_of_a_new_pod(ml).get("image") == NEW_IMAGE)
    assert "--sync-interval=60" in eventually(lambda: sidecar_of_a_new_pod(ml))["args"]
    unchanged = pod("after", "echo recorded by the new collector")
    unchanged["metadata"]["annotations"] = {"jobtape/skip": "true"}
    ml.apply(unchanged)
    eventually(lambda: record.statuses().get("after") == "succeeded", pause=1)
