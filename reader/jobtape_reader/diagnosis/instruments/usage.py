"""What the samples add to an answer: memory, throttling, a volume that filled, and Xid errors."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.sizes import format_size, round_up_size
from jobtape_archive.model.pods import LOCAL_NAMESPACE
from jobtape_archive.model.samples import Sample
from jobtape_reader.diagnosis.instruments import memory
from jobtape_reader.diagnosis.instruments.volumes import add_full_volume
from jobtape_reader.diagnosis.instruments.xids import add_xid
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.samples import Samples, read_samples, totals_of

_SIGKILL = 137
_MUCH_THROTTLING = 0.25
_CLOSE_TO_THE_LIMIT, _WORTH_A_LOOK, _HEADROOM = 0.9, 0.5, 1.25
_FOR_BEING_SLOW = ("deadline-exceeded", "probe-failed")


def add_usage(answer: Why, run: RunRecord) -> None:
    """Add to the answer. A run with no samples leaves it as it is."""
    blamed = [pod for pod in run.pods if pod.info.name == answer.pod and totals_of(pod)]
    if answer.cause != "none" and answer.time and blamed:
        # A StatefulSet's pods share their names.
        pod = max(
            blamed,
            key=lambda x: (x.info.created <= (answer.time or x.info.created), x.info.created),
        )
        samples = read_samples(run.store, pod, in_full=False)
        _add_memory(answer, samples, answer.time)
        add_full_volume(answer, samples, answer.time)
        answer.evidence += map(str, samples.damaged)
    elif answer.cause == "none":
        _add_memory_to_spare(answer, run)
    _add_throttling(answer, blamed or run.pods)
    add_xid(answer, run)


def _add_memory(answer: Why, samples: Samples, ended: datetime) -> None:
    is_for_memory = answer.category == "out-of-memory" or (
        answer.cause == "evicted" and any("resource: memory" in x for x in answer.evidence)
    )
    if not (is_for_memory or (answer.exit_code == _SIGKILL and answer.cause == "error")):
        return
    series = _of_instance(samples.of_container(answer.container), ended)
    story = memory.story_of(series, ended, hit_limit=answer.cause == "oom-killed")
    if not story:
        return
    if is_for_memory and story.remedy:
        answer.summary, answer.remedy = f"{answer.summary} {story.summary}", story.remedy
    else:
        answer.evidence.insert(0, story.summary)
    answer.memory = story.use
    answer.evidence.append(f"The source of the memory samples is {series[-1].source}.")


def _of_instance(series: Sequence[Sample], time: datetime) -> list[Sample]:
    """Return the samples of the instance that ran just before this time."""
    before = [sample for sample in series if sample.time <= time]
    return [sample for sample in series if before and sample.instance == before[-1].instance]


def _add_memory_to_spare(answer: Why, run: RunRecord) -> None:
    """Tell of the container that came closest to its limit, if that was close."""
    shares = [
        (total.memory_peak_bytes / total.memory_limit_bytes, pod, total)
        for pod in run.pods
        for total in totals_of(pod).values()
        if total.memory_peak_bytes and total.memory_limit_bytes
    ]
    share, pod, total = max(shares, key=lambda each: each[0]) if shares else (0, None, None)
    if not (pod and total and share >= _WORTH_A_LOOK and (limit := total.memory_limit_bytes)):
        return
    series = read_samples(run.store, pod, in_full=False).of_container(total.container)
    if not (points := memory.points_of(_of_instance(series, total.time))):
        return
    who, growth = _who(pod, total), memory.growth_of(points, limit)
    if growth and pod.status == "running":
        full = datetime.fromtimestamp(
            growth.last.time + (limit - growth.last.size) / growth.rate, UTC
        )
        answer.evidence.append(
            f"The memory of {who} {growth}. At that rate it reaches its limit of "
            f"{format_size(limit)} at about {full:%F %H:%M} UTC."
        )
    elif (peak := max(point.size for point in points)) >= _CLOSE_TO_THE_LIMIT * limit:
        answer.evidence.append(
            f"The memory of {who} reached {peak / limit:.0%} of its limit of "
            f"{format_size(limit)}. A limit of {format_size(round_up_size(_HEADROOM * peak))} "
            "would leave some headroom."
        )


def _add_throttling(answer: Why, pods: Sequence[PodRecord]) -> None:
    limited = [(x, pod) for pod in pods for x in totals_of(pod).values() if x.cpu_limit_cores]
    if not limited:
        return
    total, pod = max(limited, key=lambda pair: _held_back(pair[0]))
    if _held_back(total) < _MUCH_THROTTLING or total.seconds < 5:
        return
    limit, watched = f"{total.cpu_limit_cores:g}", format_duration(timedelta(seconds=total.seconds))
    fact = f"The CPU of {_who(pod, total)} ran at its limit of {limit}, so it was likely throttled."
    if total.cpu_throttled is not None:
        fact = (
            f"The CPU of {_who(pod, total)} was throttled {total.cpu_throttled:.0%} of the time "
            f"over {watched}, at its limit of {limit}."
        )
    if answer.category in _FOR_BEING_SLOW:
        answer.summary += f" {fact}"
        answer.remedy = (
            f"Raise resources.limits.cpu, or remove it. If that does not help: {answer.remedy}"
        )
    else:
        answer.evidence.append(fact)


def _held_back(total: Sample) -> float:
    """Return the share of throttled periods. Only control groups have it, so guess from the use."""
    if total.cpu_throttled is not None:
        return total.cpu_throttled
    is_at_limit = (total.cpu_cores or 0) >= _CLOSE_TO_THE_LIMIT * (total.cpu_limit_cores or 0)
    return _MUCH_THROTTLING if is_at_limit else 0


def _who(pod: PodRecord, total: Sample) -> str:
    is_local = pod.info.namespace == LOCAL_NAMESPACE
    return "the process" if is_local else f"container {total.container} of pod {pod.info.name}"
