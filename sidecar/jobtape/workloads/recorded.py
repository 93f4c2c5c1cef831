"""Finds the workload of a recorded run."""

from jobtape.workloads.owners import Owners, workload_in
from jobtape_archive.errors import UsageError
from jobtape_archive.model.pods import LOCAL_NAMESPACE
from jobtape_monitors.kube.changes import Reference
from jobtape_reader.query.catalog import RunRecord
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
    objects = read_objects(run.store, run.pods[:1] + run.pods[1:][-_PODS_READ:])
    warn_of_damage(objects.damaged)
    return objects


async def workload_of(run: RunRecord, owners: Owners) -> Reference | None:
    """Return the run's workload, or None if neither the record nor the cluster shows it."""
    chains = []
    for record in run.pods[:1] + run.pods[1:][-_PODS_READ:]:
        pod = Reference("v1", "Pod", run.namespace, record.info.name, record.info.uid)
        if found := await owners.look_up(pod):
            chains.append(await owners.chain({"apiVersion": "v1", "kind": "Pod", **found}))
    # The chain of a pod whose owner is gone and was not recorded ends below the workload.
    tops = {workload_in(chain): chain.index(workload_in(chain)) for chain in chains}
    below = {link for chain in chains for link in chain[: chain.index(workload_in(chain))]}
    return max((top for top in tops if top not in below), key=tops.__getitem__, default=None)
