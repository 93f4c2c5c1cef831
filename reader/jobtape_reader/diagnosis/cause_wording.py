"""Each of Kubernetes' causes in words: what happened, and what to do about it."""

import signal

from jobtape_archive.model.causes import Cause
from jobtape_archive.model.containers import KILLED
from jobtape_archive.model.notes import STOP_REQUESTED
from jobtape_archive.model.pods import LOCAL_NAMESPACE, RESTORE
from jobtape_reader.diagnosis.suspects import TIMED_OUT, Suspect

# What happened, and the remedy. {who} is a container where one is to blame, and else the pod.
_WORDS: dict[Cause, tuple[str, str]] = {
    "error": (
        "{who} exited with code {code}.",
        "Find where the program exits with code {code}, and make it print the reason. If a shell "
        "script starts the program, add `set -x` to the script to see which command failed.",
    ),
    "oom-killed": (
        "{who} ran out of memory and was killed (exit code {code}; {limit}).",
        "Raise resources.limits.memory and resources.requests.memory, or make the job use less "
        "memory. Files in an emptyDir with medium: Memory also count towards the limit.",
    ),
    "evicted": (
        "{pod} was evicted.",
        "Request the memory and ephemeral storage that the job uses, and keep its volumes within "
        "their sizeLimit.",
    ),
    "preempted": (
        "{pod} was preempted to make room for a pod of higher priority.",
        "Give the pod a higher priorityClassName. Or, to let the job resume from a checkpoint, "
        "inject it with --checkpoints and --restore.",
    ),
    "deadline-exceeded": (
        "{pod} was stopped because its deadline had passed.",
        "Raise activeDeadlineSeconds. A Job's deadline counts from the start of the Job, and "
        "includes all its retries.",
    ),
    "image-pull": (
        "{who} {never_started}: its image {image} could not be pulled.",
        "Check the image's name and tag, the pod's imagePullSecrets and its imagePullPolicy.",
    ),
    "unschedulable": (
        "{pod} never started: it could not be scheduled on any node.",
        "Request fewer resources, loosen the pod's node selector and affinity, tolerate the "
        "nodes' taints, or add a node that fits.",
    ),
    "config-error": (
        "{who} {never_started}: {message}.",
        "Create the ConfigMap, Secret, key or volume that the pod refers to, in the pod's "
        "namespace, or correct the pod's spec.",
    ),
    "start-error": (
        "{who} could not be started.",
        "Check that the container's command exists and is executable, and check its mounts and "
        "its user.",
    ),
    "probe-failed": (
        "{who} was killed because a probe failed.",
        "If the container was only slow or busy, raise the probe's timeoutSeconds or "
        "failureThreshold, or add a startupProbe.",
    ),
    "deleted": (
        "{pod} was deleted before it had ended.",
        "The record shows no failure in the job. The cluster's audit log shows who deleted the "
        "pod.",
    ),
    "node-lost": (
        "{pod} was lost with its node{node}.",
        "Run the job again, and investigate the node. On spot nodes, inject the job with "
        "--checkpoints and --restore, so that it resumes from a checkpoint.",
    ),
    "unknown": (
        "The record does not show what happened to pod {name}.",
        "Look at the pod, if it still exists, and at its node. To record how every pod ends, "
        "keep a collector running (`jobtape collect`).",
    ),
}
# More specific wording for some reasons that Kubernetes gives. It takes precedence over _WORDS.
_BY_REASON = {
    "EvictionByEvictionAPI": (
        "{pod} was evicted through the API, for example by a node drain or an autoscaler.",
        "Protect the pod with a PodDisruptionBudget. Or, to let the job resume from a "
        "checkpoint, inject it with --checkpoints and --restore.",
    ),
    "DeletionByTaintManager evicted": (
        "{pod} was evicted by a NoExecute taint on its node{node}.",
        "Tolerate that taint. Or, to let the job resume from a checkpoint, inject it with "
        "--checkpoints and --restore.",
    ),
    STOP_REQUESTED: (
        "{pod} was stopped on request, by `jobtape stop`.",
        "`jobtape rerun` submits the job again. Add --resume to continue from its last checkpoint.",
    ),
    "Suspended": (
        "{pod} was deleted because its job was suspended.",
        "Resume the job, or wait for its queue to admit it again.",
    ),
    "StoppedByKueue": (
        "{pod} was stopped by Kueue: {message}.",
        "Look at the conditions of the job's Kueue Workload, and submit the job again.",
    ),
    "SuccessfulDelete": (
        "{pod} was deleted by its controller before it had ended.",
        "Run kubectl describe on the pod's owner to see why. A Job deletes its pods when its "
        "deadline passes, when it is suspended, and when other pods have used up its retries.",
    ),
}
_RESTORE = (
    "{pod} never started: its checkpoint could not be restored.",
    "Test the store with `jobtape check`, or submit the job without --restore to start from "
    "scratch.",
)
_INTERRUPTED = (
    "The process was stopped by a signal.",
    "The record shows no failure. Run the command again.",
)


def in_words(suspect: Suspect) -> tuple[str, str]:
    """Return a summary and a remedy."""
    diagnosis, state, name = suspect.diagnosis, suspect.state, suspect.info.name
    container, is_local = diagnosis.container, suspect.info.namespace == LOCAL_NAMESPACE
    pod = "The process" if is_local else f"Pod {name}"
    limit = container and container.memory_limit
    facts = {
        "name": name,
        "pod": pod,
        "who": f"Container {container.name} of pod {name}" if container else pod,
        "code": _with_signal(suspect.exit_code)
        if diagnosis.cause == "error"
        else suspect.exit_code,
        "limit": f"its limit is {limit}"
        if limit
        else "it has no memory limit, so the node itself ran out of memory",
        "image": container and container.image,
        "node": f" {state.node}" if state.node else "",
        "message": diagnosis.note and (diagnosis.note.message or diagnosis.note.reason).rstrip("."),
        "never_started": "could not restart" if container and container.exits else "never started",
    }
    summary, remedy = _template(suspect, is_local)
    if diagnosis.cause == "error" and suspect.exit_code in KILLED:
        probe = "a failed probe, " if container and container.probed else ""
        remedy = (
            "The process was killed, and the record does not say by what. Possible causes are "
            f"{probe}the kernel's OOM killer or another process."
        )
    if diagnosis.cause == "error" and suspect.exit_code == TIMED_OUT:
        remedy = (
            "The `timeout` command exits with this code when its time is up. If the job runs "
            "under `timeout`, raise that time limit."
        )
    return summary.format_map(facts), remedy.format_map(facts)


def _template(suspect: Suspect, is_local: bool) -> tuple[str, str]:
    cause, note, container = (
        suspect.diagnosis.cause,
        suspect.diagnosis.note,
        suspect.diagnosis.container,
    )
    if is_local and cause == "deleted":
        return _INTERRUPTED
    if container and container.name == RESTORE and suspect.diagnosis.exit:
        return _RESTORE
    reason = note.reason if note else ""
    return _BY_REASON.get(reason) or _BY_REASON.get(f"{reason} {cause}") or _WORDS[cause]


def _with_signal(code: int | None) -> str:
    names = {128 + number: number.name for number in signal.Signals if number <= signal.SIGTERM}
    return f"{code} ({names[code]})" if code in names else str(code)
