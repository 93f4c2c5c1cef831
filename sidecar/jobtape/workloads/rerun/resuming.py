"""Makes an injected workload restore another run's checkpoint.

The recorded containers are edited instead of injected again, so that the sidecar keeps its image,
resources and flags exactly.
"""

from copy import deepcopy

from jobtape.injection.fields import extend
from jobtape.injection.injected import flags_of, sidecar_in, templates_of
from jobtape.injection.kinds.operators import effective_pod
from jobtape.injection.kinds.table import kind_of
from jobtape.injection.pod.changes import own_containers
from jobtape.injection.pod.containers import literal, security
from jobtape.injection.templates import Template
from jobtape.settings import FINDS_CHECKPOINTS, SETTINGS, SidecarConfig, settings_of
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.pods import RESTORE
from jobtape_archive.model.samples import SHARED_MEMORY

_FLAG = "--restore-from"
_SIDECAR_ONLY_VARIABLES = ("JOBTAPE_SIDECAR", "JOBTAPE_INJECTED")


def restores_from(manifest: Json) -> str | None:
    """Return the run that a manifest's --restore-from names, if any."""
    sidecars = filter(None, map(sidecar_in, templates_of(manifest)))
    return next((flags[_FLAG] for flags in map(flags_of, sidecars) if _FLAG in flags), None)


def resume_from(manifest: Json, run: str) -> bool:
    """Add --restore-from to a manifest in place. Returns False if it stores no checkpoints."""
    finds_checkpoints = {SETTINGS[name].flag("sidecar") for name in FINDS_CHECKPOINTS}
    is_changed = False
    for template in templates_of(manifest):
        sidecar = sidecar_in(template)
        if not sidecar or finds_checkpoints.isdisjoint(flags_of(sidecar)):
            continue
        if len(own_containers(template)) == 1:
            extend(template.spec, "initContainers", [_restore_container(sidecar, template)])
        for container in own_containers(template):
            others = [each for each in container["args"] if each.partition("=")[0] != _FLAG]
            container["args"] = [*others, literal(f"{_FLAG}={run}")]
        is_changed = True
    return is_changed


def _restore_container(sidecar: Json, template: Template) -> Json:
    known = {setting.flag("restore") for setting in settings_of("restore")}
    container: Json = deepcopy(sidecar) | {"name": RESTORE, "command": ["jobtape", "restore"]}
    container.pop("restartPolicy", None)
    container["args"] = [each for each in sidecar["args"] if each.partition("=")[0] in known]
    container["env"] = [x for x in container["env"] if x["name"] not in _SIDECAR_ONLY_VARIABLES]
    container["volumeMounts"] = [
        {key: value for key, value in mount.items() if key != "readOnly"}
        for mount in container["volumeMounts"]
        if mount["mountPath"] != SHARED_MEMORY
    ]
    if "--inspect" in flags_of(sidecar) and dig(sidecar, "securityContext", "runAsUser") == 0:
        container["securityContext"] = _security_without_inspection(sidecar, template)
    return container


def _security_without_inspection(sidecar: Json, template: Template) -> Json:
    """Return the securityContext that `inject` gives a restore container in this pod.

    A sidecar that runs as root for --inspect may have SYS_PTRACE, which a restore does not need,
    and may lack DAC_OVERRIDE, without which root cannot write to the job's folders. The record of
    such a sidecar does not show --run-as-user, so the user comes from the job's own container.
    """
    is_openshift = not dig(sidecar, "securityContext", "seccompProfile")
    config = SidecarConfig(image="jobtape", openshift=is_openshift)
    containers = template.spec["containers"]
    main_name = flags_of(sidecar).get(SETTINGS["container"].flag("sidecar"))
    main = next((each for each in containers if each["name"] == main_name), containers[0])
    pod = effective_pod(template, main, config)
    if kind := kind_of(template.workload):
        kind.adapt(template, config, pod)
    return {**security(pod.security, config, uses_files=True), "readOnlyRootFilesystem": True}
