"""Finds runs, their attempts and their pods. It reads writers' files, and never a log."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign, natural_key
from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import UsageError
from jobtape_archive.format import layout
from jobtape_archive.format.documents import load
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.pods import PodInfo, Status, pods_folder
from jobtape_archive.model.replicas import by_replica
from jobtape_archive.model.runs import attempts_of, run_status
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError, StoreError
from jobtape_reader.query.names import RunNotFoundError, check_namespace, no_such_run, parse_run
from jobtape_reader.query.pods import PodRecord as PodRecord
from jobtape_reader.query.pods import pod_record


@dataclass(frozen=True)
class RunRecord:
    """One attempt of a run, as it was when it was read."""

    store: Store
    namespace: str
    name: str
    attempt: int  # from 1
    attempts: int
    pods: list[PodRecord]  # the oldest first; never empty
    status: Status
    damaged: list[DamagedObjectError]

    @property
    def full_name(self) -> str:
        """The RUN that names this attempt."""
        suffix = f"@{self.attempt}" if self.attempts > 1 else ""
        return f"{self.namespace}/{self.name}{suffix}"

    @property
    def replicas(self) -> list[list[PodRecord]]:
        """One list for each replica, in natural order: the pods that held it, in turn."""
        replicas = by_replica(self.pods, lambda pod: pod.current_state)
        return sorted(replicas, key=lambda replica: natural_key(replica[0].info.replica))

    @property
    def recording(self) -> bool:
        return any(pod.recording for pod in self.pods)


def find_run(store: Store, name: str) -> RunRecord:
    """Return the run that RUN names. Raises RunNotFoundError, with the nearest names."""
    return wait(load_run(store, name))


def list_runs(store: Store, namespace: str | None = None) -> list[RunRecord]:
    """Return the newest attempt of each run, by namespace and name."""
    names = wait(run_names(store, namespace))
    found = wait(in_parallel(lambda name: load_attempts(store, *name, brief=True), names))
    return [attempts[-1] for attempts in found if attempts]


async def load_run(store: Store, name: str) -> RunRecord:
    """Do as `find_run` does, on the caller's event loop."""
    wanted = parse_run(name)
    namespaces = [wanted.namespace] if wanted.namespace else await _subfolders(store, "")
    found = await in_parallel(lambda n: load_attempts(store, n, wanted.name), namespaces)
    matches = [attempts for attempts in found if attempts]
    if not matches:
        known = await _names_to_suggest(store, wanted.namespace)
        raise no_such_run(name.partition("@")[0], store.url, known)
    if len(matches) > 1:
        names = " or ".join(f"{attempts[0].namespace}/{wanted.name}" for attempts in matches)
        raise RunNotFoundError(
            f"Several namespaces have a run {wanted.name}. Write {one_line(names)}."
        )
    [attempts] = matches
    if wanted.attempt and wanted.attempt > len(attempts):
        raise RunNotFoundError(
            f"There is no attempt {name}. The newest is {wanted.name}@{len(attempts)}."
        )
    return attempts[(wanted.attempt or len(attempts)) - 1]


async def run_names(store: Store, namespace: str | None = None) -> list[tuple[str, str]]:
    """Return the namespace and name of each run."""
    if namespace is not None:
        check_namespace(namespace)
    namespaces = [namespace] if namespace else await _subfolders(store, "")
    names = await in_parallel(lambda n: _subfolders(store, n), namespaces)
    return [(n, name) for n, runs in zip(namespaces, names, strict=True) for name in runs]


async def load_attempts(
    store: Store, namespace: str, name: str, *, brief: bool = False
) -> list[RunRecord]:
    """Return every attempt of a run, the oldest first; none if there is no such run.

    `brief` saves a request for each pod, by trusting its writers' copies of pod.json.
    """
    now = clock.now()
    folder = pods_folder(namespace, name)
    damaged: list[DamagedObjectError] = []

    async def load_pod(child: str) -> PodRecord:
        writers = await load_writers(store, f"{folder}/{child}")
        damaged.extend(writers.damaged)
        info = writers.found[0].pod if writers.found else None
        if not (brief and info):
            try:
                info = await load(store, layout.pod_key(f"{folder}/{child}"), PodInfo)
            except MissingObjectError:
                pass
            except DamagedObjectError as error:
                damaged.append(error)
        return pod_record(_at_its_folder(info, namespace, name, child, now), writers.found, now)

    children = [child for child in await _subfolders(store, folder) if "." in child]
    attempts = _by_attempt(await in_parallel(load_pod, children))
    damaged.sort(key=str)
    return [
        RunRecord(store, namespace, name, number, len(attempts), pods, _status(pods), damaged)
        for number, pods in enumerate(attempts, 1)
    ]


async def _subfolders(store: Store, folder: str) -> list[str]:
    return [name for name in await store.children(folder) if not is_foreign(name)]


def _at_its_folder(
    info: PodInfo | None, namespace: str, run: str, child: str, now: datetime
) -> PodInfo:
    """Name the pod after its folder, so that a run which was moved or lost pod.json reads."""
    name, _, uid = child.rpartition(".")
    info = info or PodInfo(
        namespace=namespace, name=name, uid=uid, run=run, replica=name, submission="", created=now
    )
    info = replace(info, namespace=namespace, run=run)
    return info if info.folder.endswith(f"/pods/{child}") else replace(info, name=name, uid=uid)


def _by_attempt(pods: list[PodRecord]) -> list[list[PodRecord]]:
    records = {pod.info.folder: pod for pod in pods}
    attempts = attempts_of([pod.info for pod in pods])
    return [[records[info.folder] for info in attempt] for attempt in attempts]


def _status(pods: list[PodRecord]) -> Status:
    return run_status(pod.current_state for pod in pods)


async def _names_to_suggest(store: Store, namespace: str | None) -> list[str]:
    for scope in (None, namespace):  # the reader may have rights to one namespace alone
        with suppress(StoreError, UsageError):
            return ["/".join(name) for name in await run_names(store, scope)]
    return []
