"""Which of a run's pods stand side by side, and which follow one another as retries."""

import re
from datetime import UTC, datetime

from jobtape_archive.common.names import natural_key
from jobtape_reader.query.pods import PodRecord

_FOR_EVER = datetime.max.replace(tzinfo=UTC)


def places(pods: list[PodRecord]) -> list[list[PodRecord]]:
    """One list for each place in the job: the pods that held it, in turn."""
    found: list[list[PodRecord]] = []
    for replica, group in _by_replica(pods).items():
        indexed = re.search(r"-\d+$", replica)  # one place, even if a replacement came early
        found += [group] if indexed else _in_turns(group)
    return found


def labels(pods: list[PodRecord]) -> dict[str, str]:
    """What to call each pod, by UID: its replica, or its name if it shared that with another."""
    called: dict[str, str] = {}
    for replica, group in _by_replica(pods).items():
        shared = len(_in_turns(group)) > 1
        called |= {pod.info.uid: pod.info.name if shared else replica for pod in group}
    return called


def _by_replica(pods: list[PodRecord]) -> dict[str, list[PodRecord]]:
    groups: dict[str, list[PodRecord]] = {}
    for pod in sorted(pods, key=lambda pod: (natural_key(pod.info.replica), pod.info.created)):
        groups.setdefault(pod.info.replica, []).append(pod)
    return groups


def _in_turns(pods: list[PodRecord]) -> list[list[PodRecord]]:
    turns: list[list[PodRecord]] = []
    for pod in pods:
        free = next((turn for turn in turns if _follows(pod, turn[-1])), None)
        if free is None:
            turns.append([pod])
        else:
            free.append(pod)
    return turns


def _follows(pod: PodRecord, earlier: PodRecord) -> bool:
    created = pod.info.created
    return created > earlier.info.created and created >= (earlier.ended or _FOR_EVER)
