import json

import pandas
import pytest

from jobtape import Archive
from jobtape_archive.model.samples import Sample
from jobtape_archive.store.client import Store
from jobtape_reader.terminal.top import sparkline
from tests.compatibility.test_stored_archives import STORE as FORMAT_1
from tests.support.pod_objects import api_pod, at, record, running
from tests.support.processes import jobtape_in_process
from tests.support.samples import MIB, add_samples, memory


@pytest.fixture
def sampled(store):
    """Three hours in 45 batches, with one peak early on."""
    record(store, api_pod(running()))
    samples = memory(lambda t: 1000 if t == 1001 else 256, 10_800, cpu_cores=1.5, cpu_peak_cores=2)
    samples.append(Sample(time=at(10_800), source="nvml", gpu="GPU-\x1b[2J7", gpu_utilization=0.9))
    add_samples(store, "train", samples, batch_size=24)


def test_the_json_has_the_documented_fields(cli, sampled):
    [row] = json.loads(cli("top", "train", "-o", "json").out)

    assert row | {"gpus": []} == {
        "pod": "train",
        "replica": "main",
        "container": "main",
        "source": "cgroup",
        "memory_bytes": 256 * MIB,
        "memory_peak_bytes": 1000 * MIB,
        "memory_limit_bytes": 2**30,
        "cpu_cores": 1.5,
        "cpu_peak_cores": 2,
        "cpu_limit_cores": None,
        "cpu_throttled": None,
        "volumes": [],
        "gpus": [],
    }


def test_a_long_run_is_drawn_from_a_few_objects_with_its_peak(cli, sampled, monkeypatch):
    read, get = [], Store.get
    monkeypatch.setattr(Store, "get", lambda *args: read.append(args[1]) or get(*args))

    _, row, _, _, gpu = cli("top", "train").out.decode().splitlines()

    assert row.split()[:7] == ["train", "main", "256Mi", "1000Mi", "1Gi", "98%", "▃█" + "▃" * 14]
    assert gpu.split()[:5] == ["train", "GPU-7", "90%", "-", "-"]
    assert sum(key.endswith(".zst") for key in read) == 4


def test_a_time_with_no_sample_is_not_drawn_as_zero():
    samples = memory(lambda t: 100, 80) + memory(lambda t: 100, 400, since=321)

    assert "···" in sparkline(samples, lambda sample: sample.memory_bytes, None)


def test_pandas_takes_the_samples_as_they_are(store, sampled):
    frame = pandas.DataFrame(Archive(store.url).run("train").samples(pod="train"))

    by_hour = frame.set_index("time")["memory_peak_bytes"].resample("1h").max().dropna()
    assert list(by_hour / MIB) == [1000, 256, 256]
    assert (len(frame), frame["gpu_utilization"].dtype) == (1081, "float64")


def test_a_damaged_batch_is_named_and_the_rest_is_shown(cli, sampled, tmp_path):
    batch = sorted(tmp_path.glob("**/samples/*/*"))[-2]
    batch.write_bytes(batch.read_bytes()[:-5])

    shown, verified = cli("top", "train", code=1), cli("verify", "train", code=1)

    assert b"1000Mi" in shown.out
    assert (batch.name in shown.err, batch.name.encode() in verified.out) == (True, True)


def test_an_archive_with_no_samples_says_so_and_shows_no_zero():
    top = jobtape_in_process("top", "train", "--store", FORMAT_1)
    stacks = jobtape_in_process("stacks", "train", "-o", "json", "--store", FORMAT_1)
    run = Archive(FORMAT_1).run("train")

    assert set(top.stdout.decode().splitlines()[1].split()[2:]) == {"-"}
    assert (b"no samples" in top.stderr, b"no stacks" in stacks.stderr) == (True, True)
    assert (json.loads(stacks.stdout), run.samples(), run.stalled_since) == ([], [], None)
    assert (run.why().memory, run.why().stalls) == (None, [])
