"""Prints the tables of `top`: use against limits, with a sparkline over each pod's life."""

from collections.abc import Callable, Sequence

from jobtape_archive.common.sizes import format_size
from jobtape_archive.model.samples import Sample, Subject
from jobtape_reader.query.samples import Samples
from jobtape_reader.query.usage import Usage
from jobtape_reader.terminal.tables import as_table

_BARS = "▁▂▃▄▅▆▇█"
_WIDTH = 16
_OF_CONTAINERS = (
    *("POD", "CONTAINER", "MEMORY", "PEAK", "LIMIT", "PEAK%", "HISTORY"),
    *("CPU", "PEAK", "LIMIT", "THROTTLED", "HISTORY", "SOURCE"),
)


def top_tables(pods: Sequence[tuple[list[Usage], Samples]]) -> str:
    """Return a table of the containers, then one of the volumes and one of the GPUs."""
    containers, volumes, gpus = [], [], []
    for rows, samples in pods:
        for row in rows:
            containers.append(_of_container(row, samples.of_container(row.container)))
            for volume in row.volumes:
                used, size = volume.used_bytes, (volume.used_bytes or 0) + (volume.free_bytes or 0)
                series = samples.series.get(Subject(None, volume.path, None), [])
                series = [sample for sample in series if sample.source == volume.source]
                history = sparkline(series, lambda sample: sample.disk_share, 1)
                sizes = _size(used), _size(size), _percent(used, size)
                volumes.append((row.pod, volume.path, *sizes, history, volume.source))
            for gpu in row.gpus:
                series = samples.series.get(Subject(None, None, gpu.gpu), [])
                history = sparkline(series, lambda sample: sample.gpu_utilization, 1)
                sizes = (
                    _percent(gpu.utilization, 1),
                    _size(gpu.memory_peak_bytes),
                    _size(gpu.memory_total_bytes),
                )
                xids = ",".join(map(str, gpu.xids)) or None
                gpus.append((row.pod, gpu.gpu, *sizes, xids, history, gpu.source))
    tables = [as_table(_OF_CONTAINERS, containers)]
    if volumes:
        tables.append(
            as_table(("POD", "VOLUME", "PEAK", "SIZE", "PEAK%", "HISTORY", "SOURCE"), volumes)
        )
    if gpus:
        tables.append(
            as_table(("POD", "GPU", "BUSY", "PEAK", "MEMORY", "XID", "HISTORY", "SOURCE"), gpus)
        )
    return "\n\n".join(tables)


def sparkline(
    series: Sequence[Sample], value_of: Callable[[Sample], float | None], top: float | None
) -> str | None:
    """Draw the highest value of each slice of time, up to `top`. A dot means no sample."""
    known = [(sample, value) for sample in series if (value := value_of(sample)) is not None]
    if not known:
        return None
    start, end = known[0][0].start, known[-1][0].time
    width, step = min(_WIDTH, len(known)), max((end - start).total_seconds(), 1e-3)
    highest: dict[int, float] = {}
    for sample, value in known:
        first, last = (
            (x - start).total_seconds() / step * width for x in (sample.start, sample.time)
        )
        for place in range(min(int(first), width - 1), min(int(last), width - 1) + 1):
            highest[place] = max(highest.get(place, 0), value)
    top = top or max(highest.values()) or 1
    levels = (highest.get(place) for place in range(width))
    return "".join(
        "·" if x is None else _BARS[min(int(x / top * len(_BARS)), len(_BARS) - 1)] for x in levels
    )


def _of_container(row: Usage, series: list[Sample]) -> tuple[object, ...]:
    return (
        row.pod,
        row.container,
        *map(_size, (row.memory_bytes, row.memory_peak_bytes, row.memory_limit_bytes)),
        _percent(row.memory_peak_bytes, row.memory_limit_bytes),
        sparkline(series, lambda sample: sample.memory_peak_bytes, row.memory_limit_bytes),
        *map(_cores, (row.cpu_cores, row.cpu_peak_cores, row.cpu_limit_cores)),
        _percent(row.cpu_throttled, 1),
        sparkline(series, lambda sample: sample.cpu_cores, row.cpu_limit_cores),
        row.source,
    )


def _size(size: int | None) -> str | None:
    return None if size is None else format_size(size)


def _cores(cores: float | None) -> str | None:
    return None if cores is None else f"{cores:.2f}"


def _percent(part: float | None, whole: float | None) -> str | None:
    return f"{part / whole:.0%}" if part is not None and whole else None
