"""What the samples add to `why`."""

import random

import pytest

from jobtape_archive.model.samples import Sample
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.query.catalog import find_run
from tests.support.pod_objects import api_pod, at, exited, printed, record, running
from tests.support.samples import MIB, add_samples, memory

DAY = 86_400


def answer(store, samples, end, code=137, reason="OOMKilled", log="step 1", **status):
    pod = api_pod(exited(code, end, reason), phase="Failed", **status)
    record(store, pod, logs=[printed(log, second=end - 1)], heard=end + 1)
    add_samples(store, "train", samples, batch_size=500)
    return why(find_run(store, "train"))


def noise(second):
    return random.Random(second).uniform(-25, 25)


@pytest.mark.parametrize(
    ("size_at", "end", "every", "pattern"),
    [
        (lambda t: 200 + 800 * t / DAY + noise(t), DAY, 10, "leak"),
        (lambda t: 200 + 700 * t / DAY + t % 600 / 6, DAY, 10, "leak"),
        (lambda t: 300 + max(t - DAY + 7200, 0) / 10, DAY, 10, "leak"),
        (lambda t: 20 + 50 * t, 20, 1, "leak"),
        (lambda t: 200 + 80 * (t // 360), 3600, 10, "leak"),
        (lambda t: 300 + noise(t), DAY, 10, "spike"),
        (lambda t: 300 + 40 * max(t - 3580, 0), 3600, 2, "spike"),
        (lambda t: min(30 * t, 500), 300, 10, "spike"),
        (lambda t: 100 + t / 20, 3600, 10, "spike"),
        (lambda t: 300, 8, 1, "spike"),
        (lambda t: min(30 * t, 960) + noise(t), 3600, 10, "steady"),
        (lambda t: 300, 3, 10, "unknown"),
        (lambda t: 900 + 120 * t / DAY, DAY, 10, "leak"),
        (lambda t: 300 if t < 5500 else 960, 7200, 10, "steady"),
    ],
    ids=[
        *("slow", "saw teeth", "late", "fast", "each epoch"),
        *("unseen", "seen", "after loading", "above a small leak", "early"),
        *("at the limit", "one sample", "near the limit", "after a step"),
    ],
)
def test_a_leak_a_spike_and_a_low_limit_are_told_apart(store, size_at, end, every, pattern):
    found = answer(store, memory(size_at, end - 0.5, every), end)

    assert (found.category, found.memory.pattern) == ("out-of-memory", pattern)
    assert ["leak" in found.summary, "spike" in found.summary] == [
        pattern == "leak",
        pattern == "spike",
    ]


def test_a_leak_has_its_rate(store):
    found = answer(store, memory(lambda t: 200 + 34 * t / 3600, DAY), DAY)

    assert found.memory.growth_bytes_per_hour == pytest.approx(34 * MIB, rel=0.05)
    assert "34Mi an hour" in found.summary
    assert "each extra 1Gi lasts 1d6h" in found.remedy


def test_a_low_limit_has_one_to_ask_for(store):
    found = answer(store, memory(lambda t: 950, 600), 600)

    assert (found.memory.suggested_limit_bytes, found.remedy[-6:]) == (1536 * MIB, "1.5Gi.")


def test_a_cache_of_files_that_grows_is_no_leak(store):
    samples = memory(lambda t: 300 + t / 5, 3600, memory_anonymous_bytes=250 * MIB)

    assert answer(store, samples, 3600).memory.pattern == "unknown"


def test_a_launcher_that_outlives_its_worker_hides_no_leak(store):
    samples = memory(lambda t: 100 + t * 1.5 if t < 605 else 80, 640)

    assert answer(store, samples, 640).memory.pattern == "leak"


def test_only_the_instance_that_was_killed_counts(store):
    earlier = memory(lambda t: t, 990)
    last = memory(lambda t: 300, 1200, since=1001, instance=1)

    assert answer(store, earlier + last, 1200).memory.pattern == "spike"


def test_a_leak_is_seen_coming(store):
    record(store, api_pod(running()))
    add_samples(store, "train", memory(lambda t: 100 + 500 * t / DAY, DAY))

    found = why(find_run(store, "train"))

    assert found.category == "none"
    assert "reaches its limit of 1Gi at about 2026-01-03 23:2" in found.evidence[0]


def test_a_success_that_came_close_says_so(store):
    found = answer(store, memory(lambda t: 990, 600), 600, code=0, reason=None)

    assert "reached 97% of its limit of 1Gi. A limit of 1.5Gi" in found.evidence[0]


@pytest.mark.parametrize(
    ("cpu", "words"),
    [
        ({"cpu_cores": 0.4, "cpu_throttled": 0.8}, "throttled 80% of the time"),
        ({"cpu_cores": 0.49}, "likely throttled"),
        ({"cpu_cores": 0.1}, None),
    ],
)
def test_throttling_is_named_where_time_ran_out(store, cpu, words):
    samples = memory(lambda t: 100, 600, cpu_limit_cores=0.5, **cpu)
    pod = api_pod(exited(137, 600), phase="Failed", reason="DeadlineExceeded")
    record(store, pod, heard=601)
    add_samples(store, "train", samples)

    found = why(find_run(store, "train"))

    assert (words or "deadline") in found.summary
    assert found.remedy.startswith("Raise resources.limits.cpu") == bool(words)


def disk(path, used, free, second=99):
    sizes = {"disk_used_bytes": used * MIB, "disk_free_bytes": free * MIB}
    return Sample(time=at(second), source="statvfs", volume=path, **sizes)


NO_SPACE = "OSError: [Errno 28] No space left on device"


@pytest.mark.parametrize(
    ("sample", "code", "log", "category", "is_named"),
    [
        (disk("/dev/shm", 64, 0), 135, "step 1", "shared-memory", True),
        (disk("/dev/shm", 64, 0), 1, NO_SPACE, "shared-memory", True),
        (disk("/out", 1000, 1), 1, NO_SPACE, "disk-full", True),
        (disk("/out", 1000, 0), 3, "step 1", "disk-full", True),
        (disk("/out", 950, 50), 1, f"{NO_SPACE}: '/out/a.pt'", "disk-full", True),
        (disk("/data", 950, 50), 1, f"{NO_SPACE}: '/out/a.pt'", "disk-full", False),
        (disk("/dev/shm", 64, 0), 1, f"{NO_SPACE}: '/out/a.pt'", "disk-full", False),
        (disk("/data", 990_000, 10_000), 3, "step 1", "unknown", False),
        (disk("/dev/shm", 64, 0, second=-500), 3, "step 1", "unknown", False),
        (disk("/dev/shm", 64, 0), 1, "KeyError: 'x'", "program-error", False),
    ],
)
def test_a_volume_that_filled_just_before(store, sample, code, log, category, is_named):
    found = answer(store, [sample], 100, code, None, log)

    assert (found.category, found.summary.startswith(f"{sample.volume} was")) == (
        category,
        is_named,
    )


@pytest.mark.parametrize(("lacking", "is_named"), [("memory", False), ("ephemeral-storage", True)])
def test_a_full_volume_explains_only_an_eviction_for_storage(store, lacking, is_named):
    message = f"The node was low on resource: {lacking}."
    record(store, api_pod(exited(137, 100), phase="Failed", reason="Evicted", message=message))
    add_samples(store, "train", [disk("/", 1000, 0)])

    assert why(find_run(store, "train")).summary.startswith("/ was 100% full") == is_named


LAUNCH_FAILURE = "RuntimeError: CUDA error: unspecified launch failure"


@pytest.mark.parametrize(
    ("xid", "second", "log", "category"),
    [
        (79, 1025, LAUNCH_FAILURE, "gpu-hardware"),
        (48, 990, "step 1", "gpu-hardware"),
        (31, 990, "step 1", "gpu-kernel"),
        (31, 990, LAUNCH_FAILURE, "gpu-kernel"),
        (79, 100, "step 1", "unknown"),
        (79, 990, "ModuleNotFoundError: No module named 'x'", "missing-dependency"),
    ],
)
def test_an_xid_just_before_the_crash(store, xid, second, log, category):
    sample = Sample(time=at(second), source="dcgm-exporter", gpu="GPU-7", xid=xid)

    found = answer(store, [sample], 1000, 1, None, log)

    assert found.category == category
    assert f"GPU-7 of pod train reported Xid {xid}" in " ".join([found.summary, *found.evidence])
    assert ("Cordon node n1" in found.remedy) == (category == "gpu-hardware")
