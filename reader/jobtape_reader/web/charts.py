"""Draws the use of memory, CPU and GPUs against their limits, on the timeline's axis."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Literal, NamedTuple

from markupsafe import Markup

from jobtape_archive.common.sizes import format_size
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.model.samples import Sample, thinned
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.samples import Samples
from jobtape_reader.web.timeline import Timeline

_POINTS_IN_A_CHART, _MOST_POINTS, _FEWEST_POINTS = 6000, 400, 32  # the last two, of one series
_HEADROOM = 1.08
_MOST_LIMITS = 3
_SHORTEST_BREAK = timedelta(seconds=90)

Unit = Literal["bytes", "cores", "share"]


class _Measure(NamedTuple):
    title: str
    unit: Unit
    value: str  # these two name fields of a sample
    limit: str | None


_MEASURES = (
    _Measure("Memory", "bytes", "memory_peak_bytes", "memory_limit_bytes"),
    _Measure("CPU", "cores", "cpu_cores", "cpu_limit_cores"),
    _Measure("GPU use", "share", "gpu_utilization", None),
    _Measure("GPU memory", "bytes", "gpu_memory_bytes", "gpu_memory_total_bytes"),
)


class Curve(NamedTuple):
    label: str
    pod: PodRecord
    path: Markup  # for SVG, in a box of 100 by 100


class Chart(NamedTuple):
    title: str
    unit: Unit
    top: float  # the value at its upper edge
    curves: list[Curve]
    limits: list[tuple[float, str]]  # each one's distance from that edge, and its amount
    peak: str
    peak_label: str


class _Series(NamedTuple):
    label: str
    pod: PodRecord
    samples: list[Sample]


def charts(
    run: RunRecord, of_pods: Sequence[tuple[PodRecord, Samples]], timeline: Timeline
) -> Iterator[Chart]:
    """Yield a chart for each measure that has any sample."""
    every = [series for pod, samples in of_pods for series in _series_of(run, pod, samples)]
    for measure in _MEASURES:
        known = (
            each._replace(
                samples=[x for x in each.samples if getattr(x, measure.value) is not None]
            )
            for each in every
        )
        if drawn := [each for each in known if each.samples]:
            yield _chart(measure, drawn, timeline)


def _series_of(run: RunRecord, pod: PodRecord, samples: Samples) -> Iterator[_Series]:
    name, subjects = run.replica_names[pod.info.uid], samples.series
    containers = [x for x in subjects if x.container and x.container not in OWN_CONTAINERS]
    for subject in containers:
        label = f"{name}/{subject.container}" if len(containers) > 1 else name
        yield _Series(label, pod, subjects[subject])
    for subject in (subject for subject in subjects if subject.gpu):
        yield _Series(f"{name}, {subject.gpu:.12}", pod, subjects[subject])


def _chart(measure: _Measure, drawn: list[_Series], timeline: Timeline) -> Chart:
    peak, peak_label = max(
        (getattr(sample, measure.value), each.label) for each in drawn for sample in each.samples
    )
    known = {getattr(each.samples[-1], measure.limit) for each in drawn} if measure.limit else {1}
    limits = sorted(filter(None, known), reverse=True)[:_MOST_LIMITS]
    top = max([peak, *limits]) * _HEADROOM or 1
    points = min(max(_POINTS_IN_A_CHART // len(drawn), _FEWEST_POINTS), _MOST_POINTS)

    def depth(value: float) -> float:
        return round(100 - 100 * value / top, 2)

    def curve(each: _Series) -> Curve:
        steps, before = [], None
        for sample in thinned(each.samples, points) if len(each.samples) > points else each.samples:
            point = f"{timeline.percent(sample.time)} {depth(getattr(sample, measure.value))}"
            # The empty stroke draws a sample that stands alone as a dot.
            steps.append(f"L{point}" if before and _joins(before, sample) else f"M{point}z")
            before = sample
        return Curve(each.label, each.pod, Markup("".join(steps)))

    return Chart(
        title=measure.title,
        unit=measure.unit,
        top=top,
        curves=list(map(curve, drawn)),
        limits=[(depth(limit), _amount(limit, measure.unit)) for limit in limits],
        peak=_amount(peak, measure.unit),
        peak_label=peak_label,
    )


def _joins(before: Sample, sample: Sample) -> bool:
    """Tell whether to connect two samples. A restart or a long break interrupts the line."""
    longest = max(_SHORTEST_BREAK, timedelta(seconds=sample.seconds))
    return before.instance == sample.instance and sample.start - before.time <= longest


def _amount(value: float, unit: Unit) -> str:
    if unit == "bytes":
        return format_size(value)
    return f"{value:.0%}" if unit == "share" else f"{round(value, 2):g} core{'s' * (value != 1)}"
