"""A run's pods by replica, in the order and under the names in which they are shown."""

from collections import Counter

from jobtape_archive.common.names import natural_key
from jobtape_archive.model.replicas import by_replica
from jobtape_reader.query.pods import PodRecord


def places(pods: list[PodRecord]) -> list[list[PodRecord]]:
    """Return one list for each replica: the pods that held it, in turn."""
    replicas = by_replica(pods, lambda pod: pod.current_state)
    return sorted(replicas, key=lambda replica: natural_key(replica[0].info.replica))


def labels(pods: list[PodRecord]) -> dict[str, str]:
    """Return what to call each pod, by UID: its replica, or its name if replicas share that."""
    sharing = Counter(replica[0].info.replica for replica in places(pods))
    infos = (pod.info for pod in pods)
    return {info.uid: info.name if sharing[info.replica] > 1 else info.replica for info in infos}
