"""Deletes the workload of a recorded run, and waits for its record to close."""

import asyncio
import math
from contextlib import suppress

from jobtape.injection.pod.changes import has_extended_grace
from jobtape.injection.templates import Template
from jobtape.results import Stopped
from jobtape.workloads.owners import Owners
from jobtape.workloads.recorded import recorded_objects, workload_of
from jobtape.workloads.session import Session, inform, warn
from jobtape_archive.common import clock
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json, dig, time_of
from jobtape_archive.model.notes import STOP_ANNOTATION
from jobtape_archive.model.pods import DEFAULT_GRACE, ENDED
from jobtape_archive.model.restarts import is_final, job_has_ended
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_monitors.kube.changes import Cluster, Reference, UnknownKindError
from jobtape_monitors.kube.errors import ForbiddenError
from jobtape_monitors.kube.paths import pods_path
from jobtape_reader.query.catalog import RunRecord, find_run, load_attempts
from jobtape_reader.query.files.listing import last_checkpoint
from jobtape_reader.query.names import RunNotFoundError
from jobtape_reader.query.waiting import until_closed

_UPLOAD_BYTES_A_SECOND = 25 * 2**20  # a slow link
_OVERDUE_SECONDS = 20  # after which an object that should have gone counts as stuck
_FINALIZER_WAIT_SECONDS = 3
_CLOSING_SECONDS = 20


def run_to_stop(store: Store, name: str) -> RunRecord:
    """Return the run. Raises RunNotFoundError, with what to do about one that has not started."""
    try:
        return find_run(store, name)
    except RunNotFoundError as error:
        remedy = "A workload whose pods never started may have no record: use `kubectl delete`."
        raise RunNotFoundError(f"{error} {remedy}") from None


def stop(
    run: RunRecord,
    session: Session,
    *,
    grace_period: int | None = None,
    clear_finalizers: bool = False,
) -> Stopped:
    """Stop the run, if the cluster still has it. Raises JobtapeError if it does not go away."""
    recorded = {uid: each.object for uid, each in recorded_objects(run).known.items()}

    async def work(cluster: Cluster) -> tuple[Reference | None, bool]:
        owners = Owners(cluster, recorded)
        stopping = _Stopping(cluster, run, owners, await workload_of(run, owners))
        if was_there := await stopping.begin(grace_period):
            await stopping.until_gone(clear_finalizers)
        return stopping.workload, was_there

    workload, was_there = session.run(work)
    closed = until_closed(run, _CLOSING_SECONDS if was_there else 0)
    if closed.recording:
        cause = "Its recorder may have been killed" if was_there else "Check the kube context"
        warn(f"The record of {run.full_name} is still open. {cause}.")
    for pod in closed.pods if was_there else ():
        for writer in pod.writers:
            if writer.outputs and not writer.outputs.complete:
                warn(f"Not all the outputs of {pod.info.name} were stored. See `jobtape verify`.")
    for other in wait(load_attempts(run.store, run.namespace, run.name, brief=True)):
        if other.attempt != run.attempt and other.recording and other.status not in ENDED:
            warn(f"{other.full_name} is another attempt of this run, and is still running.")
    checkpoint = last_checkpoint(closed)
    return Stopped(
        namespace=run.namespace,
        name=run.name,
        workload=str(workload) if workload else None,
        deleted=was_there,
        status=closed.status,
        last_checkpoint=checkpoint.name if checkpoint else None,
    )


