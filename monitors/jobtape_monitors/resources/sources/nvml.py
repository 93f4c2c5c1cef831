"""GPU use and Xid errors of a local command, from NVIDIA's management library."""

import asyncio
import os
from contextlib import suppress
from typing import Any

import psutil

from jobtape_archive.common import clock
from jobtape_archive.model.samples import Sample
from jobtape_monitors.processes import process_tree
from jobtape_monitors.resources.source import Reading, Source, SourceError
from jobtape_monitors.resources.target import Target

DRIVER = "/dev/nvidiactl"

_LOST = "GPU use is not recorded"
_LAST_READING_SECONDS = 1
_MOST_EVENTS = 100


class Nvml(Source):
    """Reads each GPU from the time when one of the command's processes first uses it."""

    name, interval, shortest_interval = "nvml", 5, 1

    def __init__(self) -> None:
        self._library: Any = None
        self._events: Any = None
        self._ours: dict[str, Any] = {}  # handles, by UUID
        self._error: SourceError | None = None

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        if self._error:
            raise self._error
        if not os.path.exists(DRIVER):
            return []
        return await asyncio.to_thread(self._read, target)  # a GPU that is lost makes calls hang

    async def read_after_exit(self, target: Target) -> list[Reading]:
        with suppress(TimeoutError):
            if self._ours:
                reading = asyncio.to_thread(self._xids)
                return await asyncio.wait_for(reading, _LAST_READING_SECONDS)
        return []

    def _read(self, target: Target) -> list[Reading]:
        nvml = self._library or self._load()
        pids = {each.pid for x in target.containers for each in process_tree(int(x.id))}
        for index in range(nvml.nvmlDeviceGetCount()):
            with suppress(nvml.NVMLError):
                self._adopt_if_ours(nvml.nvmlDeviceGetHandleByIndex(index), pids)
        readings = self._xids()
        for uuid, handle in self._ours.items():
            busy = None
            with suppress(nvml.NVMLError):  # MIG has no such figure
                busy = nvml.nvmlDeviceGetUtilizationRates(handle).gpu / 100
            with suppress(nvml.NVMLError):
                memory = nvml.nvmlDeviceGetMemoryInfo(handle)
                sample = Sample(
                    time=clock.now(),
                    source=self.name,
                    gpu=uuid,
                    gpu_utilization=busy,
                    gpu_memory_bytes=memory.used,
                    gpu_memory_total_bytes=memory.total,
                )
                readings.append(Reading(sample))
        return readings

    def _load(self) -> Any:
        try:
            import pynvml
        except ImportError:
            self._error = SourceError(
                f"{_LOST}: jobtape was installed without its `nvml` extra. Run pip install "
                "'jobtape[nvml]'."
            )
            raise self._error from None
        try:
            pynvml.nvmlInit()
            self._events = pynvml.nvmlEventSetCreate()
        except pynvml.NVMLError as error:
            self._error = SourceError(f"{_LOST}: NVML says '{error}'. Check that nvidia-smi works.")
            raise self._error from None
        self._library = pynvml
        return pynvml

    def _adopt_if_ours(self, handle: Any, pids: set[int]) -> None:
        nvml = self._library
        if (uuid := nvml.nvmlDeviceGetUUID(handle)) in self._ours:
            return
        users = [each.pid for each in nvml.nvmlDeviceGetComputeRunningProcesses(handle)]
        # In a container the driver gives the host's IDs, and shows only that container's GPUs.
        if any(pid in pids or not psutil.pid_exists(pid) for pid in users):
            self._ours[uuid] = handle
            nvml.nvmlDeviceRegisterEvents(handle, nvml.nvmlEventTypeXidCriticalError, self._events)

    def _xids(self) -> list[Reading]:
        nvml, readings = self._library, []
        with suppress(nvml.NVMLError):  # a timeout, once there are no more
            for _ in range(_MOST_EVENTS):
                event = nvml.nvmlEventSetWait(self._events, 0)
                uuid = nvml.nvmlDeviceGetUUID(event.device)
                sample = Sample(time=clock.now(), source=self.name, gpu=uuid, xid=event.eventData)
                readings.append(Reading(sample))
        return readings
