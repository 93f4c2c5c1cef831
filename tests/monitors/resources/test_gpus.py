"""dcgm-exporter, in the form of its rendermetrics package; and NVML, with no GPU behind it."""

import os
from types import SimpleNamespace
from unittest.mock import create_autospec

import pynvml
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from msgspec.structs import replace

from jobtape_monitors.resources.source import SourceError
from jobtape_monitors.resources.sources import nvml
from jobtape_monitors.resources.sources.dcgm import DcgmExporter
from jobtape_monitors.resources.target import Container, Target
from tests.support.pod_objects import api_pod, identify

INFO = replace(identify(api_pod()), gpus=1)
TARGET = Target(INFO, [Container("main", None, str(os.getpid()))], (), "n1", "127.0.0.1")
ENDED = TARGET._replace(containers=[], has_failed=True)
OURS = ',container="main",namespace="ml",pod="train"'


def lines(gpu=0, labels=OURS, uuid="UUID", **values):
    head = f'gpu="{gpu}",{uuid}="GPU-{gpu}",pci_bus_id="00000000:04:00.0",device="nvidia{gpu}",'
    head += f'modelName="NVIDIA H100 80GB HBM3",hostname="n1"{labels}'
    text = ""
    for name, value in (
        {"SM_CLOCK": 1980, "GPU_UTIL": 93, "FB_USED": 1024, "FB_FREE": 3072} | values
    ).items():
        error = f',err_code="{value}",err_msg="An error, in words"' * (name == "XID_ERRORS")
        text += f"# HELP DCGM_FI_DEV_{name} Words.\n# TYPE DCGM_FI_DEV_{name} gauge\n"
        text += f"DCGM_FI_DEV_{name}{{{head}{error}}} {value}\n"
    return text


@pytest.fixture
async def exporter():
    """`pages` are its answers in turn, and the last one stays."""
    made, app = SimpleNamespace(pages=[]), web.Application()

    async def answer(request):
        return web.Response(text=made.pages.pop(0) if made.pages[1:] else made.pages[0])

    app.router.add_get("/metrics", answer)
    async with TestServer(app) as server:
        made.source = DcgmExporter(None, f"http://{{host}}:{server.port}/metrics")
        yield made


@pytest.mark.parametrize(
    "ours",
    [
        lines(),
        lines(uuid="uuid", labels=',container_name="main",pod_name="train",pod_namespace="ml"'),
    ],
    ids=["labels", "old labels"],
)
async def test_only_the_pods_own_gpus_are_recorded(exporter, ours):
    exporter.pages = [ours + lines(1, OURS.replace("ml", "other")) + lines(2, "")]

    [(sample, _)] = await exporter.source.read(TARGET, 0)

    assert (sample.gpu, sample.gpu_utilization, sample.source) == ("GPU-0", 0.93, "dcgm-exporter")
    assert (sample.gpu_memory_bytes, sample.gpu_memory_total_bytes) == (2**30, 4 * 2**30)


async def test_what_it_cannot_measure_is_unknown(exporter):
    exporter.pages = [lines(GPU_UTIL=9223372036854775794, FB_USED="NaN")]

    [(sample, _)] = await exporter.source.read(TARGET, 0)

    assert (sample.gpu_utilization, sample.gpu_memory_bytes) == (None, None)


async def test_an_xid_counts_once_and_one_of_an_earlier_job_never(exporter):
    exporter.pages = [lines(XID_ERRORS=code) for code in (31, 31, 79, 79)]

    xids = [(await exporter.source.read(TARGET, 0))[0].sample.xid for _ in range(4)]

    assert xids == [None, None, 79, None]


async def test_an_xid_that_the_exporter_tells_of_after_the_pods_end_is_the_pods(
    exporter, virtual_clock
):
    exporter.pages = [lines(), *[lines(labels="")] * 5, lines(labels="", XID_ERRORS=48)]
    await exporter.source.read(TARGET, 0)

    [(sample, _)] = await exporter.source.read_after_exit(ENDED)

    assert (sample.gpu, sample.xid, sample.gpu_utilization) == ("GPU-0", 48, None)


async def test_the_exporter_is_looked_for_on_the_pods_node_and_only_for_a_pod_with_gpus(api, kube):
    api.replies, source = [{"items": []}] * 2, DcgmExporter(kube, None)

    assert await source.read(TARGET._replace(info=identify(api_pod())), 0) == []
    with pytest.raises(SourceError, match="the node has no dcgm-exporter"):
        await source.read(TARGET, 0)

    assert [each.query["fieldSelector"] for each in api.requests] == ["spec.nodeName=n1"] * 2


@pytest.fixture
def driver(monkeypatch):
    """Two GPUs. This process uses the second, and process 1 the first."""
    events = [SimpleNamespace(device=1, eventData=79)]

    def next_event(*_):
        if not events:
            raise pynvml.NVMLError(pynvml.NVML_ERROR_TIMEOUT)
        return events.pop()

    monkeypatch.setattr(nvml, "DRIVER", os.devnull)
    for name, function in {
        "Init": lambda: None,
        "EventSetCreate": lambda: "events",
        "EventSetWait": next_event,
        "DeviceRegisterEvents": lambda *_: None,
        "DeviceGetCount": lambda: 2,
        "DeviceGetHandleByIndex": lambda index: index,
        "DeviceGetUUID": lambda handle: f"GPU-{handle}",
        "DeviceGetComputeRunningProcesses": lambda x: [SimpleNamespace(pid=[1, os.getpid()][x])],
        "DeviceGetUtilizationRates": lambda _: pynvml.c_nvmlUtilization_t(gpu=50),
        "DeviceGetMemoryInfo": lambda _: pynvml.c_nvmlMemory_t(total=400, used=100),
    }.items():
        real = getattr(pynvml, f"nvml{name}")
        monkeypatch.setattr(pynvml, f"nvml{name}", create_autospec(real, side_effect=function))


async def test_nvml_gives_the_commands_own_gpus_and_their_xids(driver):
    xid, use = (reading.sample for reading in await nvml.Nvml().read(TARGET, 0))

    assert (xid.gpu, xid.xid) == ("GPU-1", 79)
    assert (use.gpu, use.gpu_utilization, use.gpu_memory_bytes) == ("GPU-1", 0.5, 100)


async def test_nvml_that_cannot_start_says_why(driver):
    pynvml.nvmlInit.side_effect = pynvml.NVMLError(pynvml.NVML_ERROR_LIBRARY_NOT_FOUND)

    with pytest.raises(SourceError, match="Library Not Found"):
        await nvml.Nvml().read(TARGET, 0)
