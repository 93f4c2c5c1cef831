"""Seeded lives of a few files, under a store that fails and a recorder that is restarted."""

import os
import random
from collections import defaultdict

import pytest

from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import UnreachableError
from tests.support.outputs import append, tree

NAMES = ("a", "b", "sub/c")


class Unreliable(Store):
    """Some of its writes and deletions fail, before or after they have taken effect."""

    def __init__(self, url, choose):
        super().__init__(url, StoreLimits(part_size=6000))
        self._choose = choose

    async def _try(self, verb, key, work):
        luck = self._choose.random() if verb in ("write", "delete") else 1
        result = await super()._try(verb, key, work) if luck > 0.05 else None
        if luck < 0.1:
            raise UnreachableError("The store is down.")
        return result


def change(pod, name, choose):
    file, age = pod.out / name, choose.choice([0, 0, 40])
    action = choose.choice(["append"] * 6 + ["rewrite", "patch", "truncate", "delete"])
    if not file.exists() or action == "rewrite":
        pod.write(name, choose.randbytes(choose.choice([0, 10, 5000, 9000])), age)
    elif action == "delete":
        file.unlink()
    else:
        if action == "truncate":
            os.truncate(file, file.stat().st_size // 2)
        elif action == "patch":
            with file.open("r+b") as opened:
                opened.seek(choose.randint(0, file.stat().st_size))
                opened.write(choose.randbytes(8))
        append(file, choose.randbytes(choose.choice([10, 3000])), age)


@pytest.mark.parametrize("seed", range(int(os.environ.get("SEEDS", 12))))
def test_each_pull_gives_real_versions_and_the_last_is_exact(job, monkeypatch, seed):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr("jobtape_monitors.files.mirror.merging._FEWEST_TO_MERGE", 3)
    job.options |= {"partial_rate": 2**60, "reread_rate": 2**60, "tries": 1}
    job.options |= {"batch_size": 1, "manifest_changes": 2}
    choose, versions = random.Random(seed), defaultdict(set)
    pod = job.pod(sync_interval=10)
    for turn in range(25):
        if not turn or choose.random() < 0.1:
            pod.start(Unreliable(job.url, random.Random(choose.random())))
        for name in choose.sample(NAMES, 2):
            change(pod, name, choose)
        for name, content in tree(pod.out).items():
            versions[name].add(content)
        pod.sync()
        for path, content in job.pull().items():
            assert content in versions[path.partition(".")[0]], (turn, path)

    pod.start()
    pod.finish()
    assert job.pull() == tree(pod.out) == tree(f"{job.url}/{pod.info.folder}/outputs")
    assert pod.keys("pieces") == pod.keys("unsettled-pieces") == pod.keys("unsettled") == []
    assert job.verify() == []
