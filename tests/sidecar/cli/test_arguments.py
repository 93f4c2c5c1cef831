"""Flags, namespaces and lengths of time, as people type them."""

import json
import sys

import pytest
import yaml

from jobtape.cli.main import main
from jobtape.recorders import dump
from jobtape_archive.store.client import open_store
from tests.support.processes import jobtape
from tests.support.runs import RecordedPod, command_line

POD = {"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "main"}]}}


@pytest.fixture
def cli(tmp_path, monkeypatch, capsysbinary, caplog):
    store = open_store(str(tmp_path / "store"))
    RecordedPod(store).printed(b"ran with -c=5", b"ran with -n=2", b"done").save()
    RecordedPod(store, namespace="dev").printed(b"another").save()
    monkeypatch.chdir(tmp_path)
    return command_line(store, monkeypatch, capsysbinary, caplog)


@pytest.mark.parametrize(
    ("flags", "line"),
    [
        (["--grep", "-c=5"], "ran with -c=5"),
        (["--grep=-n=2"], "ran with -n=2"),
        (["--grep", "-n=2", "-c=main"], "ran with -n=2"),
        (["-fc=main", "--tail=1"], "done"),
        (["-cmain", "--grep", "--|done", "-n=ml"], "done"),
    ],
)
def test_a_short_flag_takes_an_equals_sign_and_a_value_is_left_alone(cli, flags, line):
    assert cli("logs", "ml/train", "-o=raw", *flags).lines == [line]


def test_what_follows_two_dashes_is_left_alone(cli, tmp_path):
    jobtape("export", "-n=ml", "--store=store", "--", "train", "-n=x", cwd=tmp_path)

    assert (tmp_path / "-n=x/train/plxlogs").is_dir()


@pytest.mark.parametrize("dashes", [[], ["--"]])
def test_a_command_to_run_is_left_alone(tmp_path, dashes):
    words = ["-c=5", "--run=b", "--store", "-n=x"]

    result = jobtape("run", "--run=a", "--store=store", *dashes, "echo", *words, cwd=tmp_path)

    assert result.stdout.decode().split() == words


@pytest.mark.parametrize(
    "command", ["ls", "logs", "spec", "events", "why", "verify", "report", "pull out", "export out"]
)
def test_every_command_that_takes_a_run_takes_its_namespace(cli, command):
    name, *dest = command.split()
    expected = cli(name, "ml/train", *dest)

    assert "Several namespaces" in cli(name, "train", *dest, code=2).err
    for run in ("train", "train@1", "ml/train"):
        assert cli(name, run, *dest, "-n", "ml") == expected
    clash = cli(name, "ml/train", *dest, "-n", "dev", code=2).err
    assert clash == "jobtape: ml/train is in the namespace ml, but -n says dev. Leave -n out."


@pytest.mark.parametrize("flag", ["prune --older-than", "logs ml/train --since", "logs x --until"])
def test_an_age_needs_a_unit_that_is_not_ambiguous(cli, flag):
    assert "'30' needs a unit: add s, m, h or d" in cli(*flag.split(), "30", code=2).err
    assert "M can mean minutes or months" in cli(*flag.split(), "1M", code=2).err


def inject(tmp_path, where, value):
    annotations = {"jobtape/sync-interval": value} if where == "annotation" else {}
    manifest = json.dumps({**POD, "metadata": {"name": "a", "annotations": annotations}})
    (tmp_path / "config.yaml").write_text(f"sync-interval: {value}" if where == "config" else "")
    flags = ["--image=i", "--store=s3://runs", "--no-rbac", "--config=config.yaml"]
    flags += ["--sync-interval", value] if where == "flag" else []
    return jobtape("inject", *flags, input=manifest.encode(), cwd=tmp_path, check=False)


@pytest.mark.parametrize("where", ["flag", "annotation", "config"])
def test_an_interval_is_read_alike_everywhere_and_injected_as_plain_seconds(tmp_path, where):
    [sidecar] = yaml.safe_load(inject(tmp_path, where, "1h30m").stdout)["spec"]["initContainers"]
    refused = inject(tmp_path, where, "5M")

    assert "--sync-interval=5400" in sidecar["args"]
    assert refused.returncode == 2
    assert b"sync-interval: '5M' is ambiguous" in refused.stderr


@pytest.mark.parametrize(("typed", "seconds"), [("30", 30), ("1h30m", 5400)])
def test_a_dump_repeats_at_the_interval_that_was_typed(monkeypatch, typed, seconds):
    asked = []

    async def note(options):
        asked.append(options.every)

    monkeypatch.setattr(dump, "dump", note)
    monkeypatch.setattr(sys, "argv", ["jobtape", "dump", "--run=a", "--every", typed])

    with pytest.raises(SystemExit, match="0"):
        main()

    assert asked == [seconds]
