"""`logs --wait` follows the run that is about to start."""

import pytest

from jobtape_archive.store.client import open_store
from jobtape_reader.query import waiting
from tests.support.runs import RecordedPod, at


@pytest.fixture
def store(tmp_path):
    return open_store(str(tmp_path))


def while_waiting(monkeypatch, *steps):
    """Take one step in place of each pause. A pause too many fails the test."""
    remaining = iter(steps)
    monkeypatch.setattr(waiting.time, "sleep", lambda _: next(remaining)())


def second_attempt(store, status):
    RecordedPod(store, "train-new", created=100, submission="second").save(status)


@pytest.mark.parametrize("name", ["train", "ml/train"])
def test_it_waits_for_a_run_that_has_yet_to_appear(store, monkeypatch, name):
    while_waiting(monkeypatch, lambda: None, lambda: second_attempt(store, "succeeded"))

    assert waiting.until_started(store, name, at(90)).full_name == "ml/train"


@pytest.mark.parametrize("old", [{"status": "failed"}, {"status": "running", "deleted": at(50)}])
def test_it_passes_over_an_attempt_that_has_ended_or_is_being_deleted(store, monkeypatch, old):
    RecordedPod(store).save(**old)
    while_waiting(monkeypatch, lambda: second_attempt(store, "running"))

    assert waiting.until_started(store, "ml/train", at(90)).attempt == 2


def test_it_takes_at_once_what_is_under_way_or_is_named_exactly(store, monkeypatch):
    RecordedPod(store).save("failed")
    second_attempt(store, "running")
    while_waiting(monkeypatch)

    found = [
        waiting.until_started(store, name, at(90)).attempt
        for name in ("train", "train@1", "train-0")
    ]

    assert found == [2, 1, 1]


def test_it_takes_a_short_job_that_ended_after_it_was_asked_for(store, monkeypatch):
    RecordedPod(store).save("succeeded", lasted=3)
    while_waiting(monkeypatch)

    assert waiting.until_started(store, "train", at(1)).status == "succeeded"
