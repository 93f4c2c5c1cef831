import json
from datetime import UTC, datetime, timedelta

import pytest

from jobtape_archive.store.blocking import wait
from jobtape_reader.transfer.prune import delete_run, old_runs
from tests.support.outputs import Job, tree, watched


def recorded(job, name, days, status="succeeded", submission="first", **writer):
    run = Job(job.scratch, name=name)
    run.submission = submission
    pod = run.pod()
    pod.write("deep/result", name)
    pod.sync()
    pod.heartbeat(status, closed=status != "running")
    [path] = (job.scratch / "store" / pod.info.folder).glob("writers/*")
    heartbeat = (datetime.now(UTC) - timedelta(days=days)).isoformat()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"heartbeat": heartbeat} | writer))
    return path


def runs(job):
    return wait(job.store.children("ml"))


def test_prune_only_lists_unless_told_yes_and_then_leaves_no_trace(job, cli):
    recorded(job, "old", 31).with_name(".0.jobtape-tmp").touch()
    recorded(job, "old-too", 40, "failed")
    recorded(job, "old-but-recent", 29)

    listed = cli("prune", "--older-than", "30d")
    assert listed.out == b"ml/old-too  failed  40d ago\nml/old  succeeded  31d ago\n"
    assert "--yes" in listed.err
    cli("prune", "--older-than", "30d", "--yes", "-n", "web")
    assert len(runs(job)) == 3

    cli("prune", "--older-than", "30d", "--yes")
    assert runs(job) == ["old-but-recent"]


def test_prune_never_removes_a_run_that_may_still_be_recorded(job, cli):
    recorded(job, "running", 0, "running")
    recorded(job, "flushing", 0, closed=False)
    recorded(job, "cut-off", 0.5, "running")
    recorded(job, "resubmitted", 50)
    recorded(job, "resubmitted", 0, "running", submission="second")
    recorded(job, "damaged", 50).write_text("{")
    recorded(job, "long-dead", 2, "running")

    cli("prune", "--older-than", "0s", "--yes")
    assert runs(job) == ["cut-off", "damaged", "flushing", "resubmitted", "running"]


def test_a_run_that_starts_again_after_the_listing_is_spared(job):
    recorded(job, "train", 50)
    now = datetime.now(UTC)
    [old] = wait(old_runs(job.store, None, now))
    recorded(job, "train", 0, "running", submission="second")

    assert not wait(delete_run(job.store, old, now))
    assert list(tree(job.url).values()).count(b"train") == 2


def test_a_prune_that_was_cut_off_can_be_run_again(job, cli):
    recorded(job, "train", 50)
    now = datetime.now(UTC)
    [old] = wait(old_runs(job.store, None, now))

    def cut(operation, key):
        if operation == "delete" and key.endswith("outputs.json"):
            raise PermissionError

    with pytest.raises(Exception, match="denied permission to delete"):
        wait(delete_run(watched(job.url, cut), old, now))
    cli("prune", "--older-than", "30d", "--yes")
    assert runs(job) == []


def test_an_age_that_is_not_one_is_a_wrong_call(cli):
    assert "is not a time" in cli("prune", "--older-than", "thirty", code=2).err
