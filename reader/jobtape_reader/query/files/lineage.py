"""Finds the pods whose files make up a run's outputs: each replica's first pod and its retries."""

from collections import Counter
from typing import NamedTuple

from jobtape_archive.common.names import nearest
from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import UsageError
from jobtape_archive.format.checkpoints.restored import load_restored
from jobtape_archive.model.pods import LOCAL_NAMESPACE
from jobtape_reader.query.catalog import RunRecord, load_attempts
from jobtape_reader.query.files.stored import outputs_summary
from jobtape_reader.query.pods import PodRecord

_MOST_NAMED = 10


class NamedPod(NamedTuple):
    """A pod, with a name that is unique in its run's history."""

    name: str
    record: PodRecord
    aliases: tuple[str, ...] = ()  # other names that --pod accepts for it


async def pods_by_folder(run: RunRecord) -> dict[str, list[NamedPod]]:
    """Return each replica's pods, the oldest first, by the folder that they are pulled into."""
    pods = {pod.record.info.folder: pod for pod in await named_pods(run)}
    sharing = [pod for pod in pods.values() if _has_shared_outputs(pod.record)]
    if sharing or len(run.replicas) == 1:
        return {"": sharing or list(pods.values())}
    lines = [[pods[pod.info.folder] for pod in replica] for replica in run.replicas]
    newest = [_newest_with_outputs(line) for line in lines]
    uses = Counter(pod.record.info.replica for pod in newest)
    return {
        pod.name if uses[pod.record.info.replica] > 1 else pod.record.info.replica: line
        for pod, line in zip(newest, lines, strict=True)
    }


async def find_pod(run: RunRecord, wanted: str) -> NamedPod:
    """Return the pod that --pod names. Raises UsageError, which lists the valid names."""
    pods = await named_pods(run)
    matches = [pod for pod in pods if wanted in (pod.name, *pod.aliases)]
    if len(matches) == 1:
        return matches[0]
    matches = matches or [pod for pod in pods if pod.record.info.replica == wanted]
    if len(matches) == 1:
        return matches[0]
    names = [pod.name for pod in matches or pods]
    if len(names) > _MOST_NAMED:
        names = list(dict.fromkeys([nearest(wanted, names), *names[-_MOST_NAMED:], "..."]))
    problem = f"has {len(matches)} pods that match {wanted}" if matches else f"has no pod {wanted}"
    message = f"{run.full_name} {problem}. Give --pod one of: {', '.join(names)}."
    if not matches and run.attempt > 1:
        message += f" For a pod of an earlier attempt, write {run.name}@{run.attempt - 1} as RUN."
    raise UsageError(one_line(message))


async def named_pods(run: RunRecord) -> list[NamedPod]:
    """Return the run's pods, after those of the attempts that it continues."""
    attempts = await _continued_attempts(run)
    uses = Counter(pod.info.name for attempt in attempts for pod in attempt.pods)

    def named(attempt: RunRecord, pod: PodRecord) -> NamedPod:
        name, unique = pod.info.name, pod.info.folder.rpartition("/")[2]
        numbered = [f"{name}@{attempt.attempt}"] if len(attempt.pods) == 1 else []
        aliases = (*numbered, unique, name, pod.info.uid)
        return NamedPod(name if uses[name] == 1 else aliases[0], pod, aliases)

    return [named(attempt, pod) for attempt in attempts for pod in attempt.pods]


async def _continued_attempts(run: RunRecord) -> list[RunRecord]:
    """Return this attempt, after the earlier local attempts that it restored from.

    Each call of `jobtape run` is a new attempt, so a resumed local job spans several.
    """
    if run.namespace != LOCAL_NAMESPACE or run.attempt == 1:
        return [run]
    sources = await _restored_from(run)
    if not sources:
        return [run]
    earlier = (await load_attempts(run.store, run.namespace, run.name))[: run.attempt - 1]
    attempts = [run]
    while sources.intersection(pod.info.folder for each in earlier for pod in each.pods):
        attempts.insert(0, earlier.pop())
        sources |= await _restored_from(attempts[0])
    return attempts


async def _restored_from(run: RunRecord) -> set[str]:
    notes = await in_parallel(lambda pod: load_restored(run.store, pod.info.folder), run.pods)
    return {folder for note in notes if note for folder in note.pods}


def _has_shared_outputs(pod: PodRecord) -> bool:
    return bool((summary := outputs_summary(pod)) and summary.shared)


def _newest_with_outputs(pods: list[NamedPod]) -> NamedPod:
    def has_outputs(pod: NamedPod) -> bool:
        summary = outputs_summary(pod.record)
        return bool(summary and (summary.files or summary.checkpoints or summary.complete))

    return next(filter(has_outputs, reversed(pods)), pods[-1])
