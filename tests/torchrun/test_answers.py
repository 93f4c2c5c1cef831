"""`why` on real torchrun jobs of three replicas, which were deleted before it was asked."""

import re

import pytest

from jobtape import Archive
from jobtape_archive.common.durations import parse_duration
from tests.support.processes import jobtape_in_process
from tests.torchrun.scenarios import SCENARIOS, STORE, notification, silent_seconds

ANSWERS = {
    "exception": ("bad-data", "ValueError: could not convert string to float"),
    "memory": ("out-of-memory", "SIGKILL"),
    "timeout": ("hang", "Timed out waiting"),
}


def why(name):
    return Archive(STORE).run(name).why()


@pytest.mark.parametrize("name", [name for name in SCENARIOS if SCENARIOS[name].kind in ANSWERS])
def test_the_culprit_is_named_whoever_prints(name):
    scenario, found = SCENARIOS[name], why(name)
    category, key_line = ANSWERS[scenario.kind]

    assert (found.category, found.replica, found.rank) == (
        category,
        scenario.replica,
        scenario.rank,
    )
    assert found.pod.startswith(f"{name}-{scenario.rank}-")
    assert key_line in found.key_line
    assert "NCCL" not in found.remedy


@pytest.mark.parametrize("kind", ANSWERS)
def test_one_failure_in_two_ranks_has_one_fingerprint(kind):
    assert why(f"{kind}-all").fingerprint == why(f"{kind}-rank0").fingerprint


def test_a_hang_that_ended_in_deletion_is_told_with_its_length():
    found = why("deleted")

    said = re.match(r"The job hung: it printed nothing for (\w+)", found.summary)[1]
    assert (found.status, found.cause, found.category) == ("stopped", "deleted", "hang")
    assert parse_duration(said) == pytest.approx(silent_seconds("deleted"), abs=2)


def test_a_hang_was_told_of_within_five_minutes_with_its_replica_and_line():
    told = notification("stalled")

    assert silent_seconds("stalled") < 300
    assert (told["status"], told["category"]) == ("stalled", "hang")
    assert (told["replica"], told["rank"]) == ("main-1", 1)
    assert told["frames"][-1].endswith("in Shard.read: time.sleep(60)")


def test_the_stacks_of_a_hang_single_out_the_rank_that_never_printed():
    odd, waiting, launchers = Archive(STORE).run("stalled").stacks()
    found = why("stalled")

    assert (odd.odd, [each["rank"] for each in odd.processes]) == (True, [1])
    assert [each["rank"] for each in waiting.processes] == [0, 2]
    assert (launchers.role, len(launchers.processes)) == ("launcher", 3)
    assert (found.cause, found.category, found.confidence) == ("deleted", "hang", "high")
    assert (found.replica, found.rank) == ("main-1", 1)
    assert "was stuck" in found.summary
    assert "2 processes waited" in found.summary


def test_a_pods_share_of_a_disk_is_not_mixed_with_the_whole_disk():
    """The collector asked the kubelet, and the sidecar looked at its mounts."""
    run = Archive(STORE).run("stalled")
    of_root = [x for x in run.samples() if x.volume == "/" and x.replica == "main-0"]
    most_used = {
        source: max(x.disk_used_bytes for x in of_root if x.source == source)
        for source in ("kubelet", "statvfs")
    }

    root = run.top()[0].volumes[0]
    shown = jobtape_in_process("top", "stalled", "--store", STORE).stdout.decode()

    assert most_used["kubelet"] < most_used["statvfs"]
    assert (root["path"], root["source"]) == ("/", "statvfs")
    assert root["used_bytes"] == most_used["statvfs"]
    histories = [line.split()[5] for line in shown.splitlines() if " / " in line]
    assert [len(set(history)) for history in histories] == [1, 1, 1]
