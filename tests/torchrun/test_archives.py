"""The archives of the real torchrun job are whole, and tell nothing of where they were made."""

import re
import shutil

import pytest
import zstandard

from jobtape import Archive
from tests.support.environment import ROOT
from tests.support.minio import PASSWORD, USER
from tests.support.processes import jobtape_in_process
from tests.torchrun.scenarios import NAMESPACE, SCENARIOS, STORE, silent_seconds

HOST_PATH = rb"(?<![\w/.-])/(work|root|home|Users|tmp|var/tmp)/[\w./-]*|hostPath|\.venv|\.pyenv"
SECRET = rb"PRIVATE KEY|eyJ[\w-]{20,}|Bearer \S|A[KS]IA[A-Z0-9]{16}"

each_run = pytest.mark.parametrize("name", SCENARIOS)


def unpacked(file):
    data = file.read_bytes()
    if file.suffix != ".zst":
        return data
    # A segment's header is in a frame that the decompressor skips.
    return data + zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@each_run
def test_an_archive_holds_no_path_of_the_machine_and_no_secret(name):
    files = files_in(STORE / NAMESPACE / name)
    literal = (re.escape(text.encode()) for text in (f"{ROOT}/.", USER, PASSWORD))
    unwanted = re.compile(b"|".join([HOST_PATH, SECRET, *literal]))

    assert files
    assert {found[0] for file in files for found in unwanted.finditer(unpacked(file))} == set()


@each_run
def test_an_archive_passes_verify(name):
    jobtape_in_process("verify", f"{NAMESPACE}/{name}", "--store", STORE)


@each_run
def test_an_archive_is_of_its_scenario(name):
    run, scenario = Archive(STORE).run(name), SCENARIOS[name]

    printing = {line.replica for line in run.logs(grep="^step 11/")}

    assert sorted(pod.replica for pod in run.pods) == ["main-0", "main-1", "main-2"]
    assert printing == ({"main-0", "main-1", "main-2"} if scenario.all_print else {"main-0"})
    assert not list(run.logs(grep="^step 12/"))


def test_the_deleted_job_had_been_silent_for_over_a_minute():
    assert 60 < silent_seconds("deleted") < 90


def test_the_archives_are_small():
    assert sum(file.stat().st_size for file in files_in(STORE)) < 1_500_000


def test_compact_changes_no_line_and_no_diagnosis(tmp_path):
    def answers(archive):
        return [(run.category, run.why(), list(run.logs())) for run in archive.runs()]

    archive = Archive(shutil.copytree(STORE, tmp_path / "store"))

    assert archive.compact().packs > len(SCENARIOS)
    assert answers(archive) == answers(Archive(STORE))
