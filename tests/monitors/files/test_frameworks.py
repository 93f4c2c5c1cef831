"""Each trainer's recorded saves, cut between file operations, with only --trainer --restore."""

import os
import re
import shutil
from pathlib import Path

import pytest

from jobtape_archive.model.trainers import TRAINERS
from jobtape_monitors.files.checkpoints import upload
from jobtape_monitors.files.mirror import copier
from tests.support import replay
from tests.support.outputs import Job, tree

RECORDED = sorted(path.stem for path in replay.RECORDINGS.iterdir())


def newest(pattern):
    def choose(files):
        found = [match for path in files if (match := re.match(pattern, path))]
        return max(found, key=lambda match: int(match[1]))[0] if found else None

    return choose


def named_in(pointer, to_prefix):
    return lambda files: to_prefix(files[pointer].decode()) if pointer in files else None


# How each trainer chooses what to load: the start of those files' paths, or None for nothing.
CHOICE = {
    "huggingface": newest(r"checkpoint-(\d+)/"),
    "torch-dcp": newest(r"step-(\d+)/"),
    "orbax": newest(r"(\d+)/"),
    "lightning": lambda files: next((path for path in files if path.endswith("last.ckpt")), None),
    "deepspeed": named_in("latest", lambda text: f"{text.strip()}/"),
    "megatron": named_in(
        "latest_checkpointed_iteration.txt", lambda text: f"iter_{text.strip():0>7}/"
    ),
    "tensorflow": named_in("checkpoint", lambda text: text.split('"')[1] + "."),
}
# Megatron writes it after its pointer, and resumes without it.
NO_CHECKPOINT = ("writers/", "outputs/", "manifests/outputs")
NOT_NEEDED = re.compile("/tokenizer/")


def stored_checkpoints(pod):
    files = tree(Path(pod.job.url, pod.info.folder))
    return {key: data for key, data in files.items() if not key.startswith(NO_CHECKPOINT)}


class Recording:
    def __init__(self, name, scratch):
        self.trainer, self.operations = name.partition(".")[0], replay.load(name)
        self._saves = {}  # what the trainer would load after each, by its step
        scratch.mkdir()
        for verb, *rest in self.operations:
            replay.apply(scratch, verb, *rest)
            if verb == "saved":
                self._saves[rest[0]] = self._loaded_from(scratch)
        assert list(self._saves) == [4, 8, 12]
        assert all(self._saves.values())

    def pod(self, job, folder=None):
        return job.pod(folder=folder, trainer=self.trainer, restore=True)

    def cuts(self):
        """Return the counts of operations after which to end the job: in its first and last save.

        Most of Orbax's are in a draft inside its draft, and every fifth of those will do.
        """
        second = range(*(self.operations.index(("saved", step)) + 2 for step in (4, 8)))
        return [
            count
            for count, (_, path, *_) in enumerate(self.operations, 1)
            if count not in second and not (str(path).count("-tmp/") == 2 and count % 5)
        ]

    def faults_of_restore(self, job, done, folder=None):
        """Restore, and yield what is wrong if the trainer would load a torn or an outdated save."""
        (pod := self.pod(job, folder)).restore()
        loaded = self._loaded_from(pod.out)
        finished = max((rest[0] for verb, *rest in done if verb == "saved"), default=0)
        steps = [step for step, files in {0: None, **self._saves}.items() if files == loaded]
        if not steps or steps[0] < finished:
            volume, what = "its own" if folder else "a new", f"step {steps[0]}" if steps else "torn"
            yield f"after operation {len(done)}, {done[-1][:3]}, on {volume} volume: {what}"

    def _loaded_from(self, folder):
        files = tree(folder)
        # A trainer that lists folders is misled by an empty one too.
        folders = {f"{path.name}/": b"" for path in folder.iterdir() if path.is_dir()}
        if (prefix := CHOICE[self.trainer](files | folders)) is None:
            return None
        return {
            p: data
            for p, data in files.items()
            if p.startswith(prefix) and not NOT_NEEDED.search(p)
        }


@pytest.fixture(params=RECORDED)
def recording(request, tmp_path, monkeypatch):
    # There are hundreds of cuts, and nothing writes during a sync.
    monkeypatch.setattr(copier, "_RECHECK_SECONDS", 0)
    monkeypatch.setattr(upload, "_CLOCK_TICK", 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
    return Recording(request.param, tmp_path / "undisturbed")


def test_every_trainer_has_a_recording():
    assert {name.partition(".")[0] for name in RECORDED} == set(TRAINERS)


def test_a_pod_that_is_killed_after_any_sync_is_resumed(recording, job):
    pod, faults, stored = recording.pod(job), [], None
    for count, operation in enumerate(recording.operations, 1):
        replay.apply(pod.out, *operation)
        pod.sync()
        before, stored = stored, stored_checkpoints(pod)
        if stored != before or operation[0] == "saved":  # else a restore would give the same
            pod.heartbeat(closed=True)  # so that the new pod does not wait for this one
            faults += recording.faults_of_restore(job, recording.operations[:count])

    assert not faults, "\n".join(faults)


def test_a_job_that_ends_after_any_operation_is_resumed(recording, tmp_path):
    faults = []
    for count in recording.cuts():
        job = Job(tmp_path / str(count))
        pod = recording.pod(job)
        done = recording.operations[:count]
        last_save = [operation for operation in done[:-1] if operation[0] == "saved"][-1:]
        for operation in done:
            replay.apply(pod.out, *operation)
            if operation in last_save:
                pod.sync()
        pod.finish(failed=True if count % 2 else None)
        faults += recording.faults_of_restore(job, done)
        faults += recording.faults_of_restore(job, done, folder=pod.out)
        shutil.rmtree(job.scratch)

    assert not faults, "\n".join(faults)
