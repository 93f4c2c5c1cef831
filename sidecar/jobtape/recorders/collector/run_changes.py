"""Works out when a run's status changes or it is blocked, from the states of its pods. No I/O."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from jobtape_archive.common import clock
from jobtape_archive.model.causes import is_crash_looping, obstacle_to_start
from jobtape_archive.model.pods import PodInfo, PodState, Status
from jobtape_archive.model.replicas import current_pods
from jobtape_archive.model.runs import attempts_of, run_status

Pods = list[tuple[PodInfo, PodState]]
Listener = Callable[[str | None, str, Pods], None]
_PODS_KEPT = 1000  # deleted pods are kept to recognise their retries, but a service has too many

# A registry may fail once, and a volume or a node often takes a while.
_CONTAINER_BLOCKED_AFTER, _POD_BLOCKED_AFTER = timedelta(seconds=10), timedelta(seconds=30)


@dataclass
class _Run:
    pods: dict[str, tuple[PodInfo, PodState]] = field(default_factory=dict)
    expected: set[str] = field(default_factory=set)
    stored: Pods = field(default_factory=list)  # until the run is first judged
    notified_status: Status | None = None
    blocked: dict[str, datetime] = field(default_factory=dict)  # by UID, when to report the pod
    notified_blocked: bool = False


class RunChanges:
    """Calls `notify(before, after, pods)` on each change of a run that is `wanted`.

    A run is first compared with its stored status. So a restarted collector repeats no
    notification, and still reports what happened while it was down.
    """

    def __init__(self, notify: Listener | None, wanted: Callable[[str, str], bool]) -> None:
        self._notify, self._wanted = notify, wanted
        self._runs: dict[tuple[str, str], _Run] = {}
        self._listed: set[str | None] = set()

    def follows(self, info: PodInfo) -> bool:
        """Tell whether the changes of this pod's run are wanted."""
        return self._notify is not None and self._wanted(info.namespace, info.run)

    def listed(self, namespace: str | None) -> None:
        """Note that all of a namespace's pods are expected or seen. Its runs can now be judged."""
        self._listed.add(namespace)
        for key in list(self._runs):
            self._notify_if_changed(key)

    def expect(self, info: PodInfo) -> None:
        """Delay the run's notifications until `see` has been called for this pod."""
        if self.follows(info):
            self._runs.setdefault((info.namespace, info.run), _Run()).expected.add(info.uid)

    def state_of(self, info: PodInfo) -> PodState | None:
        run = self._runs.get((info.namespace, info.run))
        return run.pods[info.uid][1] if run and info.uid in run.pods else None

    def see(self, info: PodInfo, state: PodState, stored: PodState | None = None) -> None:
        """Update a pod's state. Call `expect` before the first update of a pod."""
        key, before = (info.namespace, info.run), self.state_of(info)
        run = self._runs.get(key)
        if not run or not (before or info.uid in run.expected):
            return
        run.expected.discard(info.uid)
        run.pods[info.uid] = (info, state)
        if stored and not run.notified_status:
            run.stored.append((info, stored))
        _note_obstacle(run, info, state, stored)
        if not before or (before.status, before.gone) != (state.status, state.gone):
            self._notify_if_changed(key)

    def notify_blocked(self, *, at_once: bool = False) -> None:
        """Notify once for each run in which a pod has been unable to start for long enough."""
        for run in self._runs.values():
            is_due = run.blocked and (at_once or min(run.blocked.values()) <= clock.now())
            if self._notify and is_due and run.notified_status and not run.notified_blocked:
                run.notified_blocked = True
                self._notify(run.notified_status, "blocked", [run.pods[uid] for uid in run.blocked])

    def forget(self, info: PodInfo) -> None:
        """Forget a pod that is no longer watched, although it may still be running."""
        key = (info.namespace, info.run)
        if run := self._runs.get(key):
            run.expected.discard(info.uid)
            run.pods.pop(info.uid, None)
            run.blocked.pop(info.uid, None)
            if not run.expected and all(state.gone for _, state in run.pods.values()):
                del self._runs[key]

    def _notify_if_changed(self, key: tuple[str, str]) -> None:
        run = self._runs[key]
        if not self._notify or run.expected or self._listed.isdisjoint({None, key[0]}):
            return
        newest = attempts_of(info for info, _ in run.pods.values())[-1]
        pods = [run.pods[info.uid] for info in newest]
        uids = {info.uid for info in newest}
        if stored := [state for info, state in run.stored if info.uid in uids]:
            run.notified_status = run_status(stored)
        run.stored = []
        before, run.notified_status = run.notified_status, run_status(state for _, state in pods)
        if run.notified_status != before:
            self._notify(before, run.notified_status, pods)
        if len(run.pods) > _PODS_KEPT:
            ids = {id(state) for state in current_pods(state for _, state in pods)}
            run.pods = {uid: p for uid, p in run.pods.items() if not p[1].gone or id(p[1]) in ids}
        if all(state.gone for _, state in run.pods.values()):
            del self._runs[key]


def _note_obstacle(run: _Run, info: PodInfo, state: PodState, stored: PodState | None) -> None:
    if obstacle := obstacle_to_start(state):
        delay = _CONTAINER_BLOCKED_AFTER if obstacle.container else _POD_BLOCKED_AFTER
        run.blocked.setdefault(info.uid, clock.now() + delay)
        run.notified_blocked |= bool(stored and obstacle_to_start(stored))
    elif run.blocked.pop(info.uid, None) or state.status == "running":
        # A container that fails again and again runs in between.
        is_between = state.status == "building" or any(map(is_crash_looping, state.containers))
        run.notified_blocked &= bool(run.blocked) or is_between
