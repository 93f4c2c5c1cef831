"""What the resources monitor and --inspect add to a pod."""

import json

import pytest

from jobtape import inject, sidecar_args
from jobtape_archive.errors import UsageError
from tests.support.manifests import JOB, config, inject_text, listing, pod, sidecars

RELEASED = [
    *("--container-id=main", "--store=s3://runs", "--sleep-interval=2", "--sync-interval=10"),
    *("--max-retries=3", "--monitor-logs", "--monitor-spec"),
]


def rules(**settings):
    return inject(listing(pod()), config(**settings))["items"][0]["rules"]


def test_by_default_a_released_sidecar_and_an_author_with_few_rights_can_take_the_result():
    [sidecar] = sidecars(result := inject(pod(), config()))

    assert sidecar["args"] == sidecar_args(config(), "main") == RELEASED
    assert {"name": "JOBTAPE_MONITOR_RESOURCES", "value": "true"} in sidecar["env"]
    assert ("shareProcessNamespace" in result["spec"], "metrics" in str(rules())) == (False, False)


def test_the_monitor_can_be_turned_off_and_the_right_to_metrics_on():
    wanted = {"apiGroups": ["metrics.k8s.io"], "resources": ["pods"], "verbs": ["get"]}

    assert "MONITOR_RESOURCES" not in str(inject(pod(), config(monitor_resources=False)))
    assert wanted in rules(grant_metrics=True)


def test_the_sidecar_sees_the_jobs_own_shared_memory():
    main = {"volumeMounts": [{"name": "shm", "mountPath": "/dev/shm/"}]}
    manifest = pod(main=main, volumes=[{"name": "shm", "emptyDir": {"medium": "Memory"}}])

    [sidecar] = sidecars(inject(manifest, config()))

    assert {"name": "shm", "mountPath": "/dev/shm", "readOnly": True} in sidecar["volumeMounts"]


NONE, PTRACE = {"drop": ["ALL"]}, {"drop": ["ALL"], "add": ["SETGID", "SETUID", "SYS_PTRACE"]}


@pytest.mark.parametrize(
    ("jobs", "settings", "user", "capabilities"),
    [
        ({"runAsUser": 7, "runAsGroup": 7}, {}, 7, NONE),
        ({"runAsNonRoot": True}, {}, None, NONE),
        ({}, {}, 0, {}),
        ({"capabilities": {"add": ["IPC_LOCK"]}}, {}, 0, {"add": ["IPC_LOCK"]}),
        ({"capabilities": NONE}, {}, 0, {**NONE, "add": ["SETGID", "SETUID"]}),
        ({"privileged": True}, {}, 0, PTRACE),
        ({"runAsUser": 7}, {"ptrace": True}, 0, PTRACE),
    ],
)
def test_an_inspecting_sidecar_has_what_the_job_has(jobs, settings, user, capabilities):
    result = inject(pod(main={"securityContext": jobs}), config(inspect=True, **settings))

    context = sidecars(result)[0]["securityContext"]
    assert (context.get("runAsUser"), context["capabilities"]) == (user, capabilities)
    assert result["spec"]["shareProcessNamespace"] is True


def test_inject_says_what_inspecting_exposes_and_can_take_it_out_again():
    text, notices = inject_text(JOB, inspect=True)

    assert ("no longer PID 1" in notices, "the store's credentials" in notices) == (True, True)
    assert "shareProcessNamespace" not in inject_text(text)[0]


def test_a_pod_that_shares_the_nodes_processes_is_left_valid():
    assert "shareProcessNamespace" not in inject(pod(hostPID=True), config(inspect=True))["spec"]


def test_ptrace_needs_inspect_and_an_annotation_turns_both_off():
    with pytest.raises(UsageError, match="--ptrace does nothing without --inspect"):
        inject(pod(), config(ptrace=True))
    result = inject(pod({"jobtape/inspect": "false"}), config(inspect=True, ptrace=True))

    assert "PTRACE" not in json.dumps(result)
