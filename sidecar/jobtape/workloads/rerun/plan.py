"""Works out what to create in order to run a recorded workload again."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from jobtape.injection.injected import as_it_will_run, flags_of, sidecar_in, templates_of
from jobtape.injection.kinds.table import kind_of
from jobtape.injection.rbac import Grant, owner_resources
from jobtape.settings import SidecarConfig
from jobtape.workloads.owners import Owners
from jobtape.workloads.recorded import workload_of
from jobtape.workloads.rerun.cleaning import as_submitted, start_afresh
from jobtape.workloads.rerun.redacted import redacted_in, replace_redacted
from jobtape.workloads.rerun.renaming import mentions_hosts_of, new_name, rename
from jobtape.workloads.rerun.resuming import restores_from, resume_from
from jobtape.workloads.session import inform, warn
from jobtape.workloads.submit.plan import Planned
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.changes import Cluster
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files.listing import last_checkpoint
from jobtape_reader.query.spec import Objects


@dataclass(frozen=True, kw_only=True)
class Rerun:
    """The options of `rerun`: how the new run differs from the recorded one."""

    name: str | None = None
    resume: bool = False
    values: Mapping[str, str] = field(default_factory=dict)  # for those that were redacted
    rbac: bool = True


async def plan_rerun(
    run: RunRecord, objects: Objects, wanted: Rerun, cluster: Cluster | None
) -> tuple[list[Planned], str | None]:
    """Return the objects to create, workload last, and a message if values are still redacted."""
    recorded = await _recorded_workload(run, objects, cluster)
    uid, old = recorded["metadata"]["uid"], recorded["metadata"]["name"]
    reasons = {event.reason for event in objects.events.values() if event.about == uid}
    manifest = as_submitted(recorded, chose_its_node=bool(reasons) and "Scheduled" not in reasons)
    start_afresh(manifest)
    missing = _put_values_in(manifest, wanted.values)
    services = rename(manifest, wanted.name or new_name(old), objects.of_role("service"))
    if wanted.name != old and mentions_hosts_of(manifest, old):
        warn(
            f"The spec seems to refer to pods of {old}, but the new pods will have other names. "
            "Check it with --dry-run, or keep the old name: run `jobtape stop`, and then give "
            f"--name {old}."
        )
    if wanted.resume:
        _resume(run, manifest)
    elif source := restores_from(manifest):
        inform(f"The new run restores from {source}, as {run.full_name} did.")
    had_permissions = any(w.kind == "sidecar" and w.state for pod in run.pods for w in pod.writers)
    grant = _grant(manifest) if wanted.rbac and had_permissions else Grant()
    workload = Planned(manifest, run.namespace, grant, is_workload=True)
    return [*(Planned(each, run.namespace) for each in services), workload], missing


def _put_values_in(manifest: Json, values: Mapping[str, str]) -> str | None:
    """Fill in redacted values, and return a message that lists any that are still missing."""
    for each in redacted_in(manifest):
        if each.may_have_taken_syntax:
            warn(
                f"If a `;` or `&&` directly followed {each.name} in the script, it was redacted "
                f"too. Include it in the value that you give: {each.context}"
            )
    if not (left := replace_redacted(manifest, values)):
        return None
    remedy = "Give each as --set NAME=VALUE, or as --set NAME to take it from the environment."
    if any(each.number for each in left):
        remedy += " A name without #N sets every value of that name."
    lines = (f"  {one_line(str(each))}" for each in left)
    return "\n".join(["The record has these values redacted:", *lines, remedy])


async def _recorded_workload(run: RunRecord, objects: Objects, cluster: Cluster | None) -> Json:
    owners = Owners(cluster, {uid: each.object for uid, each in objects.known.items()})
    reference = await workload_of(run, owners)
    if reference and (found := await owners.look_up(reference)):
        return {"apiVersion": reference.api_version, "kind": reference.kind, **found}
    raise JobtapeError(
        one_line(
            f"The record of {run.full_name} lacks the spec of {reference or 'its workload'}. It "
            "was recorded with --no-monitor-spec, or without permission to read that object. "
            "Submit the original manifest instead."
        )
    )


def _resume(run: RunRecord, manifest: Json) -> None:
    checkpoint = last_checkpoint(run)
    if checkpoint and resume_from(manifest, run.attempt_name):
        inform(f"The new run resumes from {checkpoint.name} of {run.full_name}.")
    elif checkpoint:
        raise UsageError(
            f"Cannot add --resume to {run.full_name}: its pods had a sidecar, but the workload's "
            f"spec has none. Annotate its pod template with jobtape/restore-from: {run.full_name}, "
            "and submit it."
        )
    elif source := restores_from(manifest):
        inform(f"{run.full_name} stored no checkpoint, so the new run also restores from {source}.")
    else:
        raise UsageError(
            f"{run.full_name} has no whole checkpoint to resume from. Leave out --resume to start "
            "from the beginning."
        )


def _grant(manifest: Json) -> Grant:
    """Return the sidecars' permissions, as the old Role may have been deleted with the run."""
    kind, grant = kind_of(manifest), Grant()
    for template in templates_of(manifest):
        if kind and (sidecar := sidecar_in(template)):
            config = SidecarConfig(
                image="jobtape", monitor_spec="--monitor-spec" in flags_of(sidecar)
            )
            grant.add(
                as_it_will_run(template, kind), config, owner_resources(manifest, kind.between)
            )
    return grant
