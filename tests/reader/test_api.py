import subprocess
import sys
from importlib.metadata import version

import pytest

import jobtape
from jobtape import Archive, Gap, JobtapeError, LogLine, RunNotFoundError
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests, at


@pytest.fixture
def archive(store, tmp_path):
    RecordedPod(store, "train-0", "worker-0").printed(b"a\xff", b"c", step=2).save("failed")
    pod = RecordedPod(store, "train-1", "worker-1")
    pod.log().add(stamped([b"b"], NOON + 2)).gap("pod-gone").end()
    pod.save("failed", lasted=90)
    return Archive(tmp_path / "store")


def test_a_run_has_what_ls_shows(archive):
    [run] = archive.runs()

    assert repr(run) == repr(archive.run("ml/train@1")) == "<Run ml/train: failed>"
    assert (run.status, run.completeness, run.finished) == ("failed", "gaps", at(90))
    assert [(pod.replica, pod.exit_code) for pod in run.pods] == [("worker-0", 1), ("worker-1", 1)]


def test_logs_are_merged_and_filtered_and_a_gap_is_never_silent(archive, caplog):
    run = archive.run("train")
    origin = {"node": "node-1", "pod": "train-0", "replica": "worker-0", "container": "main"}

    first, *rest = run.logs()

    assert first == LogLine(timestamp=at(1), **origin, instance=0, value="a\ufffd", raw=b"a\xff\n")
    assert [line.value for line in rest] == ["b", "c"]
    assert "train-1/main: gap (pod-gone)" in caplog.text
    where = {"pod": "train-1", "container": "main", "instance": 0}
    assert run.gaps() == [Gap(**where, kind="gap", reason="pod-gone", since=at(2), until=None)]
    assert [line.value for line in run.logs(replica="worker-0", since=at(2))] == ["c"]
    assert [line.value for line in run.logs(pod=["train-*"], until=at(2), grep="b")] == ["b"]
    assert [line.value for line in run.logs(container="main", tail=1)] == ["b", "c"]


def test_why_and_spec_are_plain_data(archive):
    run = archive.run("train")

    verdict = run.why()

    assert isinstance(verdict, jobtape.Verdict)
    assert (verdict.status, verdict.pod, verdict.exit_code) == ("failed", "train-0", 1)
    assert run.spec()["pods"] == {}


def test_nothing_is_fetched_before_it_is_used(store, monkeypatch):
    pod = RecordedPod(store)
    log = pod.log()
    for number in range(50):
        log.add(stamped([b"%d" % number], NOON + number))
    pod.save("running")
    requests = Requests(monkeypatch)
    monkeypatch.setenv("JOBTAPE_STORE", store.url)

    archive = Archive()
    assert requests.keys == []
    run = archive.run("train")
    assert requests.segments == []
    assert next(run.logs()).value == "0"
    assert len(requests.segments) < 10


async def test_it_works_where_an_event_loop_is_already_running(archive):
    run = archive.run("train")

    assert len(list(run.logs())) == 3
    assert run.why().status == "failed"


def test_errors_can_be_caught_by_their_public_names(archive):
    with pytest.raises(RunNotFoundError, match="Did you mean ml/train") as missing:
        archive.run("trian")
    with pytest.raises(jobtape.UsageError, match="not a time"):
        archive.run("train").logs(since="soon")
    with pytest.raises(jobtape.UsageError, match="A tail cannot be '3'"):
        archive.run("train").logs(tail="3")
    assert isinstance(missing.value, JobtapeError)
    assert isinstance(missing.value, LookupError)


def test_every_public_name_exists_and_no_other():
    assert all(getattr(jobtape, name) for name in jobtape.__all__)
    assert jobtape.__version__ == version("jobtape")
    with pytest.raises(ImportError):
        from jobtape import RunRecord  # noqa: F401


@pytest.mark.parametrize("names", ["Archive", "SidecarConfig, inject, sidecar_container"])
def test_importing_loads_no_client_and_no_store(names):
    code = f"from jobtape import {names}; import sys; print(*sys.modules)"

    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert not {"fsspec", "kubernetes_asyncio", "aiohttp"} & set(loaded)
