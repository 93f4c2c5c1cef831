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
        "Look up where the program exits with {code}, and have it print the reason. If a script "
        "starts it, `set -x` there shows which command failed.",
    ),
    "oom-killed": (
        "{who} ran out of memory and was killed (exit code {code}; {limit}).",
        "Raise resources.limits.memory and the request with it, or make the job use less. "
        "Files in an emptyDir with medium: Memory count too.",
    ),
    "evicted": (
        "{pod} was evicted.",
        "Request the memory and ephemeral storage that the job uses, and keep its volumes within "
        "their sizeLimit.",
    ),
    "preempted": (
        "{pod} was preempted to make room for a pod of higher priority.",
        "Give it a higher priorityClassName, or let it resume: inject it with --checkpoints and "
        "--restore.",
    ),
    "deadline-exceeded": (
        "{pod} was stopped because its deadline had passed.",
        "Raise activeDeadlineSeconds. A Job's counts from the Job's start, over all its retries.",
    ),
    "image-pull": (
        "{who} {never_started}: its image {image} could not be pulled.",
        "Check the image's name and tag, the pod's imagePullSecrets and its imagePullPolicy.",
    ),
    "unschedulable": (
        "{pod} never started: no node could take it.",
        "Ask for less, loosen its node selector and affinity, tolerate the nodes' taints, or add "
        "a node that fits.",
    ),
    "config-error": (
        "{who} {never_started}: {message}.",
        "Create the ConfigMap, Secret, key or volume that it refers to, in the pod's namespace, "
        "or correct the pod's spec.",
    ),
    "start-error": (
        "{who} could not be started.",
        "Check that its command exists and is executable, and check its mounts and its user.",
    ),
    "probe-failed": (
        "{who} was killed because a probe failed.",
        "If it was only slow or busy, raise the probe's timeoutSeconds or failureThreshold, or "
        "add a startupProbe.",
    ),
    "deleted": (
        "{pod} was deleted before it had ended.",
        "The record shows no failure in the job. The cluster's audit log says who deleted it.",
    ),
    "node-lost": (
        "{pod} was lost with its node{node}.",
        "Run it again, and look into the node. On spot nodes, let the job resume: inject it with "
        "--checkpoints and --restore.",
    ),
    "unknown": (
        "The record does not show what became of pod {name}.",
        "Look at the pod, if it still exists, and at its node. A collector that keeps running "
        "sees each pod's end.",
    ),
}
# Where the reason that Kubernetes gave calls for other words than the cause alone.
_BY_REASON = {
    "EvictionByEvictionAPI": (
        "{pod} was evicted through the API, as by a node drain or an autoscaler.",
        "Guard it with a PodDisruptionBudget, or let it resume: inject it with --checkpoints and "
        "--restore.",
    ),
    "DeletionByTaintManager evicted": (
        "{pod} was evicted by a NoExecute taint on its node{node}.",
        "Tolerate that taint, or let the job resume: inject it with --checkpoints and --restore.",
    ),
    STOP_REQUESTED: (
        "{pod} was stopped on request, by `jobtape stop`.",
        "`jobtape rerun` submits it again, and with --resume goes on from its last checkpoint.",
    ),
    "Suspended": (
        "{pod} was deleted because its job was suspended.",
        "Resume the job, or wait for its queue to admit it again.",
    ),
    "StoppedByKueue": (
        "{pod} was stopped by Kueue: {message}.",
        "Look at the conditions of its Workload, and submit it again.",
    ),
    "SuccessfulDelete": (
        "{pod} was deleted by its controller before it had ended.",
        "Ask its owner why, with kubectl describe. A Job does so when its deadline passes, when "
        "it is suspended, and when other pods have used up its retries.",
    ),
}
_RESTORE = (
    "{pod} never started: its checkpoint could not be restored.",
    "Try the store with `jobtape check`, or submit the job without --restore to start afresh.",
)
_INTERRUPTED = (
    "The process was stopped by a signal.",
    "The record shows no failure. Run it again.",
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
        "limit": f"its limit is {limit}" if limit else "it has no limit, so the node ran out",
        "image": container and container.image,
        "node": f" {state.node}" if state.node else "",
        "message": diagnosis.note and (diagnosis.note.message or diagnosis.note.reason).rstrip("."),
        "never_started": "could not restart" if container and container.exits else "never started",
    }
    summary, remedy = _template(suspect, is_local)
    if diagnosis.cause == "error" and suspect.exit_code in KILLED:
        probe = "a failed probe, " if container and container.probed else ""
        remedy = f"It was killed, and the record does not say by what: {probe}the kernel for lack "
        remedy += "of memory, or another process."
    if diagnosis.cause == "error" and suspect.exit_code == TIMED_OUT:
        remedy = "That is the code of `timeout`. If the command runs under it, raise its limit."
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
