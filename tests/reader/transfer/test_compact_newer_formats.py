"""`compact` in a store that a later release also writes to."""

import json
import re
from pathlib import Path

import pytest

from jobtape import Archive
from tests.support.runs import RecordedPod


def objects_of_log(store, run, container="main"):
    return sorted(Path(store.url).glob(f"ml/{run}/pods/*/logs/{container}/**/*.zst"))


def raise_format(segment):
    data, count = re.subn(rb'"format":\d', b'"format":9', segment.read_bytes(), count=1)
    assert count == 1
    segment.write_bytes(data)


@pytest.mark.parametrize("status", ["succeeded", "failed"])  # a diagnosis reads the log too
def test_a_log_of_a_newer_format_is_skipped_and_named_and_the_rest_is_packed(store, cli, status):
    RecordedPod(store, run="newer").printed(b"a").printed(b"b", container="other").save(status)
    RecordedPod(store, run="plain").printed(b"c").save(status)
    segments = objects_of_log(store, "newer")
    raise_format(segments[0])

    for _ in range(2):  # the run must not be noted as packed
        said = cli("compact", code=1).err
        assert said.count(f"{segments[0].name} is in archive format 9") == 1

    assert objects_of_log(store, "newer") == segments
    assert len(segments) == 2
    assert len(objects_of_log(store, "newer", "other")) == len(objects_of_log(store, "plain")) == 1
    assert {run.name: run.status for run in Archive(store.url).runs()} == {
        "newer": status,
        "plain": status,
    }


def test_a_run_of_a_newer_format_is_left_as_it_is(store, cli):
    RecordedPod(store, run="newer").printed(b"a").save()
    RecordedPod(store, run="plain").printed(b"b").save()
    [writer] = Path(store.url).glob("ml/newer/pods/*/writers/*")
    writer.write_text(json.dumps({"format": 9}))

    outcome = cli("compact", "-o", "json", code=1)

    assert "Upgrade jobtape" in outcome.err
    assert json.loads(outcome.out)["runs"] == 1
    assert [len(objects_of_log(store, run)) for run in ("newer", "plain")] == [2, 1]
