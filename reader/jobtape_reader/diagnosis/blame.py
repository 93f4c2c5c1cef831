"""Decides which pod and rank failed first, and which only failed as a result. No I/O.

A witness is a pod with what its log shows. A complaint is an error which says that a peer was late,
had gone or never joined.
"""

from collections.abc import Sequence
from math import inf
from typing import Literal, NamedTuple

from jobtape_archive.model.causes import Cause
from jobtape_reader.diagnosis import hangs
from jobtape_reader.diagnosis.logs.finding import Finding, Weight
from jobtape_reader.diagnosis.logs.launchers import FAULT_SIGNALS
from jobtape_reader.diagnosis.logs.ranking import SLOW_TEARDOWN
from jobtape_reader.diagnosis.relevance import KNOCK_ON
from jobtape_reader.diagnosis.suspects import NO_FAULT_OF_ITS_OWN, TIMED_OUT
from jobtape_reader.diagnosis.witnesses import Witness

# The causes that do not explain a failure by themselves, so that the logs must be compared.
OPEN_CAUSES: tuple[Cause, ...] = (
    "error",
    "deleted",
    "deadline-exceeded",
    "probe-failed",
    "unknown",
)
_SIGNAL_TO_EXIT = 30  # seconds; a local process's record has only the time of its exit
_STATUS_LAG = 5  # seconds from a kill to the container's end, as when a launcher tidies up


class Complaint(NamedTuple):
    witness: Witness
    finding: Finding


class Blame(NamedTuple):
    """The pod and rank at fault, and the evidence for that."""

    witness: Witness  # the pod to blame; failing that, the first that failed
    shown_by: Literal["its-end", "its-log", "complaints", "silence"]
    is_replica_known: bool = True
    rank: int | None = None
    finding: Finding | None = None
    complaints: Sequence[Complaint] = ()  # the earliest first
    silence: hangs.Silence | None = None
    fell_behind: bool = False  # its steps ended sooner than the others'


def assign_blame(witnesses: Sequence[Witness]) -> Blame:
    """Compare all the pods' logs. The first witness is the one that states alone would blame."""
    complaints = _complaints(witnesses)
    times = ((_time_of_fault(each, witnesses[0], complaints), each) for each in witnesses)
    time, culprit = min(times, key=lambda pair: pair[0])
    if time < inf and (blame := _blame_for_own_fault(culprit, witnesses, complaints)):
        return blame
    if complaints:
        return _blame_from_complaints(witnesses, complaints)
    return (
        _blame_for_silence(culprit, witnesses)
        or _blame_for_rendezvous(culprit, witnesses)
        or _blame_from_exit(culprit, witnesses)
    )


def _complaints(witnesses: Sequence[Witness]) -> list[Complaint]:
    """Return all complaints, or none if they were all caused by the run being stopped."""
    complaints = [Complaint(each, x) for each in witnesses for x in each.reading.complaints]
    first_stop = min(each.ending.stopped or inf for each in witnesses)
    if not witnesses[0].suspect.state.containers:
        first_stop -= _SIGNAL_TO_EXIT

    def was_caused_by_stop(witness: Witness, finding: Finding) -> bool:
        own_stop = witness.ending.stopped
        since = own_stop if finding.category == "hang" else own_stop and first_stop
        return since is not None and finding.line.time >= since

    if all(was_caused_by_stop(*complaint) for complaint in complaints):
        return []
    return sorted(complaints, key=lambda x: (x.finding.is_mild, x.finding.line.time))


def _own_finding(witness: Witness) -> Finding | None:
    """Return the likeliest cause in a pod's log. If the pod did not fail, it must be fatal."""
    finding = witness.reading.cause
    if not finding or witness.suspect.state.status == "succeeded":
        return None
    is_fatal = finding.weight in (Weight.UNCAUGHT, Weight.SIGNAL) or finding.is_team_rule
    return finding if is_fatal or witness.ending.code is not None else None


def _time_of_fault(witness: Witness, first: Witness, complaints: Sequence[Complaint]) -> float:
    """Return when a pod went wrong, or infinity if it did not, or too late to be the cause."""
    cause, ended = witness.suspect.diagnosis.cause, witness.suspect.time.timestamp()
    finding, sooner_by = _own_finding(witness), first.suspect.time.timestamp() - ended
    latest = _latest_cause_of(complaints[0].finding) if complaints else inf
    if finding and (finding.weight >= Weight.KNOWN_ERROR or finding.is_team_rule):
        time = finding.line.time
        if not complaints and time >= (witness.ending.stopped or inf):  # its answer to SIGTERM
            return inf
    elif cause not in ("none", "error", "deleted", "deadline-exceeded", "unknown"):
        time = ended - _STATUS_LAG if sooner_by >= -1 else ended
        if not witness.reading.complaints:  # Kubernetes may take minutes to report a lost node
            time = min(time, latest)
    elif cause == "error" and (finding or not witness.reading.complaints):
        # An exit's time is in whole seconds, and the log's last line is finer.
        time = ended + 1 if witness.tail.is_cut_off else max(ended, witness.reading.last_time or 0)
    elif cause == "unknown" and witness.suspect.state.status == "unknown" and complaints:
        return inf  # its recorder may have stopped, so it counts as a pod that did not complain
    elif cause in ("deleted", "unknown") and 0 < sooner_by <= (inf if complaints else KNOCK_ON):
        time = ended + 1  # the end of that second
    elif cause == "deadline-exceeded" and complaints and ended <= complaints[0].finding.line.time:
        time = ended
    else:
        return inf
    return time if time <= latest else inf


