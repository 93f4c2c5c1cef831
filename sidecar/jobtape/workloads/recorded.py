"""Finds the workload of a recorded run."""

from jobtape.workloads.owners import Owners, workload_in
from jobtape_archive.errors import UsageError
from jobtape_archive.model.operators import JOB
from jobtape_archive.model.pods import LOCAL_NAMESPACE
from jobtape_monitors.kube.changes import Reference
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.damage import warn_of_damage
from jobtape_reader.query.spec import Objects, read_objects

_PODS_READ = 32  # of the newest. Each has a copy of its owners.


def recorded_objects(run: RunRecord) -> Objects:
    """Read the objects that name a run's workload. Raises UsageError for a local run."""
    if run.namespace == LOCAL_NAMESPACE:
        raise UsageError(
            f"{run.full_name} is a local process, and has no workload in a cluster. "
            "Stop it with Ctrl-C, and start it with `jobtape run`."
        )
    objects = read_objects(run.store, _some_pods(run))
    warn_of_damage(objects.damaged)
    return objects


async def workload_of(run: RunRecord, owners: Owners) -> Reference | None:
    """Return the run's workload, or None if neither the record nor the cluster shows it."""
    chains = []
    for record in _some_pods(run):
        pod = Reference("v1", "Pod", run.namespace, record.info.name, record.info.uid)
        if found := await owners.look_up(pod):
            chains.append(await owners.chain({"apiVersion": "v1", "kind": "Pod", **found}))
    # The chain of a pod whose owner is gone and was not recorded ends below the workload.
    to_the_top = [chain[: chain.index(workload_in(chain)) + 1] for chain in chains]
    tops = {chain[-1]: len(chain) for chain in to_the_top}
    below = {link for chain in to_the_top for link in chain[:-1]}
    highest = max((top for top in tops if top not in below), key=tops.__getitem__, default=None)
    return highest or await _job_by_its_uid(run, owners)


async def _job_by_its_uid(run: RunRecord, owners: Owners) -> Reference | None:
    """Find a Job that has no pod left, and of which the record has no object."""
    pod = run.pods[-1]
    names = ((writer.labels or {}).get(JOB.name) for writer in pod.writers)
    job = Reference(
        "batch/v1", "Job", run.namespace, next(filter(None, names), run.name), pod.info.submission
    )
    return job if job.uid and await owners.look_up(job) else None


def _some_pods(run: RunRecord) -> list[PodRecord]:
    """Return the run's first pod, which is often the leader, and its newest pods."""
    return run.pods[:1] + run.pods[1:][-_PODS_READ:]