class _Stopping:
    """Deletes only objects with the recorded UIDs, and pods that belong to those."""

    def __init__(
        self, cluster: Cluster, run: RunRecord, owners: Owners, workload: Reference | None
    ) -> None:
        self._cluster, self._run, self._owners, self.workload = cluster, run, owners, workload
        self._uids = {pod.info.uid for pod in run.pods}

    async def begin(self, grace_period: int | None) -> bool:
        """Ask for the deletions, and return whether there was anything to delete."""
        cluster, found, pods = self._cluster, await self._find_workload(), await self._pods()
        if not (found or pods):
            await self._warn_of_newer_workload()
            return False
        if found:  # check first, so that no pod is touched if the deletion would be refused
            await cluster.delete(Reference.to(found), dry_run=True)
        running = [pod for pod in pods if not (_is_deleted(pod) or job_has_ended(pod))]
        await self._annotate_as_stopped(running)
        # The kubelet uses the grace period of a pod's first deletion, so delete the pods first.
        periods = [(pod, self._grace_period_for(pod, grace_period)) for pod in running]
        try:
            await in_parallel(
                lambda each: cluster.delete(Reference.to(each[0]), grace_period=each[1]),
                [(pod, period) for pod, period in periods if period is not None],
            )
        except ForbiddenError:
            warn("You lack permission to delete pods, so the pods keep their own grace period.")
        for each in [found] if found else pods:
            await cluster.delete(Reference.to(each))
        if running:
            inform(f"Waiting for {self._run.full_name} to end, and for its last upload.")
        return True

    async def until_gone(self, clear_finalizers: bool) -> None:
        last_progress, count = clock.timestamp(), 0
        while left := [*filter(None, [await self._find_workload()]), *await self._pods()]:
            now = clock.timestamp()
            if len(left) != count or any(now < _deadline(each) for each in left):
                last_progress, count = now, len(left)
            overdue = now - last_progress
            held = [
                each for each in left if each["metadata"].get("finalizers") and _is_deleted(each)
            ]
            if clear_finalizers and held and overdue > _FINALIZER_WAIT_SECONDS:
                for each in held:
                    await self._cluster.patch_metadata(Reference.to(each), {"finalizers": None})
                    inform(f"Cleared the finalizers of {Reference.to(each)}.")
                last_progress = now
            elif overdue > _OVERDUE_SECONDS:
                raise _stuck(held, left)
            await asyncio.sleep(0.5 + len(left) / 100)

    async def _find_workload(self) -> Json | None:
        with suppress(UnknownKindError):
            return await self._cluster.find(self.workload) if self.workload else None
        return None

    async def _pods(self) -> list[Json]:
        pods = []
        async for page in self._cluster.kube.pages(pods_path(self._run.namespace)):
            for pod in page["items"]:
                if pod["metadata"]["uid"] in self._uids or (
                    self.workload and await self._owners.is_below(pod, self.workload)
                ):
                    pods.append(pod)
        return pods

    async def _annotate_as_stopped(self, pods: list[Json]) -> None:
        mark = {"annotations": {STOP_ANNOTATION: f"{clock.now():%Y-%m-%dT%H:%M:%SZ}"}}
        try:
            await in_parallel(lambda x: self._cluster.patch_metadata(Reference.to(x), mark), pods)
        except ForbiddenError:
            warn(
                "You lack permission to patch pods, so the record will say that they were deleted, "
                "not that you stopped them."
            )

    def _grace_period_for(self, pod: Json, chosen: int | None) -> int | None:
        """Return the grace period to delete a pod with, or None to keep the pod's own.

        If jobtape extended the period, shorten it to the default plus the time to upload a
        checkpoint.
        """
        if chosen is not None:
            return max(chosen, 1)  # 0 would only hide the pod, and leave it running
        if not has_extended_grace(Template.of_pod(pod)):
            return None
        sizes = (
            checkpoint.size
            for each in self._run.pods
            for writer in each.writers
            for checkpoint in (writer.outputs.checkpoints if writer.outputs else ())
        )
        upload = math.ceil(max(sizes, default=0) / _UPLOAD_BYTES_A_SECOND)
        longest: int = pod["spec"]["terminationGracePeriodSeconds"]
        return min(DEFAULT_GRACE + upload, longest)

    async def _warn_of_newer_workload(self) -> None:
        with suppress(UnknownKindError):
            if self.workload and await self._cluster.find(self.workload._replace(uid="")):
                warn(
                    f"The cluster has a newer {self.workload}, which was left alone. If it has no "
                    "record yet, stop it with `kubectl delete`."
                )


def _is_deleted(found: Json) -> bool:
    return bool(dig(found, "metadata", "deletionTimestamp"))


def _deadline(found: Json) -> float:
    """Return when an object that is being deleted should be gone."""
    deadline = time_of(dig(found, "metadata", "deletionTimestamp"))
    return deadline.timestamp() if deadline and not is_final(found) else 0


def _stuck(held: list[Json], left: list[Json]) -> JobtapeError:
    if held:
        return JobtapeError(
            f"{Reference.to(held[0])} is held by the finalizers "
            f"{', '.join(held[0]['metadata']['finalizers'])}. Check the operator that owns them, "
            "or run this again with --clear-finalizers."
        )
    return JobtapeError(
        f"{Reference.to(left[0])} was deleted, but is still there. Inspect it and its node with "
        "`kubectl describe`."
    )