def _latest_cause_of(complaint: Finding) -> float:
    """Return the latest time at which a pod can fail and still have caused this complaint.

    Peers notice a closed connection at once, while the pod that closed it may be slow to exit.
    """
    return complaint.line.time + (0 if complaint.category == "hang" else SLOW_TEARDOWN)


def _blame_for_own_fault(
    culprit: Witness, witnesses: Sequence[Witness], complaints: Sequence[Complaint]
) -> Blame | None:
    finding, cause = _own_finding(culprit), culprit.suspect.diagnosis.cause
    rank = finding.rank if finding else None
    if rank is None and (complaints or culprit.reading.ranks):
        rank = _failed_rank(culprit, witnesses)
    if cause not in (*OPEN_CAUSES, "none"):
        return Blame(culprit, "its-end", True, rank, finding, complaints)
    if finding and (finding.weight > Weight.DOUBTFUL or finding.match or not complaints):
        return Blame(culprit, "its-log", True, rank, finding, complaints)
    if not complaints:
        return None
    if (
        cause in ("deleted", "deadline-exceeded", "probe-failed")
        or culprit.ending.signal in FAULT_SIGNALS
    ):
        return Blame(culprit, "its-end", True, rank, None, complaints)
    return Blame(culprit, "complaints", True, rank, complaints[0].finding, complaints)


def _blame_from_complaints(witnesses: Sequence[Witness], complaints: Sequence[Complaint]) -> Blame:
    first, finding = complaints[0]
    # A timeout tells most, though a neighbour may print its disconnect a moment sooner.
    timeouts = [x.finding for x in complaints if x.finding.category == "hang"]
    together = [x for x in timeouts if x.line.time <= finding.line.time + 1]
    finding = next(iter([x for x in timeouts if x.waited_for is not None] or together), finding)
    if member := hangs.waited_for(witnesses, finding):
        witness, rank, fell_behind = member
        return Blame(witness, "complaints", True, rank, finding, complaints, None, fell_behind)
    is_within_one_pod = len(witnesses) == 1 and len(first.reading.ranks) > 1
    lead = witnesses[0] if witnesses[0].reading.complaints else first
    is_known = is_within_one_pod and finding.category == "hang"
    return Blame(lead, "complaints", is_known, None, finding, complaints)


def _blame_for_silence(lead: Witness, witnesses: Sequence[Witness]) -> Blame | None:
    ending = lead.ending
    was_told_to_end = ending.signal in ("SIGTERM", "SIGINT") or ending.code == TIMED_OUT
    deleted = lead.suspect.state.deleted  # an exit in the same second may have come of it
    was_told_to_end |= deleted is not None and deleted <= lead.suspect.time
    until = ending.stopped or (ending.time if was_told_to_end else None)
    if not (until and (silence := hangs.silence_before(until, witnesses))):
        return None
    member = hangs.odd_one_out(witnesses)
    witness, rank, fell_behind = member or hangs.Member(lead)
    is_known = member is not None or len(witnesses) == 1
    finding = witness.reading.cause
    return Blame(witness, "silence", is_known, rank, finding, (), silence, fell_behind)


def _blame_for_rendezvous(lead: Witness, witnesses: Sequence[Witness]) -> Blame | None:
    """Assign blame for a failed rendezvous, in which only the launchers report errors."""
    if not lead.reading.launchers_complaint or lead.ending.code is None:
        return None
    found = ((each, each.reading.launchers_complaint) for each in witnesses)
    complaints = [Complaint(each, complaint) for each, complaint in found if complaint]
    complaints.sort(key=lambda complaint: complaint.finding.line.time)
    first, finding = complaints[0]
    quiet = [each for each in witnesses if not each.reading.launchers_complaint]
    is_known = len(quiet) == 1 and len(complaints) > 1
    return Blame(quiet[0] if is_known else first, "complaints", is_known, None, finding, complaints)


def _blame_from_exit(lead: Witness, witnesses: Sequence[Witness]) -> Blame:
    cause = lead.suspect.diagnosis.cause
    alike = sum(each.suspect.diagnosis.cause == cause for each in witnesses)
    affected_all_pods = alike > 1 and cause in (*NO_FAULT_OF_ITS_OWN, "deadline-exceeded")
    rank = _failed_rank(lead, witnesses) if cause == "error" else None
    return Blame(lead, "its-end", not affected_all_pods, rank)


def _failed_rank(witness: Witness, witnesses: Sequence[Witness]) -> int | None:
    """Return the one rank that failed without a complaint, or else the pod's only rank."""
    failed = {worker.rank for worker in witness.reading.workers if not worker.was_stopped}
    complainers = {complaint.rank for complaint in witness.reading.complaints}
    if failed == {None} and complainers:  # DeepSpeed does not say which
        failed = set(witness.reading.ranks)
    failed -= complainers
    return failed.pop() if len(failed) == 1 else hangs.only_rank_of(witness, witnesses)
