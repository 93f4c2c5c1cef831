"""How a recorded workload becomes a new one."""

import json

import pytest

from jobtape import inject
from jobtape.workloads.rerun.cleaning import as_submitted, start_afresh
from jobtape.workloads.rerun.redacted import redacted_in, replace_redacted
from jobtape.workloads.rerun.renaming import mentions_hosts_of, new_name, rename
from jobtape.workloads.rerun.resuming import resume_from
from jobtape_archive.errors import UsageError
from jobtape_archive.model.redaction import Redactor
from tests.support.manifests import config, pod, sidecars, template, workload


def with_secrets(**values):
    env = {
        "HF_TOKEN": values["HF_TOKEN"],
        "DATABASE": f"postgres://me:{values['DATABASE']}@db/runs",
        "SETTINGS": json.dumps({"apiKey": values["SETTINGS"]}, separators=(",", ":")),
    }
    script = f"WANDB_API_KEY={values['WANDB_API_KEY']}; train --token {values['--token']}&& echo"
    main = {
        "env": [{"name": name, "value": value} for name, value in env.items()],
        "command": ["sh", "-c", script],
        "args": ["--password", values["--password"], f"--api-key={values['--api-key']}"],
    }
    return inject(pod(main=main), config(outputs="/out", store_secret="keys"))


NAMES = ("HF_TOKEN", "DATABASE", "SETTINGS", "WANDB_API_KEY", "--token", "--password", "--api-key")
VALUES = {name: f"made-up-{number}" for number, name in enumerate(NAMES)}


def test_each_redacted_value_is_named_and_its_replacement_gives_back_the_original():
    recorded = Redactor().object(with_secrets(**VALUES))

    assert tuple(each.name for each in redacted_in(recorded)) == NAMES
    replace_redacted(recorded, VALUES)
    assert recorded == with_secrets(**VALUES)


def test_a_replacement_stays_text_and_may_be_given_with_what_surrounds_it():
    recorded = Redactor().object(with_secrets(**VALUES))
    given = {"HF_TOKEN": "a$(HOME)$$b", "SETTINGS": 'a"b', "DATABASE": "postgres://me:new@db/runs"}

    replace_redacted(recorded, given)

    token, database, settings = (each["value"] for each in recorded["spec"]["containers"][0]["env"])
    assert (token, database) == ("a$$(HOME)$$$b", given["DATABASE"])
    assert json.loads(settings) == {"apiKey": 'a"b'}
    assert len(redacted_in(recorded)) == len(NAMES) - len(given)


def test_values_that_share_a_name_are_told_apart_and_none_that_was_given_is_shown():
    def script(first, second, key):
        return pod(main={"args": [f"a --password {first} -v; b --password {second} -v; KEY={key}"]})

    apart, together = (
        Redactor().object(script("made-up-1", "made-up-2", "made-up-3")) for _ in "ab"
    )

    assert [each.name for each in redacted_in(apart)] == ["--password#1", "--password#2", "KEY"]
    [left] = replace_redacted(apart, {"--password#1": "one", "--password#2": "two"})
    assert (apart, "two" in str(left)) == (script("one", "two", "[redacted]"), False)
    assert replace_redacted(together, {"--password": "both", "KEY": "k"}) == []
    assert together == script("both", "both", "k")


def test_a_value_that_may_have_taken_a_scripts_syntax_with_it_is_known():
    def is_doubtful(script):
        [found] = redacted_in(Redactor().object(pod(main={"args": [script]})))
        return found.may_have_taken_syntax

    assert is_doubtful("export HF_TOKEN=made-up;python train.py")
    assert not is_doubtful("export HF_TOKEN=made-up; python train.py")
    assert not is_doubtful("export HF_TOKEN='made-up' && python train.py")


def test_a_replacement_for_nothing_is_refused_with_the_nearest_name():
    with pytest.raises(UsageError, match="Did you mean HF_TOKEN"):
        replace_redacted(Redactor().object(with_secrets(**VALUES)), {"HF_TOKN": "x"})


def test_what_the_cluster_and_a_queue_added_to_a_job_is_removed_and_the_users_own_stays():
    added = {"controller-uid": "1", "batch.kubernetes.io/job-name": "train", "jobtape/run": "r"}
    own = {"team": "vision", "kueue.x-k8s.io/queue-name": "gpus"}
    pods = template() | {"metadata": {"labels": added | own, "creationTimestamp": None}}
    spec = {"template": pods, "selector": {"matchLabels": {"other": "1"}}, "suspend": True}
    recorded = workload("batch/v1", "Job", spec, uid="1", finalizers=["f"], labels=added | own)
    recorded["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": "{}"}

    start_afresh(manifest := as_submitted(recorded | {"status": {"failed": 1}}))

    assert manifest == workload(
        "batch/v1", "Job", {"template": template() | {"metadata": {"labels": own}}}, labels=own
    )


