"""Makes an injected workload restore another run's checkpoint.

The recorded containers are edited instead of injected again, so that the sidecar keeps its image,
resources and flags exactly.
"""

from copy import deepcopy

from jobtape.injection.fields import extend
from jobtape.injection.injected import flags_of, sidecar_in, templates_of
from jobtape.injection.pod.changes import own_containers
from jobtape.injection.pod.containers import literal
from jobtape.settings import FINDS_CHECKPOINTS, SETTINGS, settings_of
from jobtape_archive.model.fields import Json
from jobtape_archive.model.pods import RESTORE
from jobtape_archive.model.samples import SHARED_MEMORY

_FLAG = "--restore-from"
_OF_THE_SIDECAR_ALONE = ("JOBTAPE_SIDECAR", "JOBTAPE_INJECTED")


def restores_from(manifest: Json) -> str | None:
    """Return the run that it was told to restore from, if any."""
    sidecars = filter(None, map(sidecar_in, templates_of(manifest)))
    return next((flags[_FLAG] for flags in map(flags_of, sidecars) if _FLAG in flags), None)


def resume_from(manifest: Json, run: str) -> bool:
    """Change it in place, and return whether any of its sidecars stores checkpoints."""
    finds_checkpoints = {SETTINGS[name].flag("sidecar") for name in FINDS_CHECKPOINTS}
    is_changed = False
    for template in templates_of(manifest):
        sidecar = sidecar_in(template)
        if not sidecar or finds_checkpoints.isdisjoint(flags_of(sidecar)):
            continue
        if len(own_containers(template)) == 1:
            extend(template.spec, "initContainers", [_restore_container(sidecar)])
        for container in own_containers(template):
            others = [each for each in container["args"] if each.partition("=")[0] != _FLAG]
            container["args"] = [*others, literal(f"{_FLAG}={run}")]
        is_changed = True
    return is_changed


def _restore_container(sidecar: Json) -> Json:
    known = {setting.flag("restore") for setting in settings_of("restore")}
    container: Json = deepcopy(sidecar) | {"name": RESTORE, "command": ["jobtape", "restore"]}
    container.pop("restartPolicy", None)
    container["args"] = [each for each in sidecar["args"] if each.partition("=")[0] in known]
    container["env"] = [x for x in container["env"] if x["name"] not in _OF_THE_SIDECAR_ALONE]
    container["volumeMounts"] = [
        {key: value for key, value in mount.items() if key != "readOnly"}
        for mount in container["volumeMounts"]
        if mount["mountPath"] != SHARED_MEMORY
    ]
    return container
