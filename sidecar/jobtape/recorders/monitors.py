"""Sets up a pod's outputs monitor from its settings."""

import re
from functools import partial

from jobtape.settings import SidecarConfig
from jobtape_archive.model.pods import PodInfo
from jobtape_archive.store.client import Store
from jobtape_monitors.files.monitor import FileMonitor
from jobtape_monitors.files.options import OutputOptions

__all__ = ["FileMonitor", "checkpoint_writers", "outputs_monitor"]


def outputs_monitor(config: SidecarConfig, store: Store, pod: PodInfo) -> FileMonitor | None:
    """None if this pod has nothing to upload."""
    writers = checkpoint_writers(config, pod.replica)
    if not config.outputs or (config.outputs_shared and writers != [pod.replica]):
        return None
    options = OutputOptions(
        paths=config.outputs,
        writers=writers,
        exclude=config.exclude,
        shared=config.outputs_shared,
        checkpoints=config.checkpoints,
        marker=config.checkpoint_marker,
        keep=config.keep_checkpoints,
        restores=bool(config.restore or config.restore_from),
        interval=config.sync_interval,
        tries=config.max_retries,
    )
    return FileMonitor(store, pod, options, partial(_attempt_pods, store, pod))


def checkpoint_writers(config: SidecarConfig, replica: str) -> list[str]:
    """Where the replicas are not known, the first is taken to be index 0 of this one's type."""
    replicas = list(config.replicas) or [re.sub(r"-\d+$", "-0", replica)]
    if config.checkpoint_writers == "all":
        everyone = list(config.replicas) or [replica]
        return replicas[:1] if config.outputs_shared else everyone
    return [config.checkpoint_writers] if config.checkpoint_writers else replicas[:1]


async def _attempt_pods(store: Store, pod: PodInfo) -> list[str]:
    """Checkpoints are deleted from these, so a pod that only may be of this attempt is not one."""
    from jobtape_reader.query.catalog import load_attempts

    attempts = await load_attempts(store, pod.namespace, pod.run, brief=True)
    others = (record.info for attempt in attempts for record in attempt.pods)
    return list({pod.folder, *(o.folder for o in others if o.submission == pod.submission)})
