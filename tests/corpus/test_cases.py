"""The cases and their recordings agree with each other, and can be read as runs."""

import re

import pytest

from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from tests.corpus import recordings
from tests.corpus.cases import RECORDINGS, RUN, load_cases, write_run

CASES = load_cases()
COLOUR = re.compile(r"\x1b\[[\d;]*m")
MACHINE_PATH = re.compile(rb"/(?:work|root|tmp)/|pyenv|rustup|\.venv|\.tools/")

each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def test_every_case_has_a_recording_of_its_own_and_every_recording_a_case():
    assert sorted(case.recording for case in CASES) == sorted(RECORDINGS.iterdir())


@each_case
def test_each_expected_key_line_was_printed(case):
    replicas = recordings.decode(case.recording.read_bytes())
    printed = b"\n".join(line for replica in replicas for _, line in replica.lines)
    text = COLOUR.sub("", printed.decode(errors="replace"))

    assert [part for part in case.answer.key_line or () if part not in text] == []


@each_case
def test_a_recording_is_small_and_has_no_path_of_the_machine_that_made_it(case):
    recording = case.recording.read_bytes()

    assert not MACHINE_PATH.findall(recording)
    assert len(recording) < 60_000


@each_case
def test_a_recording_becomes_a_run_with_a_pod_for_each_command(case, tmp_path):
    store = open_store(str(tmp_path))

    write_run(store, case)

    names = sorted(pod.info.replica for pod in find_run(store, RUN).pods)
    assert names == [f"main-{index}" for index in range(len(case.commands))]


def test_a_recording_keeps_the_bytes_as_they_were_printed():
    lines = [(0.5, b"  \x1b[31mred\r50%\r"), (1.0, b""), (1.5, b"== replica 1: exit 0 at 1 \xff")]
    replicas = [recordings.Replica(1, 2.0, None, lines), recordings.Replica(143, 5.5, 5.0)]

    assert recordings.decode(recordings.encode(replicas)) == replicas
