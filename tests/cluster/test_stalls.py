"""A hang of real processes, caught while it lasts; and a pod that cannot start."""

import pytest

from tests.support.cluster import container, job, python_container
from tests.support.processes import background, eventually
from tests.support.receiver import Receiver
from tests.support.why import collecting, inject

# Three ranks that meet at each step, through a folder. Only rank 0 prints.
TRAIN = """\
import os, time
from pathlib import Path

RANK = int(os.environ["RANK"])

def all_reduce(step):
    Path(f"/shared/{step}.{RANK}").touch()
    while len(list(Path("/shared").glob(f"{step}.*"))) < 3: time.sleep(0.2)

def load_batch(step):
    if (RANK, step) == (1, 10):
        time.sleep(10**6)

for step in range(100):
    load_batch(step)
    all_reduce(step)
    if RANK == 0:
        print(f"step {step}", flush=True)
    time.sleep(0.5)
"""


@pytest.mark.takes(seconds=80)
def test_a_hang_is_told_while_it_lasts_with_its_replica_and_line(namespace, minio, tmp_path):
    (shared := tmp_path / "shared").mkdir()
    shared.chmod(0o777)
    (shared / "train.py").write_text(TRAIN)
    main = python_container("", volumeMounts=[{"name": "shared", "mountPath": "/shared"}])
    main["command"] = ["sh", "-c", "RANK=$JOB_COMPLETION_INDEX python /shared/train.py; exit $?"]
    spec = {
        "containers": [main],
        "volumes": [{"name": "shared", "hostPath": {"path": str(shared)}}],
    }
    train = job("train", "", spec, completionMode="Indexed", completions=3, parallelism=3)
    train["metadata"]["labels"] = {"team": "vision"}
    where = ("-n", namespace.name, "--store", minio.url, "--base-url=https://tapes.example/runs")

    with (
        Receiver() as receiver,
        background(
            "collect", *where, "--notify", receiver.url, "--notify-on=problems", env=minio.env
        ),
    ):
        record = inject(namespace, minio, train, "--inspect", "--stall-after=40s")
        [told] = eventually(lambda: receiver.bodies, timeout=200)

    print(told["text"], record.ask("stacks", "train").stdout.decode(), sep="\n")
    assert {pod["status"]["phase"] for pod in namespace.get("pods")["items"]} == {"Running"}
    assert (told["status"], told["category"]) == ("stalled", "hang")
    assert (told["replica"], told["rank"]) == ("main-1", 1)
    assert "/shared/train.py:12, in load_batch (`time.sleep(10**6)`)" in told["text"]
    assert told["labels"]["team"] == "vision"
    assert told["link"].startswith(f"https://tapes.example/runs/{namespace.name}/train?pod=")
    odd, *others = record.json("stacks", "train")
    assert (odd["odd"], [each["rank"] for each in odd["processes"]]) == (True, [1])
    assert sorted(each["rank"] for group in others for each in group["processes"]) == [0, 2]

    namespace.kubectl("delete", "job", "train")
    namespace.kubectl("delete", "pods", "--all", "--grace-period=1")
    why = record.json("why", "train")
    assert (why["cause"], why["category"], why["replica"]) == ("deleted", "hang", "main-1")


@pytest.mark.takes(seconds=30)
def test_of_the_problems_a_wrong_image_is_told_and_a_healthy_job_is_not(namespace, tmp_path):
    wrong = {"containers": [container("true", image="localhost/no-such-image")]}
    with (
        Receiver() as receiver,
        collecting(namespace, tmp_path, "--notify", receiver.url, "--notify-on=problems") as record,
    ):
        namespace.apply(job("typo", "", wrong), job("fine", "echo hello"))
        eventually(lambda: receiver.bodies and record.statuses().get("fine") == "succeeded")

    [told] = receiver.bodies
    assert (told["run"], told["status"], told["category"]) == ("typo", "blocked", "image-pull")
    assert "localhost/no-such-image" in told["text"]
