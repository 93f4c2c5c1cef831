"""Adds the sidecar to one pod template."""

from copy import deepcopy
from dataclasses import replace

from jobtape.injection.fields import extend
from jobtape.injection.kinds.operators import EffectivePod, effective_pod
from jobtape.injection.kinds.table import WorkloadKind
from jobtape.injection.pod import containers
from jobtape.injection.pod.changes import GRACE_FIELD, TemplateChanges
from jobtape.injection.pod.inspection import for_inspection, share_processes
from jobtape.injection.pod.policy import Policy
from jobtape.injection.pod.resources import size_sidecar
from jobtape.injection.pod.store_access import add_cloud_identity
from jobtape.injection.pod.volumes import TMP, Volumes
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig, has_checkpoints
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import RUN_LABEL
from jobtape_archive.model.pods import OWN_CONTAINERS

GRACE_PERIOD = 300


def add_sidecar(
    template: Template, kind: WorkloadKind, config: SidecarConfig, policy: Policy | None
) -> EffectivePod:
    """Add the sidecar, and the restore container if asked for, to the template in place."""
    native = _is_native(template, kind, config)
    main = _main_container(template, kind, config)
    pod = effective_pod(template, main, config)
    kind.adapt(template, config, pod)
    add_cloud_identity(template, config, pod)
    if native and kind.native_from:
        pod.notices.append(
            f"a native sidecar needs {kind.native_from} or later. With an older version the pods "
            "never start: use --sidecar classic there."
        )

    volumes = Volumes(template, main, pod.mounts)
    volumes.add_own()
    if not config.files_only:
        volumes.add_token()
    if config.store_ca:
        volumes.add_store_ca(config.store_ca)
    outputs = volumes.add_outputs(list(config.outputs))
    store = volumes.add_store(config.store)
    config = replace(config, container=main["name"], outputs=outputs, store=store)

    sidecar = containers.sidecar(config, native=native)
    restore = [containers.restore(config)] if config.restore or config.restore_from else []
    shared_fields = {"securityContext": _security(config, pod)}
    if resources := size_sidecar(template, config, pod, policy):
        shared_fields["resources"] = resources
    for container in [sidecar, *restore]:
        container["env"] += [{"name": "TMPDIR", "value": TMP}, *volumes.variables()]
        container["volumeMounts"] = volumes.mounts(may_write_outputs=container is not sidecar)
        container |= deepcopy(shared_fields)
    if config.inspect:
        sidecar["securityContext"] = for_inspection(sidecar["securityContext"], config, pod)
    if config.monitor_resources:
        sidecar["volumeMounts"] += volumes.shared_memory()

    if native:
        _insert_native(template, sidecar, volumes, pod)
    else:
        extend(template.spec, "containers", [sidecar])
    extend(template.spec, "initContainers", restore)
    extend(main, "volumeMounts", volumes.added_to_main)
    sidecar["env"].append(_change_the_pod(template, config, pod, volumes).as_variable())
    if restore:
        pod.notices.append(
            "the job starts only after its checkpoint is restored, and does not start if the "
            "restore fails."
        )
    return pod


def _insert_native(template: Template, sidecar: Json, volumes: Volumes, pod: EffectivePod) -> None:
    """Put the sidecar first, or after the init containers that may make one of its folders."""
    inits = template.spec.get("initContainers") or []
    makers = [index for index, each in enumerate(inits) if volumes.may_be_prepared_by(each)]
    place = makers[-1] + 1 if makers else 0
    template.spec["initContainers"] = [*inits[:place], sidecar, *inits[place:]]
    if makers:
        pod.notices.append(
            f"the sidecar starts after {inits[place - 1].get('name')}, because that init container "
            "may create a subPath that the sidecar mounts. If the pod fails earlier, only a "
            "collector can record it."
        )


