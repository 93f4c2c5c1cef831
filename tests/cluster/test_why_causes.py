"""A real pod for each cause. They all run at once, since some take a minute to meet their end."""

import json
from contextlib import contextmanager

import pytest

from tests.support.cluster import container, job, kubectl, pod
from tests.support.manifests import listing
from tests.support.processes import eventually
from tests.support.why import collecting, inject

IDLE = "echo working; sleep 600"
HOG = "tail /dev/zero"
MISSING_KEY = {"name": "X", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "x"}}}
FAILING_PROBE = {"exec": {"command": ["false"]}, "periodSeconds": 1, "failureThreshold": 1}

# By run: the status, the cause, the exit code, and words that the answer must have.
EXPECTED = {
    "fine": ("succeeded", "none", 0, "succeeded"),
    "broken": ("failed", "error", 3, "no such dataset"),
    "init-broken": ("failed", "error", 4, "Container fetch"),
    "hog": ("failed", "oom-killed", 137, "32Mi"),
    "drained": ("failed", "evicted", 137, "through the API"),
    "overfull": ("failed", "evicted", 137, "exceeds the limit"),
    "lowly": ("failed", "preempted", 137, "higher priority"),
    "late": ("failed", "deadline-exceeded", 137, "activeDeadlineSeconds"),
    "late-job": ("failed", "deadline-exceeded", 137, "Job was active longer"),
    "no-image": ("stopped", "image-pull", None, "localhost/missing:1"),
    "too-big": ("stopped", "unschedulable", None, "Insufficient cpu"),
    "no-secret": ("stopped", "config-error", None, 'secret \\"absent\\" not found'),
    "no-volume": ("stopped", "config-error", None, 'configmap \\"absent\\" not found'),
    "no-command": ("failed", "start-error", 128, "/absent"),
    "unhealthy": ("failed", "probe-failed", 137, "Liveness probe"),
    "unhealthy-job": ("failed", "probe-failed", 137, "failed liveness probe"),
    "unwanted": ("stopped", "deleted", 137, "was deleted"),
    "polite": ("stopped", "deleted", 0, "was deleted"),
    "paused": ("suspended", "deleted", 137, "suspended"),
    "orphan": ("failed", "node-lost", None, "node no longer exists"),
}


def make(name, script=IDLE, main=None, **spec):
    containers = [container(script, **(main or {}))]
    return pod(name, script, containers=containers, terminationGracePeriodSeconds=1, **spec)


def doomed(scarce):
    quick = {"terminationGracePeriodSeconds": 1}
    mounted = {"volumeMounts": [{"name": "v", "mountPath": "/v"}]}
    return [
        make("fine", "true"),
        make("broken", "echo no such dataset; exit 3"),
        make("init-broken", initContainers=[container("exit 4", "fetch")]),
        make("hog", HOG, {"resources": {"limits": {"memory": "32Mi"}}}),
        make("drained"),
        make(
            "overfull",
            f"head -c 2000000 /dev/zero >/v/x; {IDLE}",
            mounted,
            volumes=[{"name": "v", "emptyDir": {"sizeLimit": "1Mi"}}],
        ),
        make("lowly", main=scarce),
        make("late"),
        job("late-job", IDLE, quick),
        make("no-image", main={"image": "localhost/missing:1", "imagePullPolicy": "IfNotPresent"}),
        make("too-big", main={"resources": {"requests": {"cpu": "9999"}}}),
        make("no-secret", main={"env": [MISSING_KEY]}),
        make("no-volume", main=mounted, volumes=[{"name": "v", "configMap": {"name": "absent"}}]),
        make("no-command", main={"command": ["/absent"]}),
        make("unhealthy", main={"livenessProbe": FAILING_PROBE}),
        job(
            "unhealthy-job",
            IDLE,
            make("", main={"livenessProbe": FAILING_PROBE}, restartPolicy="OnFailure")["spec"],
            backoffLimit=1,
        ),
        make("unwanted"),
        pod("polite", "trap 'exit 0' TERM; sleep 600 & wait"),
        job("paused", IDLE, quick),
        make("orphan", nodeName="a-node-that-is-gone"),
    ]


@contextmanager
def scarce_resource(name):
    """One of a made-up resource on the node, and a priority class that may take it from others."""
    resource = f"example.com/{name}"

    def set_amount(amount):
        status = {"capacity": {resource: amount}, "allocatable": {resource: amount}}
        patch = json.dumps({"status": status})
        kubectl("patch", "node", "node", "--subresource=status", "--type=merge", "-p", patch)

    set_amount("1")
    kubectl("create", "priorityclass", name, "--value=10")
    try:
        yield {"resources": {"limits": {resource: "1"}}}
    finally:
        kubectl("delete", "priorityclass", name)
        set_amount(None)


