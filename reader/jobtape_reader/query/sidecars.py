"""Detects a sidecar that failed, from what any recorder saw of its container."""

from jobtape_archive.model.own_containers import killed_for_memory, last_words
from jobtape_reader.query.pods import PodRecord


def sidecar_trouble(pod: PodRecord) -> str | None:
    """Return why the sidecar was killed, or why it never reached the store."""
    return killed_for_memory(pod.info.name, pod.state) or never_reached_the_store(pod)


def never_reached_the_store(pod: PodRecord) -> str | None:
    """Return the exit message of a sidecar that stored nothing, as another recorder saw it."""
    has_written = any(writer.kind == "sidecar" for writer in pod.writers)
    return None if has_written else last_words(pod.info.name, pod.state)
