"""Amends a diagnosis from the samples: memory, CPU throttling, full volumes and Xid errors."""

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
_CLOSE_TO_THE_LIMIT, _SHARE_WORTH_CHECKING, _HEADROOM = 0.9, 0.5, 1.25
_CAUSED_BY_SLOWNESS = ("deadline-exceeded", "probe-failed")


def add_usage(answer: Why, run: RunRecord) -> None:
    """Add what the samples show to the answer. Without samples, the answer is unchanged."""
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
        _add_memory_warning(answer, run)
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


def _add_memory_warning(answer: Why, run: RunRecord) -> None:
    """Add a warning about the container that came closest to its memory limit, if it was close."""
    shares = [
        (total.memory_peak_bytes / total.memory_limit_bytes, pod, total)
        for pod in run.pods
        for total in totals_of(pod).values()
        if total.memory_peak_bytes and total.memory_limit_bytes
    ]
    share, pod, total = max(shares, key=lambda each: each[0]) if shares else (0, None, None)
    if not (
        pod and total and share >= _SHARE_WORTH_CHECKING and (limit := total.memory_limit_bytes)
    ):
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
    total, pod = max(limited, key=lambda pair: _throttled_share(pair[0]))
    if _throttled_share(total) < _MUCH_THROTTLING or total.seconds < 5:
        return
    limit, watched = f"{total.cpu_limit_cores:g}", format_duration(timedelta(seconds=total.seconds))
    fact = f"The CPU of {_who(pod, total)} ran at its limit of {limit}, so it was likely throttled."
    if total.cpu_throttled is not None:
        fact = (
            f"The CPU of {_who(pod, total)} was throttled {total.cpu_throttled:.0%} of the time "
            f"over {watched}, at its limit of {limit}."
        )
    if answer.category in _CAUSED_BY_SLOWNESS:
        answer.summary += f" {fact}"
        answer.remedy = (
            f"Raise resources.limits.cpu, or remove it. If that does not help: {answer.remedy}"
        )
    else:
        answer.evidence.append(fact)


def _throttled_share(total: Sample) -> float:
    """Return the share of throttled CPU periods. Only cgroups report it, so else estimate it."""
    if total.cpu_throttled is not None:
        return total.cpu_throttled
    is_at_limit = (total.cpu_cores or 0) >= _CLOSE_TO_THE_LIMIT * (total.cpu_limit_cores or 0)
    return _MUCH_THROTTLING if is_at_limit else 0


def _who(pod: PodRecord, total: Sample) -> str:
    is_local = pod.info.namespace == LOCAL_NAMESPACE
    return "the process" if is_local else f"container {total.container} of pod {pod.info.name}"
