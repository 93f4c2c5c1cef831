"""One declaration serves the flag, the annotation, the config file and the library."""

import json
from dataclasses import replace

import pytest
import typer
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape import SidecarConfig, inject, sidecar_args
from jobtape.cli.settings import recorder_config, with_settings
from jobtape.injection.overrides import from_annotations
from jobtape.injection.pod.containers import arguments
from jobtape.injection.stream import File, read_settings
from jobtape.settings import settings_of
from jobtape_archive.errors import UsageError
from tests.support.manifests import config, flag, pod, sidecars, template, workload


def parser(scope):
    seen = []
    app = typer.Typer()

    @app.command()
    @with_settings(scope)
    def _command(given: dict):
        seen.append(recorder_config(scope, None, given))

    command = typer.main.get_command(app)
    return lambda args: (command(args, standalone_mode=False), seen.pop())[1]


PARSERS = {scope: parser(scope) for scope in ("sidecar", "restore", "inject")}
text = st.text(st.characters(exclude_characters="\0\r\n", codec="utf-8"), min_size=1).filter(
    str.strip
)
texts = st.lists(text, min_size=1, max_size=3)
name = st.sampled_from(["main", "worker-0", "worker-1", "worker-2", "worker-02", "a-1-0", "7"])
seconds = st.floats(0.001, 1e9)
configs = st.builds(
    SidecarConfig,
    image=st.just("jobtape"),
    store=text,
    container=st.none() | name,
    outputs=texts,
    outputs_shared=st.booleans(),
    exclude=st.lists(text, max_size=2),
    checkpoints=texts,
    checkpoint_marker=st.none() | text,
    checkpoint_writers=st.none() | name,
    keep_checkpoints=st.none() | st.integers(1, 99),
    restore=st.booleans(),
    restore_from=st.none() | name,
    replicas=st.lists(name),
    monitor_logs=st.booleans(),
    monitor_spec=st.booleans(),
    monitor_resources=st.just(False),  # it travels in a variable
    stall_after=st.sampled_from(["auto", "off"]) | st.floats(1, 1e9),
    inspect=st.booleans(),
    log_source=st.sampled_from(["api", "poll", "files"]),
    log_dir=text,
    sleep_interval=seconds,
    sync_interval=seconds | st.just(-1),
    max_retries=st.integers(0, 99),
)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(configs)
def test_what_is_emitted_parses_back_to_the_same_settings(chosen):
    restored = PARSERS["restore"](arguments(chosen, "restore"))

    assert PARSERS["sidecar"](sidecar_args(chosen)) == chosen
    assert all(getattr(restored, s.name) == getattr(chosen, s.name) for s in settings_of("restore"))


def test_the_sidecar_runs_a_monitor_only_if_its_flag_is_given():
    parsed = PARSERS["sidecar"](["--monitor-spec"])

    assert (parsed.monitor_logs, parsed.monitor_spec) == (False, True)


EXAMPLES = {
    "store": "gs://b",
    "image": "r/j:2",
    "container": "c",
    "run": "R_1",
    "outputs": "/o",
    "outputs-shared": "true",
    "exclude": "[ab]*",
    "trainer": "lightning",
    "checkpoints": "c*",
    "checkpoint-contains": "*.pt",
    "checkpoint-pointer": "latest",
    "checkpoint-incomplete": "busy",
    "checkpoint-marker": ".done",
    "checkpoint-writers": "all",
    "keep-checkpoints": "2",
    "restore": "true",
    "restore-from": "ml/a@1",
    "replicas": "a,b-0..2",
    "monitor-logs": "false",
    "monitor-spec": "false",
    "monitor-resources": "false",
    "stall-after": "10m",
    "inspect": "true",
    "ptrace": "true",
    "grant-metrics": "true",
    "log-source": "poll",
    "sleep-interval": "0.5",
    "sync-interval": "5m",
    "max-retries": "0",
    "sidecar": "classic",
    "store-secret": "s",
    "service-account": "a",
    "rbac": "false",
    "resources": "cpu=1,limits.memory=1Gi",
    "image-pull-secret": "p",
    "run-as-user": "0",
    "skip": "true",
    "files-only": "true",
    "grace-period": "2m",
    "store-env": "AWS_REGION=eu-north-1",
    "store-ca": "authority",
    "openshift": "true",
}


