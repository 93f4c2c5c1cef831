"""The rules by which `submit -f` and `stop` read a cluster's objects."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape.workloads.follow.lines import NewLines
from jobtape.workloads.follow.outcome import outcome_of
from jobtape.workloads.owners import workload_in
from jobtape_monitors.kube.changes import Reference

LEADER_WORKER_SET = "leaderworkerset.x-k8s.io/v1:LeaderWorkerSet"


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 6), max_size=30),
    st.lists(st.integers(0, 900), max_size=4),
    st.integers(1, 90),
)
def test_each_line_is_shown_once_however_the_replies_are_cut(tenths, cuts, chunk):
    times = [sum(tenths[: number + 1]) for number in range(len(tenths))]
    log = [
        b"2026-01-02T03:04:%02d.%d00000000Z %d\n" % (*divmod(t, 10), n) for n, t in enumerate(times)
    ]
    lines, shown = NewLines(), []

    for cut in [*cuts, None]:
        since = (lines.resume() or "").removesuffix("Z").encode()
        reply = b"".join(line for line in log if line >= since)[:cut]
        for start in range(0, len(reply), chunk):
            shown += lines.feed(reply[start : start + chunk])

    assert shown == [b"%d" % number for number in range(len(log))]


def test_the_kubelets_error_is_no_line_and_a_last_line_needs_no_newline():
    lines = NewLines()

    assert (
        lines.feed(b"failed to try resolving symlinks\n2026-01-02T03:04:05.000000000Z last") == []
    )
    assert lines.end() == [b"last"]


def condition(kind):
    return {"conditions": [{"type": kind, "status": "True"}]}


@pytest.mark.parametrize(
    ("kind", "status", "expected"),
    [
        ("Job", {"failed": 1}, None),
        ("Job", condition("Failed"), "failed"),
        ("Job", condition("Complete"), "succeeded"),
        ("PyTorchJob", condition("Restarting"), None),
        ("PyTorchJob", condition("Succeeded"), "succeeded"),
        ("JobSet", condition("Completed"), "succeeded"),
        ("RayJob", {"jobStatus": "FAILED", "jobDeploymentStatus": "Retrying"}, None),
        ("RayJob", {"jobStatus": "FAILED", "jobDeploymentStatus": "Failed"}, "failed"),
        ("RayJob", {"jobStatus": "STOPPED", "jobDeploymentStatus": "Complete"}, "failed"),
        ("RayJob", {"jobStatus": "SUCCEEDED", "jobDeploymentStatus": "Complete"}, "succeeded"),
        ("DaskJob", {"jobStatus": "Failed"}, "failed"),
        ("SparkApplication", {"applicationState": {"state": "FAILING"}}, None),
        ("SparkApplication", {"applicationState": {"state": "FAILED"}}, "failed"),
        ("Job", {"state": {"phase": "Aborted"}}, "failed"),
        ("Workflow", {"phase": "Error", **condition("Completed")}, "failed"),
        ("RayCluster", {"state": "ready"}, None),
    ],
)
def test_a_workload_has_ended_only_once_it_will_not_try_again(kind, status, expected):
    assert outcome_of({"kind": kind, "metadata": {}, "status": status}) == expected


@pytest.mark.parametrize(
    "chain",
    [
        "*v1:Pod",
        "*v1:Pod v1:Node",
        "v1:Pod *batch/v1:Job batch/v1:CronJob",
        "v1:Pod *batch/v1:Job argoproj.io/v1alpha1:Workflow",
        "v1:Pod *batch/v1:Job keda.sh/v1alpha1:ScaledJob",
        "v1:Pod *argoproj.io/v1alpha1:Workflow argoproj.io/v1alpha1:CronWorkflow",
        "v1:Pod *example.com/v1:Notebook",
        "v1:Pod *batch/v1:Job batch/v1:Job",
        "v1:Pod *batch/v1:Job v1:Pod apps/v1:ReplicaSet apps/v1:Deployment",
        "v1:Pod *v1:Pod apps/v1:ReplicaSet apps/v1:Deployment",
        "v1:Pod apps/v1:StatefulSet v1:Pod apps/v1:StatefulSet *" + LEADER_WORKER_SET,
        "v1:Pod apps/v1:ReplicaSet *apps/v1:Deployment",
        "v1:Pod batch/v1:Job jobset.x-k8s.io/v1:JobSet *trainer.kubeflow.org/v1:TrainJob",
        "v1:Pod ray.io/v1:RayCluster *ray.io/v1:RayJob",
        "v1:Pod v1:Pod *sparkoperator.k8s.io/v1:SparkApplication x/v1:ScheduledSparkApplication",
    ],
)
def test_a_runs_workload_is_what_was_submitted_and_never_what_schedules_it(chain):
    links = [Reference(*x.lstrip("*").split(":"), "ml", "train", x) for x in chain.split()]

    assert workload_in(links).uid.startswith("*")