def _change_the_pod(
    template: Template, config: SidecarConfig, pod: EffectivePod, volumes: Volumes
) -> TemplateChanges:
    changes = TemplateChanges(template)
    changes.append("volumes", volumes.added)
    changes.append("imagePullSecrets", [{"name": name} for name in config.image_pull_secret])
    for mount in volumes.added_to_main:
        pod.notices.append(
            f"{mount['mountPath']} is now an emptyDir, which hides any files that the image has at "
            "that path."
        )
    if any("persistentVolumeClaim" in volume for volume in volumes.added):
        pod.notices.append(
            "the pods start only where the store's PersistentVolumeClaim can be mounted."
        )
    if config.grace_period is not None:
        changes.choose_grace_period(config.grace_period)
    elif config.outputs and not pod.has_grace_period:
        changes.set(GRACE_FIELD, GRACE_PERIOD)
        pod.notices.append(
            f"the grace period is now {GRACE_PERIOD} s, to leave time for the last upload. A job "
            "that ignores SIGTERM, as Python does as PID 1, keeps running that long after its pod "
            "is deleted. Change the period with --grace-period."
        )
    if config.restore and not has_checkpoints(config):
        pod.notices.append(
            "--restore will find nothing, because no checkpoints are stored. Add --checkpoints or "
            "--trainer."
        )
    if config.inspect:
        share_processes(template, pod, changes)
    if config.service_account:
        changes.set("spec.serviceAccountName", config.service_account)
        pod.notices.append(
            f"the pods run as the service account {config.service_account}, which must exist."
        )
    for key, value in (pod.labels | ({RUN_LABEL: config.run} if config.run else {})).items():
        changes.set(f"metadata.labels.{key}", value)
    return changes


def _is_native(template: Template, kind: WorkloadKind, config: SidecarConfig) -> bool:
    if kind.native_from is None and config.sidecar == "native":
        raise template.error(
            "this kind's operator drops the field that makes a sidecar native, so its pods would "
            "never start. Use --sidecar auto or classic."
        )
    return kind.native_from is not None and config.sidecar != "classic"


def _main_container(template: Template, kind: WorkloadKind, config: SidecarConfig) -> Json:
    listed: list[Json] = template.spec.get("containers") or []
    if not listed or not all(container.get("name") for container in listed):
        raise template.error("a pod needs containers, each with a name.", "spec", "containers")
    names = {container.get("name", "") for container in template.containers}
    if taken := names & OWN_CONTAINERS:
        raise template.error(
            f"the container name {min(taken)} is reserved. Rename that container, or annotate the "
            'workload with jobtape/skip: "true".'
        )
    by_name = {container["name"]: container for container in listed}
    if config.container and config.container not in by_name:
        raise template.error(
            f"there is no container {config.container!r}, only {', '.join(by_name)}. Give one of "
            "them as --container, or in this template's annotation jobtape/container.",
            "spec",
            "containers",
        )
    hint = dig(template.body, "metadata", "annotations", "kubectl.kubernetes.io/default-container")
    wanted = [config.container, *((str(hint),) if kind.main is None else kind.main)]
    return next((by_name[name] for name in wanted if name in by_name), listed[0])


def _security(config: SidecarConfig, pod: EffectivePod) -> Json:
    uses_files = bool(config.outputs) or config.store.startswith("/")
    context = containers.security(pod.security, config, uses_files=uses_files)
    is_unnamed = uses_files and config.run_as_user is None and "runAsUser" not in pod.security
    if is_unnamed and config.openshift:
        pod.notices.append(
            "under OpenShift's `anyuid`, the sidecar can read files of mode 0600 only if you give "
            "--run-as-user."
        )
    elif is_unnamed:
        pod.notices.append(
            "the manifest does not name the job's user, so the sidecar "
            + ("cannot read files of mode 0600" if context["runAsNonRoot"] else "runs as root")
            + ". Set runAsUser, or give --run-as-user."
        )
    return {**context, "readOnlyRootFilesystem": True}
