import time

import pytest

from jobtape import SidecarConfig, inject
from tests.support.cluster import IMAGE, job, pod
from tests.support.processes import eventually
from tests.support.recorded import Recorded

FORMS = pytest.mark.parametrize("form", ["native", "classic"])


class Pods:
    """Injects workloads, and tells how their sidecars ended."""

    def __init__(self, namespace, minio):
        self.namespace, self.minio = namespace, minio
        self.secret = namespace.store_secret(minio)
        self.record = Recorded(namespace.name, minio.url, minio.env)

    def inject(self, form, manifests, *flags):
        store = ("--store", self.minio.url, "--store-secret", self.secret)
        self.namespace.submit(manifests, "--image", IMAGE, "--sidecar", form, *store, *flags)

    def injected(self, form, manifest):
        """As a dict to tamper with. The namespace's pods get their rights from a first one."""
        self.inject(form, [job("rights", "true", suspend=True)])
        store = {"store": self.minio.url, "store_secret": self.secret}
        return inject(manifest, SidecarConfig(image=IMAGE, sidecar=form, **store))

    def ended(self, name):
        """The pod, once nothing in it runs."""

        def found():
            items = self.namespace.get("pods")["items"]
            mine = [p for p in items if p["metadata"]["name"].partition("-")[0] == name]
            phases = [p["status"]["phase"] for p in mine]
            done = (
                phases in (["Succeeded"], ["Failed"]) and "terminated" in sidecar(mine[0])["state"]
            )
            return done and mine[0]

        return eventually(found, 150)

    def last_words(self, name):
        """The termination message of a sidecar that left its pod to succeed."""
        ended = self.ended(name)
        status = sidecar(ended)
        assert ended["status"]["phase"] == "Succeeded"
        assert (status["state"]["terminated"]["exitCode"], status["restartCount"]) == (0, 0)
        return status["state"]["terminated"].get("message", "")


def sidecar(found):
    statuses = (
        found["status"].get("initContainerStatuses", []) + found["status"]["containerStatuses"]
    )
    return next(status for status in statuses if status["name"] == "jobtape")


@pytest.fixture
def pods(namespace, minio):
    yield Pods(namespace, minio)
    namespace.show_pods()


@pytest.fixture
def pods_with_own_store(namespace, own_minio):
    yield Pods(namespace, own_minio)
    namespace.show_pods()


@pytest.mark.takes(seconds=60)
def test_a_store_that_is_down_for_half_a_minute_costs_nothing(pods_with_own_store, tmp_path):
    pods = pods_with_own_store
    script = "for i in $(seq 40); do echo $i; echo $i >/out/last; sleep 1; done"
    pods.inject("native", [job("train", script)], "--outputs=/out", "--sync-interval=2")
    eventually(lambda: pods.record.log("train"), pause=1)

    pods.minio.stop()
    time.sleep(30)
    pods.minio.start()

    assert pods.last_words("train") == ""
    assert pods.record.log("train").split() == [str(i) for i in range(1, 41)]
    assert pods.record.files("train", tmp_path / "pulled") == {"last": "40\n"}
    assert pods.record.is_whole("train")


def test_with_the_store_down_throughout_the_job_succeeds_and_the_loss_is_named(pods_with_own_store):
    pods = pods_with_own_store
    pods.minio.stop()
    for form in ("native", "classic"):
        pods.inject(form, [job(form, "echo hello; echo 1 >/out/result")], "--outputs=/out")

    for form in ("native", "classic"):
        words = pods.last_words(form)
        assert "Not stored: 37 bytes of logs" in words
        assert "the latest outputs" in words
        assert pods.minio.url in words


@FORMS
@pytest.mark.parametrize(("code", "status"), [(0, "succeeded"), (3, "failed")])
def test_a_job_that_exits_at_once_is_recorded_every_time(pods, tmp_path, form, code, status):
    names = ["a", "b", "c"]
    jobs = [job(name, f"echo {name} >/out/file; echo line {name}; exit {code}") for name in names]
    pods.inject(form, jobs, "--outputs=/out")

    for name in names:
        ended = pods.ended(name)
        assert ended["status"]["phase"].lower() == status
        assert sidecar(ended)["state"]["terminated"]["exitCode"] == 0
        assert pods.record.log(name) == f"line {name}\n"
        assert pods.record.files(name, tmp_path / name) == {"file": f"{name}\n"}
    assert pods.record.statuses() == dict.fromkeys(names, status)
    assert pods.record.is_whole("a")


def test_with_no_rights_the_job_succeeds_and_a_native_sidecar_stores_its_files(pods, tmp_path):
    for form in ("native", "classic"):
        pods.inject(form, [job(form, "sleep 2; echo 1 >/out/file")], "--outputs=/out", "--no-rbac")

    for form in ("native", "classic"):
        assert 'cannot get resource "pods"' in pods.last_words(form)
    assert pods.record.files("native", tmp_path) == {"file": "1\n"}


def test_a_sidecar_whose_restart_policy_was_stripped_lets_the_job_start(pods):
    manifest = pods.injected("native", pod("train", "true"))
    del manifest["spec"]["initContainers"][0]["restartPolicy"]
    pods.namespace.apply(manifest)

    assert "--sidecar classic" in pods.last_words("train")


@FORMS
def test_a_deleted_pod_is_recorded_to_its_last_line_and_not_held_up(pods, tmp_path, form):
    goodbye = "sleep 3; echo saved >/out/state; echo bye; exit 143"
    script = f"trap '{goodbye}' TERM; echo 1 >/out/early; echo hello; sleep 600 & wait"
    flags = ("--outputs=/out", "--sync-interval=-1")
    pods.inject(form, [pod("train", script, terminationGracePeriodSeconds=600)], *flags)
    eventually(lambda: pods.record.log("train"), pause=2)
    pods.record.ask("pull", "train", tmp_path, check=False)
    assert not list(tmp_path.iterdir())

    pods.namespace.kubectl("delete", "pod", "train", "--timeout=90s")

    assert pods.record.log("train") == "hello\nbye\n"
    assert pods.record.files("train", tmp_path) == {"early": "1\n", "state": "saved\n"}
    assert pods.record.is_whole("train")
    assert pods.record.statuses() == {"train": "stopped"}


def test_a_classic_sidecar_does_not_hold_up_the_deletion_of_a_job_that_cannot_start(pods):
    manifest = pod("train", "true", terminationGracePeriodSeconds=600)
    manifest["spec"]["containers"][0]["image"] = "localhost/missing"
    pods.inject("classic", [manifest])
    eventually(pods.record.statuses, pause=2)

    pods.namespace.kubectl("delete", "pod", "train", "--timeout=90s")

    assert pods.record.statuses() == {"train": "stopped"}
