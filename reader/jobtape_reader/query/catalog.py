"""Finds runs, their attempts and their pods. It reads writers' files, but never a log."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import compress, count

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.names import is_foreign, natural_key
from jobtape_archive.common.printable import one_line
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import UsageError
from jobtape_archive.format import layout
from jobtape_archive.format.documents import load
from jobtape_archive.format.index.marks import load_marks
from jobtape_archive.format.index.rosters import FEWEST_PODS, Roster, load_roster
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.pods import PodInfo, Status, pods_folder
from jobtape_archive.model.replicas import by_replica
from jobtape_archive.model.runs import attempts_of, run_status
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError, StoreError
from jobtape_reader.query.names import (
    RunName,
    RunNotFoundError,
    check_namespace,
    full_name_of,
    no_such_run,
    parse_run,
)
from jobtape_reader.query.pods import PodRecord as PodRecord
from jobtape_reader.query.pods import pod_record

_MOST_SUFFIXES = 5  # that an operator adds to a run's name, as in train-worker-0-1-x7k2p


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
    roster: Roster | None = None  # as it is stored; None if it was not read

    @property
    def full_name(self) -> str:
        """NAMESPACE/NAME, with @ATTEMPT if the run has more than one attempt."""
        return full_name_of(self.namespace, self.name, self.attempt, self.attempts)

    @property
    def attempt_name(self) -> str:
        """NAMESPACE/NAME@ATTEMPT, which still names this attempt after another is submitted."""
        return f"{self.namespace}/{self.name}@{self.attempt}"

    @cached_property
    def replicas(self) -> list[list[PodRecord]]:
        """The pods of each replica, the oldest first. The replicas are in natural order."""
        replicas = by_replica(self.pods, lambda pod: pod.current_state)
        return sorted(replicas, key=lambda replica: natural_key(replica[0].info.replica))

    @property
    def pods_by_replica(self) -> list[PodRecord]:
        """All its pods, with those of each replica together."""
        return [pod for replica in self.replicas for pod in replica]

    @cached_property
    def replica_names(self) -> dict[str, str]:
        """Each pod's display name, by UID: its replica's name, or its own if that is not unique."""
        sharing = Counter(replica[0].info.replica for replica in self.replicas)
        infos = (pod.info for pod in self.pods)
        return {x.uid: x.name if sharing[x.replica] > 1 else x.replica for x in infos}

    @cached_property
    def retry_numbers(self) -> dict[str, int]:
        """How many earlier pods had the same name in `replica_names`, by UID."""
        counters: defaultdict[str, Iterator[int]] = defaultdict(count)
        return {uid: next(counters[name]) for uid, name in self.replica_names.items()}

    @property
    def recording(self) -> bool:
        return any(pod.recording for pod in self.pods)

    @cached_property
    def is_settled(self) -> bool:
        return all(pod.is_settled for pod in self.pods)

    @cached_property
    def digest(self) -> str:
        """A hash that changes whenever a writer adds to the attempt."""
        pods = [
            (pod.info.folder, pod.status, [(w.id, w.heartbeat.timestamp()) for w in pod.writers])
            for pod in self.pods
        ]
        return hashlib.sha256(repr(pods).encode()).hexdigest()[:16]


def find_run(store: Store, name: str, *, use_roster: bool = True) -> RunRecord:
    """Return the attempt with this name. Raises RunNotFoundError, which suggests close names."""
    return wait(load_run(store, name, use_roster=use_roster))


async def load_run(store: Store, name: str, *, use_roster: bool = False) -> RunRecord:
    """Return the attempt with this name. This is the async form of `find_run`."""
    wanted = parse_run(name)
    namespaces = [wanted.namespace] if wanted.namespace else await subfolders(store, "")
    found = await in_parallel(
        lambda namespace: load_attempts(store, namespace, wanted.name, use_roster=use_roster),
        namespaces,
    )
    matches = [attempts for attempts in found if attempts]
    if not matches and (run := await _run_of_pod(store, namespaces, wanted, use_roster)):
        return run
    if not matches:
        known = await _names_to_suggest(store, wanted.namespace)
        raise no_such_run(name.partition("@")[0], store.url, known)
    if len(matches) > 1:
        names = " or ".join(f"{attempts[0].namespace}/{wanted.name}" for attempts in matches)
        raise RunNotFoundError(
            f"Several namespaces have a run named {wanted.name}. Write {one_line(names)}."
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
    namespaces = [namespace] if namespace else await subfolders(store, "")
    names = await in_parallel(lambda n: subfolders(store, n), namespaces)
    return [(n, name) for n, runs in zip(namespaces, names, strict=True) for name in runs]


async def load_attempts(
    store: Store, namespace: str, name: str, *, brief: bool = False, use_roster: bool = False
) -> list[RunRecord]:
    """Return every attempt of a run, the oldest first, or an empty list if there is no such run.

    `brief` saves one request for each pod, by using the copy of pod.json in a writer's file.
    `use_roster` takes the ended pods of a large run from its roster, with no request for any of
    them.
    """
    now = clock.now()
    folder = pods_folder(namespace, name)
    damaged: list[DamagedObjectError] = []

    children = [child for child in await subfolders(store, folder) if "." in child]
    roster, copies = None, {}
    if use_roster and len(children) >= FEWEST_PODS:
        # A mark says that a writer has changed the pod since the roster was made.
        marked = {mark.pod for mark in await load_marks(store, namespace, name)}
        roster = await load_roster(store, namespace, name)
        copies = {pod.folder: pod for pod in roster.pods if pod.folder not in marked}

    async def load_pod(child: str) -> PodRecord:
        if copy := copies.get(child):
            placed = _named_by_folder(copy.info, namespace, name, child, now)
            return pod_record(placed, copy.writers, now)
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
        return pod_record(_named_by_folder(info, namespace, name, child, now), writers.found, now)

    attempts = _by_attempt(await in_parallel(load_pod, children))
    damaged.sort(key=str)
    return [
        RunRecord(
            store, namespace, name, number, len(attempts), pods, _status(pods), damaged, roster
        )
        for number, pods in enumerate(attempts, 1)
    ]


async def subfolders(store: Store, folder: str) -> list[str]:
    """Return the namespaces, runs or pods in a folder, ignoring what other programs left there."""
    return [name for name in await store.children(folder) if not is_foreign(name)]


async def _run_of_pod(
    store: Store, namespaces: list[str], wanted: RunName, use_roster: bool
) -> RunRecord | None:
    """Return the newest attempt that has a pod of this name.

    A pod's name begins with its run's name, so each prefix of the name is tried as a run.
    """
    words = wanted.name.split("-")
    names = ["-".join(words[:-count]) for count in range(1, min(len(words), _MOST_SUFFIXES + 1))]

    async def has_it(place: tuple[str, str]) -> bool:
        children = await subfolders(store, pods_folder(*place))
        return any(child.rpartition(".")[0] == wanted.name for child in children)

    places = [(x, name) for x in namespaces for name in names if name.strip(".")]
    found = list(compress(places, await in_parallel(has_it, [] if wanted.attempt else places)))
    if len({namespace for namespace, _ in found}) > 1:
        choices = " or ".join(f"{namespace}/{wanted.name}" for namespace, _ in found)
        raise RunNotFoundError(
            one_line(f"Several namespaces have a pod of that name. Write {choices}.")
        )
    attempts = await load_attempts(store, *found[0], use_roster=use_roster) if found else []
    holders = (run for run in attempts[::-1] if wanted.name in (x.info.name for x in run.pods))
    return next(holders, None)


def _named_by_folder(
    info: PodInfo | None, namespace: str, run: str, child: str, now: datetime
) -> PodInfo:
    """Return the pod's info with the names taken from its folder's path.

    This keeps a run readable after it was moved or renamed, or has lost its pod.json.
    """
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
    for scope in (None, namespace):  # the user may be allowed to list only one namespace
        with suppress(StoreError, UsageError):
            return ["/".join(name) for name in await run_names(store, scope)]
    return []
