import json
import shutil

import pytest
import yaml

from jobtape_archive.store.client import open_store
from tests.support.pod_objects import (
    api_event,
    api_job,
    api_pod,
    api_service,
    exited,
    owner,
    record,
    running,
    stamp,
)
from tests.support.processes import jobtape


@pytest.fixture
def archive(tmp_path):
    """Two pods of one Job and one service. A second writer has stored only the first version."""
    job, service = api_job("train"), api_service("peers", {"on": "yes"})
    for name in "ab":
        fields = {"name": name, "labels": {"on": "yes"}, "controller": owner("Job", "train")}
        pod = api_pod(running(), **fields)
        events = [api_event(pod, "BackOff", "a\x1b[2J\nb", 5, 3), api_event(job, "Made", "", 0)]
        ended = api_pod(exited(1), phase="Failed", **fields)
        record(open_store(str(tmp_path)), pod, ended, around=[job, service, *events])
    for first in list(tmp_path.rglob("00000000.json.zst")):
        first.parent.with_name("z").mkdir()
        shutil.copy(first, first.parent.with_name("z"))
    return tmp_path


def test_spec_has_the_last_version_of_each_object_with_its_events(archive):
    spec = json.loads(jobtape("spec", "train", "--store", archive).stdout)

    assert {role: list(named) for role, named in spec.items()} == {
        "pods": ["a", "b"],
        "services": ["peers"],
        "owners": ["Job/train"],
    }
    assert spec["pods"]["a"]["status"]["phase"] == "Failed"
    assert spec["pods"]["a"]["events"] == [
        {"reason": "BackOff", "message": "a\x1b[2J\nb", "count": 3, "type": "Warning"}
        | {"first_timestamp": stamp(5), "last_timestamp": stamp(7)}
    ]
    assert yaml.safe_load(jobtape("spec", "train", "--store", archive, "-o", "yaml").stdout) == spec


def test_events_has_each_event_once_among_the_changes_of_status(archive):
    found = json.loads(jobtape("events", "train", "--store", archive, "-o", "json").stdout)
    text = jobtape("events", "train", "--store", archive).stdout.decode()

    assert [(event["pod"], event["reason"]) for event in found if event["pod"] != "b"] == [
        (None, "Made"),
        *(("a", reason) for reason in ("running", "BackOff", "Exited", "failed")),
    ]
    assert len(text.splitlines()) == len(found) + 1
    assert "a b (3 times, until 2026-01-02 03:00:07)" in text


@pytest.mark.parametrize("command", ["spec", "events"])
def test_a_damaged_batch_is_named_and_the_rest_is_shown(archive, command):
    batch = next(archive.rglob("00000001.json.zst"))
    batch.write_bytes(batch.read_bytes()[:-9] + b"\0" * 9)

    result = jobtape(command, "train", "--store", archive, check=False)

    assert (result.returncode, b"BackOff" in result.stdout) == (1, True)
    assert b"00000001.json.zst is damaged" in result.stderr