def evict(namespace, name):
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    path = f"/api/v1/namespaces/{namespace.name}/pods/{name}/eviction"
    kubectl("create", "--raw", path, "-f", "-", input=json.dumps(eviction).encode())


def pass_the_deadlines(namespace):
    """Set them only once the pods run, so that a slow start cannot use them up."""
    for late in ("pod/late", "job/late-job"):
        namespace.kubectl("patch", late, "-p", '{"spec": {"activeDeadlineSeconds": 1}}')


@pytest.mark.takes(seconds=80)
def test_each_cause_is_named_after_its_pod_is_gone(namespace, tmp_path):
    def recorded(status):
        return {pod.info.run for pod in record.pods() if pod.status == status}

    def overfull_ending():
        [main] = namespace.get("pod", "overfull")["status"]["containerStatuses"]
        return main["state"].get("terminated")

    with scarce_resource(namespace.name) as scarce, collecting(namespace, tmp_path) as record:
        namespace.apply(listing(*doomed(scarce)))
        to_be_ended = {"drained", "lowly", "unwanted", "polite", "paused", "late", "late-job"}
        eventually(lambda: recorded("running") >= to_be_ended)
        evict(namespace, "drained")
        pass_the_deadlines(namespace)
        namespace.apply(make("lofty", "true", scarce, priorityClassName=namespace.name))
        namespace.kubectl("delete", "pod", "unwanted", "polite", "--wait=false")
        namespace.kubectl("patch", "job", "paused", "-p", '{"spec": {"suspend": true}}')
        failing = {run for run, (status, *_) in EXPECTED.items() if status == "failed"}
        try:
            eventually(lambda: recorded("failed") >= failing, timeout=180, pause=2)
        finally:
            print("not failed:", failing - recorded("failed"))
        is_lost = eventually(overfull_ending)["reason"] == "ContainerStatusUnknown"
        namespace.kubectl("delete", "jobs,pods", "--all")
        record.wait_until_closed(len(EXPECTED) + 1)

    found, expected = {}, dict(EXPECTED)
    if is_lost:  # the kubelet removed what it evicted before it had read the exit code
        expected["overfull"] = ("failed", "evicted", None, "exceeds the limit")
    for run, (*_, words) in EXPECTED.items():
        why = record.json("why", run)
        said = words if words in json.dumps(why) else why
        found[run] = (why["status"], why["cause"], why["exit_code"], said)
    assert {run: got for run, got in found.items() if got != expected[run]} == {}


@pytest.mark.takes(seconds=40)
def test_a_sidecar_alone_names_the_causes_that_it_lives_to_see(namespace, minio):
    def has_begun(run):
        return b"working" in record.ask("logs", run, check=False).stdout

    def all_have_ended():
        phases = {found["status"]["phase"] for found in namespace.get("pods")["items"]}
        return phases <= {"Succeeded", "Failed"}

    polite = "trap 'exit 1' TERM; echo working; sleep 600 & wait"
    is_well = {"command": ["test", "!", "-e", "/tmp/fail"]}
    probe = FAILING_PROBE | {"exec": is_well, "periodSeconds": 3, "timeoutSeconds": 60}
    when_told = f"echo working; until [ -e /tmp/fail ]; do sleep 1; done; exec {HOG}"
    hog = container(when_told, resources={"limits": {"memory": "32Mi"}})
    manifests = listing(
        pod("hog", "", containers=[hog]),
        pod("unhealthy", "", containers=[container(polite, livenessProbe=probe)]),
        *(pod(name, polite) for name in ("drained", "unwanted", "late")),
        *(job(name, polite) for name in ("paused", "late-job")),
    )
    record = inject(namespace, minio, manifests)
    for run in ("hog", "unhealthy", "drained", "unwanted", "late", "paused", "late-job"):
        eventually(lambda run=run: has_begun(run), timeout=120, pause=2)
    evict(namespace, "drained")
    namespace.kubectl("delete", "pod", "unwanted", "--wait=false")
    namespace.kubectl("patch", "job", "paused", "-p", '{"spec": {"suspend": true}}')
    pass_the_deadlines(namespace)
    for name in ("hog", "unhealthy"):
        namespace.kubectl("exec", name, "-c", "main", "--", "touch", "/tmp/fail", check=False)
    eventually(all_have_ended, timeout=120, pause=2)
    namespace.kubectl("delete", "jobs,pods", "--all")

    answers = {run: record.json("why", run) for run in record.statuses()}

    print(json.dumps(answers, indent=1))
    assert {run: (why["status"], why["cause"]) for run, why in answers.items()} == {
        "hog": ("failed", "oom-killed"),
        "unhealthy": ("failed", "probe-failed"),
        "drained": ("failed", "evicted"),
        "unwanted": ("stopped", "deleted"),
        "late": ("failed", "deadline-exceeded"),
        "paused": ("suspended", "deleted"),
        "late-job": ("failed", "deadline-exceeded"),
    }
