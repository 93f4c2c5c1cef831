"""`jobtape inject` in a pipe, under Helm, and as a Kustomize function."""

import os
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.environment import ROOT, program
from tests.support.manifests import JOB, flag, sidecars
from tests.support.processes import JOBTAPE, jobtape

VARIABLES = {"JOBTAPE_IMAGE": "jobtape:1", "JOBTAPE_STORE": "s3://runs"}


def test_in_a_pipe_manifests_go_to_stdout_and_what_the_job_can_notice_to_stderr():
    result = jobtape("inject", "--outputs=/out", input=JOB.encode(), env=VARIABLES)

    role, binding, job = yaml.safe_load_all(result.stdout)
    assert [each["kind"] for each in (role, binding, job)] == ["Role", "RoleBinding", "Job"]
    assert (sidecars(job)[0]["image"], flag(sidecars(job)[0], "--store")) == tuple(
        VARIABLES.values()
    )
    for notice in (b"The job shares that account", b"grace period is now 300 s", b"emptyDir"):
        assert notice in result.stderr


@pytest.mark.parametrize("flags", [[], ["--checkpoints=step-*"]])
def test_a_restore_with_no_checkpoints_to_restore_is_pointed_out(flags):
    words = ("inject", "--outputs=/out", "--restore", *flags)

    said = jobtape(*words, input=JOB.encode(), env=VARIABLES).stderr

    assert (b"--restore will find nothing" in said) == (not flags)


def test_flags_win_over_the_config_file_and_annotations_over_both(tmp_path):
    config = "image: a\nstore: s3://file\nmax_retries: 7\nsync-interval: 7\nsleep-interval: 7\n"
    annotated = JOB.replace("metadata:", "metadata:\n  annotations: {jobtape/sleep-interval: '9'}")
    (tmp_path / "config.yaml").write_text(config, encoding="utf-16")
    (tmp_path / "job.yaml").write_text(annotated)
    flags = ["--config=config.yaml", "--sync-interval=8", "--sleep-interval=8", "--no-rbac"]

    result = jobtape("inject", *flags, "job.yaml", "-", input=JOB.encode(), cwd=tmp_path)

    names = ("--store", "--max-retries", "--sync-interval", "--sleep-interval")
    found = [
        [flag(s, name) for name in names] for s in sidecars(list(yaml.safe_load_all(result.stdout)))
    ]
    assert found == [["s3://file", "7", "8", "9"], ["s3://file", "7", "8", "8"]]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["job.yaml", "--store=s3://runs"], "Give --image, or set JOBTAPE_IMAGE"),
        (["job.yaml", "--image=a"], "Give --store (or JOBTAPE_STORE)"),
        (
            ["job.yaml", "--config=good.yaml", "--container=mian"],
            "job.yaml:10: there is no container",
        ),
        (
            ["job.yaml", "broken.yaml", "--config=good.yaml"],
            "broken.yaml:2: this is not valid YAML",
        ),
        (
            ["job.yaml", "--config=bad.yaml"],
            "bad.yaml:2: there is no setting 'stor'. Did you mean store?",
        ),
        (["missing.yaml"], "Cannot read missing.yaml: No such file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_wrong_call_exits_2_with_nothing_on_stdout(tmp_path, args, message):
    files = {
        "job": JOB,
        "broken": "a: b\n c: d",
        "good": "{image: a, store: 's3://b'}",
        "bad": "\nstor: a",
    }
    for name, text in files.items():
        (tmp_path / f"{name}.yaml").write_text(text)

    result = jobtape("inject", *args, cwd=tmp_path, check=False)

    assert (result.returncode, result.stdout) == (2, b"")
    assert message in result.stderr.decode()


def test_a_name_cannot_steer_the_terminal():
    text = JOB.replace("train ", '"\\e[2J" ').replace("name: main", 'name: "\\e[2J"').encode()

    for flags in ([], ["--container=other"]):
        said = jobtape("inject", *flags, input=text, env=VARIABLES, check=False).stderr
        assert said
        assert b"\x1b" not in said


def test_as_helms_post_renderer_a_hook_gets_its_rights_before_it_runs(tmp_path):
    hook = "metadata:\n  annotations: {helm.sh/hook: pre-install, helm.sh/hook-weight: '5'}"
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: c, version: 1.0.0}")
    (tmp_path / "templates/job.yaml").write_text(JOB.replace("train ", "{{ .Release.Name }} "))
    (tmp_path / "templates/hook.yaml").write_text(JOB.replace("metadata:", hook))
    homes = {f"HELM_{name}_HOME": str(tmp_path / ".helm") for name in ("CACHE", "CONFIG", "DATA")}
    path = f"{Path(JOBTAPE).parent}:{os.environ['PATH']}"
    env = {
        **os.environ,
        **VARIABLES,
        **homes,
        "PATH": path,
        "HELM_PLUGINS": str(ROOT / "tools/helm"),
    }
    flags = ["--post-renderer=jobtape", "--post-renderer-args=--outputs=/out"]

    text = subprocess.check_output(
        [program("helm"), "template", "nightly", tmp_path, *flags], env=env
    )

    found = {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(text)}
    assert len(found) == 6
    assert flag(sidecars(found["Job", "nightly"])[0], "--outputs") == "/out"
    assert "annotations" not in found["Role", "jobtape-job-nightly"]["metadata"]
    assert found["RoleBinding", "jobtape-job-train"]["metadata"]["annotations"] == {
        "helm.sh/hook": "pre-install",
        "helm.sh/hook-weight": "4",
    }


@pytest.mark.parametrize(("key", "outputs"), [("data", "/a,/b"), ("spec", ["/a", "/b"])])
def test_as_a_kustomize_function_it_takes_its_settings_from_the_resource_list(key, outputs):
    job = yaml.safe_load(JOB)
    job["metadata"]["annotations"] = {"internal.config.kubernetes.io/id": "1"}
    settings = {"image": "a", "store": "s3://b", "outputs": outputs}
    resources = {"apiVersion": "config.kubernetes.io/v1", "kind": "ResourceList", "items": [job]}

    text = yaml.safe_dump({**resources, "functionConfig": {key: settings}})
    result = yaml.safe_load(jobtape("inject", input=text.encode()).stdout)

    assert result["kind"] == "ResourceList"
    assert [each["kind"] for each in result["items"]] == ["Role", "RoleBinding", "Job"]
    assert result["items"][2]["metadata"] == job["metadata"]
    assert flag(sidecars(result)[0], "--outputs") == "/a,/b"
