"""`submit` and `rerun` from end to end, for the command line and the library alike."""

from typing import Any

from jobtape.injection.fields import Path
from jobtape.settings import SidecarConfig
from jobtape.workloads.follow.outcome import has_pods_of_its_own
from jobtape.workloads.recorded import recorded_objects
from jobtape.workloads.rerun.plan import Rerun, plan_rerun
from jobtape.workloads.session import Session, warn
from jobtape.workloads.submit.create import Created, create, preflight
from jobtape.workloads.submit.permissions import add_metrics
from jobtape.workloads.submit.plan import Planned, plan
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.fields import Json
from jobtape_archive.store.blocking import wait
from jobtape_monitors.kube.changes import Cluster, Reference
from jobtape_reader.query.catalog import RunRecord


def submit(
    objects: list[tuple[Path, Any]],
    config: SidecarConfig,
    session: Session,
    *,
    namespace: str | None = None,
    apply: bool = False,
    check: bool = True,
    to_follow: bool = False,
    grant_metrics_if_allowed: bool = True,
) -> list[Created]:
    """Inject and create the objects, and return the workloads."""

    async def work(cluster: Cluster) -> list[Created]:
        planned = await plan(cluster, objects, config, namespace)
        if to_follow and not any(
            x.is_workload and has_pods_of_its_own(x.manifest) for x in planned
        ):
            raise UsageError(
                "These workloads start no pod by themselves, so there is no run to follow. "
                "Leave out -f."
            )
        await preflight(cluster, planned, apply=apply, check=check)
        for each in planned if to_follow and not apply else ():
            if each.is_workload and each.differs_from_existing:
                raise JobtapeError(
                    f"{each} already exists, and was made from another manifest or other settings, "
                    "so -f would follow a different job. Stop it with `jobtape stop` first, or "
                    "choose another name."
                )
        if grant_metrics_if_allowed:
            await add_metrics(cluster, planned)
        return await create(cluster, planned, apply=apply)

    return session.run(work)


def rerun(run: RunRecord, wanted: Rerun, session: Session, *, check: bool = True) -> Created:
    """Create the run's workload again, under a new name."""
    objects = recorded_objects(run)

    async def work(cluster: Cluster) -> Created:
        planned, missing = await plan_rerun(run, objects, wanted, cluster)
        if missing:
            raise UsageError(missing)
        *services, workload = planned
        await preflight(cluster, planned, check=check)
        if workload.present:
            raise UsageError(
                f"{workload} already exists. Choose another --name, or stop it with `jobtape stop` "
                "first."
            )
        await add_metrics(cluster, planned)
        [created] = await create(cluster, [workload])
        await create(cluster, [_owned_by(created.workload, each) for each in services])
        return created

    return session.run(work)


def rerun_manifest(run: RunRecord, wanted: Rerun) -> Json:
    """Return the workload that `rerun` would create, in a List if it needs a Service."""
    planned, missing = wait(plan_rerun(run, recorded_objects(run), wanted, None))
    for line in (missing or "").splitlines():
        warn(line)
    items = [each.manifest for each in planned]
    return items[0] if len(items) == 1 else {"apiVersion": "v1", "kind": "List", "items": items}


def _owned_by(workload: Json, service: Planned) -> Planned:
    service.manifest["metadata"]["ownerReferences"] = [Reference.to(workload).as_owner()]
    return service
