"""Changes a pod for --inspect, so that the sidecar can inspect the job's processes.

Without SYS_PTRACE, the kernel allows that only to a process of the same user and group that has
all of the job's capabilities. The sidecar is given exactly those, so it passes the same Pod
Security level as the job.
"""

from jobtape.injection.kinds.operators import EffectivePod
from jobtape.injection.pod.changes import TemplateChanges
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig
from jobtape_archive.model.fields import Json, dig

_TO_ACT_AS_THE_JOB = ["SETUID", "SETGID"]  # both are among a container's defaults


def share_processes(template: Template, pod: EffectivePod, changes: TemplateChanges) -> None:
    if not template.spec.get("hostPID"):  # hostPID already shares them, and forbids this field
        changes.set("spec.shareProcessNamespace", True)
    pod.notices.append(
        "with --inspect the containers share their processes. The job is no longer PID 1, and it "
        "can signal the sidecar and read its environment, including the store's credentials. At a "
        "stall, the job's command lines, stacks and source lines are stored."
    )


def for_inspection(context: Json, config: SidecarConfig, pod: EffectivePod) -> Json:
    """Return the sidecar's securityContext, with what it needs in order to inspect."""
    job, needed = pod.security, dig(context, "capabilities", "add") or []
    as_root = {**context, "runAsNonRoot": False, "runAsUser": 0}
    if config.ptrace or job.get("privileged"):
        pod.notices.append(
            "to inspect, the sidecar runs as root with SYS_PTRACE, which the baseline Pod Security "
            "level forbids."
        )
        added = sorted({*needed, *_TO_ACT_AS_THE_JOB, "SYS_PTRACE"})
        return as_root | {"capabilities": {"drop": ["ALL"], "add": added}}
    pod.notices.append(
        "where a node restricts ptrace, as Ubuntu does, stacks are taken only with --ptrace."
    )
    user = job.get("runAsUser") if config.run_as_user is None else config.run_as_user
    if config.openshift:  # OpenShift gives all of a pod's containers the same user
        return context
    if user or (user is None and job.get("runAsNonRoot")):
        if user is None or "runAsGroup" not in job:
            pod.notices.append(
                "the sidecar can inspect the job only if both run as the same user and group. Set "
                "runAsUser and runAsGroup on the job's container."
            )
        return context
    pod.notices.append("to inspect, the sidecar runs as root with the job's own capabilities.")
    return as_root | {"capabilities": _capabilities_of(job, [*needed, *_TO_ACT_AS_THE_JOB])}


def _capabilities_of(job: Json, needed: list[str]) -> Json:
    dropped, added = (dig(job, "capabilities", key) or [] for key in ("drop", "add"))
    if "ALL" in dropped:
        return {"drop": ["ALL"], "add": sorted({*added, *needed})}
    kept = {"drop": [each for each in dropped if each not in needed], "add": list(added)}
    return {key: names for key, names in kept.items() if names}
