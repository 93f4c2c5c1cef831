"""Control groups of version 2, which the test cluster may not have.

The files' names and keys are those that opencontainers/cgroups reads, in fs2/memory.go and cpu.go.
"""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from jobtape_monitors.resources import cgroups
from jobtape_monitors.resources.series import Series
from jobtape_monitors.resources.source import SourceError
from jobtape_monitors.resources.sources.node_cgroups import NodeCgroups
from jobtape_monitors.resources.target import Container, Target
from tests.support.pod_objects import api_pod, identify

ID = "5f" * 32
MAIN = Container("main", None, ID, memory_limit=2000)
TARGET = Target(identify(api_pod()), [MAIN])
POD = "kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_34.slice"


def write_group(folder, *, peak=1500, usage_usec=1_000_000, periods=10, throttled=0):
    folder.mkdir(parents=True, exist_ok=True)
    files = {
        "cgroup.controllers": "cpu memory",
        "memory.current": 1000,
        "memory.stat": "anon 500\nfile 450\nshmem 50\ninactive_file 300\nactive_file 100",
        "cpu.stat": f"usage_usec {usage_usec}\nuser_usec 1\nnr_periods {periods}\n"
        f"nr_throttled {throttled}\nthrottled_usec 9",
        **({"memory.peak": peak} if peak else {}),
    }
    for name, text in files.items():
        (folder / name).write_text(f"{text}\n")


@pytest.fixture
def node(tmp_path):
    (tmp_path / "cgroup.controllers").write_text("cpu memory\n")
    return tmp_path


@pytest.mark.parametrize(
    "path",
    [f"{POD}/cri-containerd-{ID}.scope", f"{POD}/crio-{ID}.scope", f"kubepods/burstable/pod1/{ID}"],
)
async def test_a_container_is_found_under_each_runtimes_name(node, path):
    (node / POD / f"crio-conmon-{ID}.scope").mkdir(parents=True)
    write_group(node / path)

    [(sample, counters)] = await NodeCgroups(node).read(TARGET, 0)

    assert (sample.memory_bytes, sample.memory_anonymous_bytes) == (700, 550)
    assert (sample.source, sample.memory_limit_bytes, counters.cpu_seconds) == ("cgroup", 2000, 1)


@pytest.mark.parametrize(("peak", "recorded"), [(1900, 1600), (None, 700)])
def test_counters_give_rates_and_the_peak_between_two_readings(node, peak, recorded):
    series = Series(None)
    write_group(node, peak=None)
    first = cgroups.own_cgroup(node, ID).read(MAIN)
    write_group(node, peak=peak, usage_usec=2_000_000, periods=30, throttled=15)
    second = cgroups.own_cgroup(node, ID).read(MAIN)

    series.add(first)
    later = replace(second.sample, time=first.sample.time + timedelta(seconds=2))
    series.add(second._replace(sample=later))

    assert (series.latest.cpu_cores, series.latest.cpu_throttled) == (0.5, 0.75)
    assert series.latest.memory_peak_bytes == recorded


def test_a_privileged_container_is_found_in_its_view_of_the_whole_node(node):
    write_group(node / POD / f"cri-containerd-{ID}.scope")

    assert cgroups.own_cgroup(node, ID).read(MAIN).sample.memory_bytes == 700


async def test_a_group_that_has_gone_gives_no_reading_and_a_wrong_folder_is_named(node):
    assert await NodeCgroups(node).read(TARGET, 0) == []
    with pytest.raises(SourceError, match="contains no cgroups"):
        await NodeCgroups(node / "elsewhere").read(TARGET, 0)
