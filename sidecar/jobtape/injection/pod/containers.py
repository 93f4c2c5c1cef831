"""Builds the sidecar and the restore container, apart from their volumes and resources."""

from typing import Any

from jobtape.injection.pod.store_access import store_variables
from jobtape.settings import RESOURCES_VARIABLE, Scope, SidecarConfig, default_in, settings_of
from jobtape.settings.values import compact_replicas
from jobtape_archive.model.fields import Json
from jobtape_archive.model.pods import RESTORE, SIDECAR

_ALWAYS_SHOWN = ("store", "sleep_interval", "sync_interval", "max_retries")
_DOWNWARD = {
    "JOBTAPE_POD": "metadata.name",
    "JOBTAPE_NAMESPACE": "metadata.namespace",
    "JOBTAPE_POD_UID": "metadata.uid",
}


def arguments(config: SidecarConfig, scope: Scope) -> list[str]:
    """Return a command's flags, with the container first and the monitors last."""
    flags: list[str] = []
    order = {"container": -1, "monitor_logs": 1, "monitor_spec": 2}
    for setting in sorted(settings_of(scope), key=lambda each: order.get(each.name, 0)):
        flag, value = setting.flag(scope), getattr(config, setting.name)
        if value == default_in(scope, setting) and setting.name not in _ALWAYS_SHOWN:
            continue
        if setting.name == "monitor_resources":  # passed as an environment variable instead
            continue
        if value is True:
            flags.append(flag)
        elif setting.name == "replicas":
            flags.append(f"{flag}={compact_replicas(value)}")
        else:
            each_value = value if isinstance(value, tuple) else [value]
            flags += (f"{flag}={_flag_value(each)}" for each in each_value)
    return flags


def sidecar(config: SidecarConfig, *, native: bool) -> Json:
    # The sidecar has no probe or hook, as either could delay the pod or get it rejected.
    container = _container(SIDECAR, "sidecar", config)
    container["env"].append({"name": "JOBTAPE_SIDECAR", "value": "native" if native else "classic"})
    if config.monitor_resources:
        container["env"].append({"name": RESOURCES_VARIABLE, "value": "true"})
    if native:
        container["restartPolicy"] = "Always"
    return container


def restore(config: SidecarConfig) -> Json:
    return _container(RESTORE, "restore", config)


def security(job: Json, config: SidecarConfig, *, uses_files: bool) -> Json:
    """Return a securityContext with the job's user, within the strictest Pod Security level.

    If the job's user is set only in its image, only root is sure to be able to read its files.
    Such a pod is already allowed to run as root, and the baseline level allows DAC_OVERRIDE.
    OpenShift's `restricted-v2` refuses root, and its `anyuid` refuses any seccomp profile.
    """
    user = job.get("runAsUser") if config.run_as_user is None else config.run_as_user
    if user is None and uses_files and not (job.get("runAsNonRoot") or config.openshift):
        user = 0
    context: Json = {"runAsNonRoot": user != 0}
    if user is not None:
        context["runAsUser"] = user
    context |= {key: job[key] for key in ("runAsGroup", "seLinuxOptions") if key in job}
    context["allowPrivilegeEscalation"] = False
    context["capabilities"] = {"drop": ["ALL"]}
    if config.openshift:
        return context
    if user == 0 and uses_files:
        context["capabilities"]["add"] = ["DAC_OVERRIDE"]
    context["seccompProfile"] = {"type": "RuntimeDefault"}
    return context


def literal(text: str) -> str:
    """Escape text for the kubelet, which expands $(NAME) and reads $$ as $."""
    return text.replace("$", "$$")


def _container(name: str, command: Scope, config: SidecarConfig) -> Json:
    container: Json = {
        "name": name,
        "image": config.image,
        "imagePullPolicy": "IfNotPresent",
        "command": ["jobtape", command],
        "args": [literal(argument) for argument in arguments(config, command)],
        "env": [
            {"name": variable, "valueFrom": {"fieldRef": {"fieldPath": field}}}
            for variable, field in _DOWNWARD.items()
        ],
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }
    for variable, value in store_variables(config).items():
        container["env"].append({"name": variable, "value": literal(value)})
    if config.store_secret:
        container["envFrom"] = [{"secretRef": {"name": config.store_secret, "optional": True}}]
    return container


def _flag_value(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