def test_every_setting_means_the_same_as_flag_annotation_file_and_field():
    switches = {"true": "--{0}", "false": "--no-{0}"}
    flags = [switches.get(value, "--{0}={1}").format(key, value) for key, value in EXAMPLES.items()]
    annotations = {f"jobtape/{key}": value for key, value in EXAMPLES.items()}
    expected = SidecarConfig(**{key.replace("-", "_"): value for key, value in EXAMPLES.items()})

    for setting in settings_of("inject"):
        assert getattr(expected, setting.name) != getattr(SidecarConfig(), setting.name)
    assert PARSERS["inject"](flags) == expected
    assert SidecarConfig(**from_annotations(pod(annotations), ())) == expected
    assert SidecarConfig(**read_settings(File("c", json.dumps(EXAMPLES).encode()))) == expected
    assert replace(expected) == expected


def test_a_templates_annotations_win_over_the_workloads_and_turn_things_off_as_well_as_on():
    def replica(**annotations):
        annotations = {f"jobtape/{key.replace('_', '-')}": v for key, v in annotations.items()}
        return {"template": {"metadata": {"annotations": annotations}, **template()}}

    specs = {
        "Chief": replica(),
        "Worker": replica(monitor_logs="true", outputs=""),
        "PS": replica(skip="true"),
    }
    annotations = {"jobtape/monitor-logs": "false", "jobtape/outputs": "/a, /b"}
    job = workload("kubeflow.org/v1", "TFJob", {"tfReplicaSpecs": specs}, annotations=annotations)

    chief, worker = sidecars(inject(job, config(outputs="/c", checkpoints="*")))

    assert (flag(chief, "--outputs"), flag(chief, "--replicas")) == ("/a,/b", "chief-0")
    assert (flag(worker, "--outputs"), flag(worker, "--checkpoints")) == (None, None)
    assert ["--monitor-logs" in each["args"] for each in (chief, worker)] == [False, True]


@pytest.mark.parametrize(
    ("annotations", "message"),
    [
        ({"jobtape/ouputs": "/o"}, "Did you mean jobtape/outputs"),
        ({"jobtape/monitorLogs": "false"}, "Did you mean jobtape/monitor-logs"),
        ({"jobtape.io/skip": "true"}, "did you mean jobtape/skip"),
        ({"jobtape/skip": True}, "Put it in quotes"),
        ({"jobtape/skip": "maybe"}, "must be true or false"),
        ({"jobtape/sync-interval": "0"}, "above 0.* or -1"),
        ({"jobtape/log-source": "files"}, "api or poll"),
        ({"jobtape/resources": "ephemeral-storage=1Gi"}, "memory=512Mi"),
        ({"jobtape/replicas": "w-0..999999999"}, "at most 100,000"),
        ({"jobtape/run": "a/b"}, "at most 63 letters"),
    ],
    ids=str,
)
def test_a_wrong_annotation_is_refused_with_the_right_one(annotations, message):
    with pytest.raises(UsageError, match=message):
        inject(pod(annotations), config())


def test_a_misspelt_field_is_refused_with_the_nearest_name():
    with pytest.raises(TypeError, match="Did you mean outputs"):
        SidecarConfig(ouputs=["/o"])


def test_a_config_file_is_read_as_it_is_written():
    text = b"run: 0042\nrestore-from: 1.10\ncontainer: no\nrbac: n\nstore-secret:\n"

    assert read_settings(File("config.yaml", text)) == {
        "run": "0042",
        "restore_from": "1.10",
        "container": "no",
        "rbac": False,
        "store_secret": None,
    }


def test_a_setting_that_a_config_file_repeats_is_refused():
    with pytest.raises(UsageError, match=r"config.yaml:2: 'outputs' is set twice"):
        read_settings(File("config.yaml", b"run: a\noutputs: /a\noutputs: /b\n"))


def test_a_setting_with_no_value_is_called_empty():
    with pytest.raises(UsageError, match="c:2: rbac is empty, but must be true or false"):
        read_settings(File("c", b"run: a\nrbac:\n"))
