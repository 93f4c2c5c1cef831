"""A mistyped URL is not taken for a folder."""

import json
from pathlib import Path

import pytest

from jobtape import Archive, SidecarConfig, UsageError, sidecar_args
from jobtape_archive.store.client import open_store
from tests.support.processes import jobtape, jobtape_in_process


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("typed", "right"),
    [
        *((typed, "s3://runs") for typed in ("s3:/runs", "s3:runs", "s3//runs", "S3:/runs")),
        *((typed, "s3://runs") for typed in (r"s3:\\runs", "s3;//runs", "s3:://runs")),
        *((typed, "s3://runs") for typed in (" s3://runs", "s3://runs ", "s3: //runs")),
        ("s3:// runs", "s3://runs"),
        ("gs:/runs/a", "gs://runs/a"),
        ("abfss:/runs", "abfss://runs"),
        ("pvc:/claim", "pvc://claim"),
        ("file:/mnt/runs", "file:///mnt/runs"),
        ("oss:/runs", "oss://runs"),
        ("s3:/key:hush@runs", "s3://..."),
        (Path("s3://runs"), "s3://runs"),
    ],
)
def test_the_library_refuses_it_with_the_right_spelling(typed, right):
    for use in (Archive, lambda store: sidecar_args(SidecarConfig(store=store))):
        with pytest.raises(UsageError, match=f"Write it as '{right}'"):
            use(typed)


@pytest.mark.parametrize("folder", ["./s3:/runs", "s3/runs", "s3", "runs-12:30", "azure/x", "c:/x"])
def test_a_folder_with_a_similar_name_is_a_folder(folder, tmp_path):
    assert open_store(folder).local_folders("ml")[0] == str(tmp_path / folder)


@pytest.mark.parametrize(
    "command",
    ["ls", "logs a", "why a", "verify a", "pull a out", "prune --older-than=1d", "check -n ml"],
)
def test_each_reader_refuses_it(command):
    result = jobtape_in_process(*command.split(), "--store=s3:/runs", check=False)

    assert (result.returncode, b"Write it as 's3://runs'" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "command",
    [
        "inject --image=i",
        "run --run=a touch ran",
        "sidecar --pod=a",
        "dump --run=a",
        "collect -n ml",
    ],
)
def test_each_writer_refuses_it_and_makes_no_folder(command, tmp_path):
    pod = json.dumps({"apiVersion": "v1", "kind": "Pod", "spec": {"containers": [{"name": "a"}]}})
    env = {"JOBTAPE_STORE": "s3:/runs"}

    result = jobtape(*command.split(), env=env, input=pod.encode(), check=False)

    assert (result.returncode, b"Write it as 's3://runs'" in result.stderr) == (2, True)
    assert list(tmp_path.iterdir()) == []
