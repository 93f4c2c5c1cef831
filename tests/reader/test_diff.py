"""`diff` shows the real changes between two attempts, and nothing else."""

import json

import pytest

from jobtape import Archive, SidecarConfig, inject
from tests.support.pod_objects import api_pod, container_status, exited, owner, printed, record
from tests.support.runs import RecordedPod
from tests.support.samples import MIB, add_samples, memory

DIGEST = "sha256:" + "1" * 64


def attempt(store, run, code=0, digest=DIGEST, spec=None, monitor_spec=True, **changes):
    """A Job's pod with the sidecar, and with all that a cluster gives a name of its own."""
    suffix = run[::-1][:5]
    token = {"name": f"kube-api-access-{suffix}", "mountPath": "/var/run/secrets/kubernetes.io"}
    main = {
        "name": run,
        "command": ["torchrun", f"--rdzv-endpoint={run}-0.{run}:29500", "train.py"],
        "args": ["--epochs", "3", "--lr", "0.1", "--seed", "7", "--model", "llama"],
        "env": [{"name": "MASTER_ADDR", "value": f"{run}-master-0"}, {"name": "A", "value": "1"}],
        "resources": {"limits": {"memory": "1Gi", "nvidia.com/gpu": "1"}},
        "volumeMounts": [token],
    }
    own = {"hostname": f"{run}-0", "subdomain": run, "volumes": [{"name": token["name"]}]}
    own["volumes"].append({"name": "config", "configMap": {"name": f"{run}-config"}})
    status = container_status(exited(code), run) | {"imageID": f"registry/trainer@{digest}"}
    pod = api_pod(
        status,
        name=f"{run}-0-{suffix}",
        controller=owner("Job", run),
        main=main | changes,
        spec=own | (spec or {}),
    )
    pod["spec"] = inject(
        {**pod, "status": {}}, SidecarConfig(image="jobtape", store=f"s3://{run}")
    )["spec"]
    record(store, pod, monitor_spec=monitor_spec, heard=60)
    return pod


def changes(cli, *runs):
    found = json.loads(cli("diff", *runs, "-o", "json").out)
    return [(x["section"], x["name"], x["before"], x["after"]) for x in found]


def test_two_runs_of_one_manifest_do_not_differ(store, cli):
    attempt(store, "first")
    attempt(store, "second")

    assert cli("diff", "first", "second").lines == [
        "Nothing differs between ml/first and ml/second."
    ]


def test_two_changes_are_two_lines(store, cli):
    attempt(store, "first")
    args = ["--epochs", "3", "--lr", "0.3", "--seed", "7", "--model", "llama"]
    attempt(
        store, "second", args=args, resources={"limits": {"memory": "2Gi", "nvidia.com/gpu": 1}}
    )

    assert cli("diff", "first", "second").lines == [
        "ml/first -> ml/second",
        "",
        "command                  ... --lr 0.1 --seed ... -> ... --lr 0.3 --seed ...",
        "resources limits.memory  1Gi -> 2Gi",
    ]


def test_each_kind_of_change_is_found(store, cli):
    attempt(store, "first")
    elsewhere = {"nodeName": "n2", "nodeSelector": {"gpu": "h100"}}
    env = [{"name": "MASTER_ADDR", "value": "second-master-0"}, {"name": "B", "value": "\x1b[2J"}]
    attempt(store, "second", 1, "sha256:2", elsewhere, env=env)

    assert changes(cli, "first", "second") == [
        ("outcome", "status", "succeeded", "failed"),
        ("outcome", "category", "none", "unknown"),
        ("outcome", "exit_code", 0, 1),
        ("image", "digest", DIGEST, "sha256:2"),
        ("env", "A", "1", None),
        ("env", "B", None, "\x1b[2J"),
        ("spec", "nodeSelector.gpu", None, "h100"),
        ("nodes", "nodes", ["n1"], ["n2"]),
    ]
    assert b"\x1b" not in cli("diff", "first", "second").out


def test_a_change_is_not_hidden_for_being_the_runs_name(store, cli):
    for run in ("bert", "gpt2"):
        attempt(store, run, args=["--model", run], env=[{"name": "MODEL", "value": run}])

    assert [change[:2] for change in changes(cli, "bert", "gpt2")] == [
        ("command", "command"),
        ("env", "MODEL"),
    ]


def test_the_same_amount_in_another_unit_is_no_change(store, cli):
    attempt(store, "first")
    attempt(store, "second", resources={"limits": {"memory": "1024Mi", "nvidia.com/gpu": "1"}})

    assert changes(cli, "first", "second") == []


@pytest.mark.parametrize(("peak", "is_shown"), [(520, False), (900, True)])
def test_only_a_marked_change_of_peak_use_is_shown(store, cli, peak, is_shown):
    for run, size in (("first", 500), ("second", peak)):
        RecordedPod(store, run=run).save()
        add_samples(store, run, memory(lambda _, size=size: size, 60))

    expected = [("peak", "memory_bytes", 500 * MIB, peak * MIB)]
    assert changes(cli, "first", "second") == expected * is_shown
    assert ("peak memory  500Mi -> 900Mi" in cli("diff", "first", "second").lines) == is_shown


def test_with_no_spec_it_compares_what_the_statuses_tell_and_says_so(store, cli):
    attempt(store, "first")
    attempt(store, "second", image="trainer:2", monitor_spec=False)

    assert changes(cli, "first", "second") == [("image", "image", "trainer:1", "trainer:2")]
    assert "spec of ml/second was not recorded" in cli("diff", "first", "second").err


def test_two_attempts_of_one_run_differ_in_their_replicas_and_last_words(store):
    for submission, pods, error in (("a", 1, "KeyError: 'x'"), ("b", 2, "TypeError: no")):
        for index in range(pods):
            pod = RecordedPod(
                store, f"{submission}{index}", f"worker-{index}", pods, submission=submission
            )
            pod.log().add(printed(error)).end()
            pod.save("failed")
    archive = Archive(store.url)

    found = archive.run("train@1").diff(archive.run("train@2"))

    assert [(x.name, x.replica, x.before, x.after) for x in found] == [
        ("key_line", None, "KeyError: 'x'", "TypeError: no"),
        ("count", "worker", 1, 2),
    ]
