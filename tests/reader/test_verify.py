import json
from pathlib import Path

import pytest

from tests.support import pod_objects as api
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod


def findings(cli, *flags, code=1):
    verdict = json.loads(cli("verify", "train", "-o", "json", *flags, code=code).out)
    assert verdict["ok"] == (code == 0)
    return [(finding["kind"], finding["reason"]) for finding in verdict["findings"]]


@pytest.fixture
def segments(store, tmp_path):
    pod = RecordedPod(store)
    log = pod.log()
    for number in range(3):
        log.add(stamped([b"line %d" % number], NOON + number))
    log.end()
    pod.save()
    return sorted(tmp_path.rglob("*.zst"))


def test_a_whole_record_is_called_whole(cli, segments):
    assert cli("verify", "train").lines == ["ml/train is whole: 1 of 1 logs are complete."]


def flip_a_bit(path):
    blob = path.read_bytes()
    path.write_bytes(blob[:-3] + bytes([blob[-3] ^ 1]) + blob[-2:])


DAMAGE = {
    "missing": Path.unlink,
    "cut": lambda path: path.write_bytes(path.read_bytes()[:-1]),
    "emptied": lambda path: path.write_bytes(b""),
    "altered": flip_a_bit,
    "header altered": lambda path: path.write_bytes(path.read_bytes().replace(b"api", b"abc")),
}


@pytest.mark.parametrize("which", range(4))
@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_segment_is_found(cli, segments, damage, which):
    DAMAGE[damage](segments[which])

    assert ("damaged", None) in findings(cli, "--allow-seams")
    named = f"from number {which} on" if damage == "missing" else segments[which].name
    assert named in cli("verify", "train", code=1).out.decode()


def test_a_log_whose_segments_are_all_gone_is_not_taken_for_an_empty_one(cli, segments):
    for path in segments:
        path.unlink()

    assert [kind for kind, _ in findings(cli)] == ["damaged", "gap"]


def test_a_seam_passes_only_when_allowed_and_a_gap_never(cli, store):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"a"])).seam().add(stamped([b"b"], NOON + 9)).end()
    pod.save()
    assert findings(cli) == findings(cli, "--allow-seams", code=0) == [("seam", "rotated")]

    log = pod.log("other").add(stamped([b"a"])).gap("pod-gone")
    log.end()
    pod.save()
    assert ("gap", "pod-gone") in findings(cli, "--allow-seams")


def test_a_gap_that_another_writer_covers_is_no_gap(cli, store):
    pod, lines = RecordedPod(store), stamped([b"a", b"b"])
    pod.log(writer="first").add(lines[:33]).gap("unreadable").end()
    pod.save(writer="first")
    assert findings(cli) == [("gap", "unreadable")]

    pod.log(writer="second").add(lines).end()
    pod.save(writer="second")

    assert findings(cli, code=0) == []
    assert cli("logs", "train", "-o", "raw").out == b"a\nb\n"


def test_a_live_log_is_open_and_one_whose_recorder_died_has_a_gap(cli, store):
    pod = RecordedPod(store)
    pod.log().add(stamped([b"a"]))
    pod.save("running")
    assert {kind for kind, _ in findings(cli)} == {"open"}

    pod.save("running", silent=3600)
    assert findings(cli) == [("gap", "recorder-stopped"), ("unrecorded", None)]


def test_a_pod_or_an_instance_with_no_log_is_found_unless_none_was_wanted(cli, store):
    pod = RecordedPod(store).save(fields={"logs_monitored": False})
    assert findings(cli, code=0) == []

    pod.save()
    assert findings(cli) == [("unrecorded", None)]

    pod.printed(b"second try", instance=1).save()
    assert findings(cli) == [("unrecorded", None)]


def test_a_job_that_was_suspended_and_resumed_is_whole_and_has_one_replica(cli, store):
    job = api.api_job("train")
    of_job = {"labels": {"job-name": "train"}, "controller": api.owner("Job", "train")}
    first = api.api_pod(api.exited(143, 21), name="first", phase="Failed", deleted=20, **of_job)
    suspended = api.api_event(job, "Suspended", "Job suspended", 20, kind="Normal")
    api.record(store, first, None, around=[job, suspended], logs=[api.printed("a")], heard=30)
    second = api.api_pod(api.exited(0, 201, started=101), name="second", created=100, **of_job)
    api.record(store, second, logs=[api.printed("b", second=150)])

    [run] = json.loads(cli("ls", "-o", "json").out)

    assert findings(cli, code=0) == []
    assert (run["replicas"], run["completeness"], run["duration_seconds"]) == (1, "complete", 200)
    assert cli("logs", "train").lines == ["main | a", "main * next pod: second", "main | b"]
