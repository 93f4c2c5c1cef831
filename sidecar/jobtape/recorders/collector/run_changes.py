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
_PODS_KEPT = 1000  # a pod that was retried shows whose place the next took, but a service has many

# A registry may fail once, and a volume or a node often takes a while.
_PATIENCE_WITH_A_CONTAINER, _PATIENCE_WITH_A_POD = timedelta(seconds=10), timedelta(seconds=30)


@dataclass
class _Run:
    pods: dict[str, tuple[PodInfo, PodState]] = field(default_factory=dict)
    expected: set[str] = field(default_factory=set)
    stored: Pods = field(default_factory=list)  # until the run is first judged
    told: Status | None = None
    blocked: dict[str, datetime] = field(default_factory=dict)  # when to tell of each such pod
    told_blocked: bool = False


class RunChanges:
    """Calls `tell(before, after, pods)` on each change of a run that is `wanted`.

    A run is first compared with what the store knew of it. So a restarted collector repeats
    nothing, and still tells what happened while it was away.
    """

    def __init__(self, tell: Listener | None, wanted: Callable[[str, str], bool]) -> None:
        self._tell, self._wanted = tell, wanted
        self._runs: dict[tuple[str, str], _Run] = {}
        self._listed: set[str | None] = set()

    def follows(self, info: PodInfo) -> bool:
        """Tell whether the changes of this pod's run are wanted."""
        return self._tell is not None and self._wanted(info.namespace, info.run)

    def listed(self, namespace: str | None) -> None:
        """Note that all of a namespace's pods are expected or seen. Its runs can now be judged."""
        self._listed.add(namespace)
        for key in list(self._runs):
            self._judge(key)

    def expect(self, info: PodInfo) -> None:
        """Hold the run back until this pod is seen."""
        if self.follows(info):
            self._runs.setdefault((info.namespace, info.run), _Run()).expected.add(info.uid)

    def state_of(self, info: PodInfo) -> PodState | None:
        run = self._runs.get((info.namespace, info.run))
        return run.pods[info.uid][1] if run and info.uid in run.pods else None

    def see(self, info: PodInfo, state: PodState, stored: PodState | None = None) -> None:
        """Take a pod's new state. A pod must have been expected before it is first seen."""
        key, before = (info.namespace, info.run), self.state_of(info)
        run = self._runs.get(key)
        if not run or not (before or info.uid in run.expected):
            return
        run.expected.discard(info.uid)
        run.pods[info.uid] = (info, state)
        if stored and not run.told:
            run.stored.append((info, stored))
        _note_obstacle(run, info, state, stored)
        if not before or (before.status, before.gone) != (state.status, state.gone):
            self._judge(key)

    def tell_of_blocked(self, *, at_once: bool = False) -> None:
        """Tell, once, of each run with a pod that has been unable to start for long enough."""
        for run in self._runs.values():
            is_due = run.blocked and (at_once or min(run.blocked.values()) <= clock.now())
            if self._tell and is_due and run.told and not run.told_blocked:
                run.told_blocked = True
                self._tell(run.told, "blocked", [run.pods[uid] for uid in run.blocked])

    def forget(self, info: PodInfo) -> None:
        """Drop a pod that is out of view, though it may run on."""
        key = (info.namespace, info.run)
        if run := self._runs.get(key):
            run.expected.discard(info.uid)
            run.pods.pop(info.uid, None)
            run.blocked.pop(info.uid, None)
            if not run.expected and all(state.gone for _, state in run.pods.values()):
                del self._runs[key]

    def _judge(self, key: tuple[str, str]) -> None:
        run = self._runs[key]
        if not self._tell or run.expected or self._listed.isdisjoint({None, key[0]}):
            return
        newest = attempts_of(info for info, _ in run.pods.values())[-1]
        pods = [run.pods[info.uid] for info in newest]
        uids = {info.uid for info in newest}
        if stored := [state for info, state in run.stored if info.uid in uids]:
            run.told = run_status(stored)
        run.stored = []
        before, run.told = run.told, run_status(state for _, state in pods)
        if run.told != before:
            self._tell(before, run.told, pods)
        if len(run.pods) > _PODS_KEPT:
            ids = {id(state) for state in current_pods(state for _, state in pods)}
            run.pods = {uid: p for uid, p in run.pods.items() if not p[1].gone or id(p[1]) in ids}
        if all(state.gone for _, state in run.pods.values()):
            del self._runs[key]


def _note_obstacle(run: _Run, info: PodInfo, state: PodState, stored: PodState | None) -> None:
    if obstacle := obstacle_to_start(state):
        patience = _PATIENCE_WITH_A_CONTAINER if obstacle.container else _PATIENCE_WITH_A_POD
        run.blocked.setdefault(info.uid, clock.now() + patience)
        run.told_blocked |= bool(stored and obstacle_to_start(stored))
    elif run.blocked.pop(info.uid, None) or state.status == "running":
        # A container that fails again and again runs in between.
        is_between = state.status == "building" or any(map(is_crash_looping, state.containers))
        run.told_blocked &= bool(run.blocked) or is_between