def test_a_pod_keeps_its_node_only_if_it_chose_it():
    assert "nodeName" not in as_submitted(pod(nodeName="n1"))["spec"]
    assert as_submitted(pod(nodeName="n1"), chose_its_node=True) == pod(nodeName="n1")


@pytest.mark.parametrize("old", ["a", "x" * 47, "x" * 63, "x" * 200, "a" * 27 + "-" * 5 + "b"])
def test_a_new_name_is_valid_and_does_not_grow_from_rerun_to_rerun(old):
    first = new_name(old)

    assert len(first) == len(new_name(first)) <= min(max(len(old), 40), 63)
    assert "--rerun" not in first


def test_the_pods_of_an_indexed_job_still_find_each_other():
    def job(host, subdomain):
        pods = template(subdomain=subdomain)
        pods["spec"]["containers"][0]["args"] = [f"--rdzv-endpoint={host}:29500", "train.py"]
        return workload(
            "batch/v1", "Job", {"completionMode": "Indexed", "template": pods}, namespace="ml"
        )

    def service(selector):
        spec = {"clusterIP": "None", "clusterIPs": ["None"], "selector": selector}
        return workload("v1", "Service", spec, name="peers")

    by_name, by_team = job("train-0.peers.ml.svc", "peers"), job("train-0.peers", "peers")

    [made] = rename(by_name, "again", [service({"job-name": "train"})])

    assert by_name["spec"] == job("again-0.again.ml.svc", "again")["spec"]
    assert made["metadata"]["name"] == "again"
    assert made["spec"] == {"clusterIP": "None", "selector": {"job-name": "again"}}
    assert rename(by_team, "again", [service({"team": "vision"})]) == []
    assert by_team["spec"] == job("again-0.peers", "peers")["spec"]
    assert not mentions_hosts_of(by_team, "train")
    assert mentions_hosts_of(job("train-master-0", None), "train")


@pytest.mark.parametrize("form", ["native", "classic"])
@pytest.mark.parametrize("earlier", [{}, {"restore_from": "ml/older"}])
def test_resuming_gives_the_pod_that_inject_would(form, earlier):
    def comparable(manifest):
        for ours in (*sidecars(manifest), *sidecars(manifest, "jobtape-restore")):
            ours["args"].sort()
            ours["env"] = [x for x in ours["env"] if x["name"] != "JOBTAPE_MONITOR_RESOURCES"]
            ours["volumeMounts"].sort(key=str)
        return manifest

    wanted = {"outputs": "/out", "trainer": "deepspeed", "sidecar": form, "store_secret": "keys"}
    recorded = inject(pod(), config(**wanted, **earlier))

    assert resume_from(recorded, "ml/train@1")
    assert comparable(recorded) == comparable(
        inject(pod(), config(**wanted, restore_from="ml/train@1"))
    )
    assert not resume_from(inject(pod(), config(outputs="/out")), "ml/train@1")


@pytest.mark.parametrize(
    ("job", "options", "user", "capabilities"),
    [
        ({"runAsUser": 1000}, {"ptrace": True, "run_as_user": 1000}, 1000, None),
        ({"runAsUser": 1000, "privileged": True}, {}, 1000, None),
        ({}, {"ptrace": True, "run_as_user": 1000}, 0, ["DAC_OVERRIDE"]),
        ({"capabilities": {"add": ["SYS_PTRACE"]}}, {}, 0, ["DAC_OVERRIDE"]),
        ({"runAsNonRoot": True}, {"ptrace": True}, None, None),
        ({}, {"ptrace": True, "openshift": True}, None, None),
        ({}, {"run_as_user": 1000}, 1000, None),  # this sidecar still shows --run-as-user
    ],
)
def test_an_added_restore_container_can_write_as_the_job_and_cannot_inspect(
    job, options, user, capabilities
):
    def manifest():
        made = pod(main={"name": "trainer", "securityContext": job})
        other = {"name": "proxy", "image": "proxy", "securityContext": {"runAsUser": 7}}
        made["spec"]["containers"].insert(0, other)
        return made

    def restore_security(injected):
        return injected["spec"]["initContainers"][-1]["securityContext"]

    wanted = {"outputs": "/out", "trainer": "deepspeed", "container": "trainer", "inspect": True}
    recorded = inject(manifest(), config(**wanted, **options))

    assert resume_from(recorded, "ml/train@1")

    added = restore_security(recorded)
    assert (added.get("runAsUser"), added["capabilities"].get("add")) == (user, capabilities)
    as_injected = config(**wanted, **options | {"run_as_user": user}, restore_from="ml/train@1")
    assert added == restore_security(inject(manifest(), as_injected))
