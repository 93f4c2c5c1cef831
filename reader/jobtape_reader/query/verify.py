"""Checks a run's record against its segments and checksums, and lists what is missing."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal

from jobtape_archive.common.tasks import AT_ONCE
from jobtape_archive.format.compressed import load_compressed
from jobtape_archive.format.logs.audit import Audit, audit_log
from jobtape_archive.format.logs.links import LogState, judge
from jobtape_archive.format.logs.listing import StoredLog
from jobtape_archive.format.objects.batches import read_batches
from jobtape_archive.format.samples import packs
from jobtape_archive.format.samples.batches import BATCHES_PER_OVERVIEW, SampleBatch, overview_key
from jobtape_archive.format.stalls import Stacks, stacks_key
from jobtape_archive.model.document import Document
from jobtape_archive.model.pods import OWN_CONTAINERS
from jobtape_archive.store import blocking
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.files.verify import verify_outputs
from jobtape_reader.query.logs.items import describe
from jobtape_reader.query.logs.listing import logs_of
from jobtape_reader.query.missing import missing_objects
from jobtape_reader.query.sidecars import never_reached_the_store


@dataclass(frozen=True)
class Defect:
    """One reason why a record cannot be proved complete."""

    kind: Literal["gap", "seam", "open", "damaged", "unrecorded", "outputs"]
    message: str
    pod: str | None = None
    container: str | None = None
    instance: int | None = None
    reason: str | None = None
    since: str | None = None
    until: str | None = None


@dataclass(frozen=True)
class CheckedLog:
    """What the check found of one container instance's log."""

    pod: str
    container: str
    instance: int
    state: LogState
    segments: int


@dataclass(frozen=True)
class Verification:
    """The logs that were checked, and every defect in the record."""

    logs: list[CheckedLog] = field(default_factory=list)
    findings: list[Defect] = field(default_factory=list)

    def passes(self, *, allow_seams: bool = False) -> bool:
        return all(allow_seams and finding.kind == "seam" for finding in self.findings)


def verify(run: RunRecord) -> Verification:
    """Check a run's logs, objects, samples, stacks and outputs. It reads every stored byte."""
    result = Verification(findings=[Defect("damaged", str(error)) for error in run.damaged])
    for pod in run.pods:
        every = blocking.wait(logs_of(run.store, pod))
        logs = [log for log in every if log.container not in OWN_CONTAINERS]
        for log in every:
            place = pod.info.name, log.container, log.instance
            audit = audit_log(log)
            result.findings.extend(Defect("damaged", message, *place) for message in audit.damage)
            if log.container not in OWN_CONTAINERS:  # jobtape's own logs need not be complete
                _add_log(result, pod, log, audit)
        result.findings.extend(_unrecorded(pod, logs))
        result.findings.extend(
            Defect("damaged", message, pod.info.name)
            for message in blocking.wait(missing_objects(run, pod, every))
        )
        result.findings.extend(
            Defect("damaged", str(batch), pod.info.name)
            for batch in read_batches(run.store, pod.info.folder)
            if isinstance(batch, DamagedObjectError)
        )
        result.findings.extend(
            Defect("damaged", str(error), pod.info.name)
            for error in _damaged_samples_and_stacks(run, pod)
        )
    result.findings.extend(Defect("outputs", text) for text in blocking.wait(verify_outputs(run)))
    return result


def _damaged_samples_and_stacks(run: RunRecord, pod: PodRecord) -> Iterator[DamagedObjectError]:
    folder, wanted = pod.info.folder, list[tuple[str, type[Document]]]()
    for writer in pod.writers:
        count = writer.samples.batch_count if writer.samples else 0
        batches = packs.read_batches(run.store, folder, writer.id, range(count))
        yield from (batch for batch in batches if isinstance(batch, DamagedObjectError))
        if count >= BATCHES_PER_OVERVIEW:
            wanted.append((overview_key(folder, writer.id), SampleBatch))
        wanted += ((stacks_key(folder, time), Stacks) for time in writer.stacks or ())
    loading = (load_compressed(run.store, key, kind) for key, kind in wanted)
    documents = blocking.in_order(loading, AT_ONCE)
    yield from (each for each in documents if isinstance(each, DamagedObjectError))


def _add_log(result: Verification, pod: PodRecord, log: StoredLog, audit: Audit) -> None:
    place = pod.info.name, log.container, log.instance
    verdict = judge(list(audit.links), recording=pod.recording)
    result.logs.append(CheckedLog(*place, verdict.state, audit.segments))
    for hole in verdict.holes:
        kind: Literal["gap", "seam"] = "seam" if hole.kind == "seam" else "gap"
        facts = hole.reason, hole.since, hole.until
        result.findings.append(Defect(kind, describe(hole), *place, *facts))
    if verdict.state == "open":
        result.findings.append(Defect("open", "The log is still being recorded.", *place))


def _unrecorded(pod: PodRecord, logs: list[StoredLog]) -> Iterator[Defect]:
    """Yield a defect for each container that ran, or may still run, without a recorded log."""
    name = pod.info.name
    wanted = any(writer.logs_monitored for writer in pod.writers)
    if not pod.has_ended and pod.recording:
        yield Defect("open", "The pod is still being recorded.", name)
    elif not pod.has_ended:
        problems = " ".join(dict.fromkeys(p for writer in pod.writers for p in writer.problems))
        yield Defect("unrecorded", f"No recorder saw this pod end. {problems}".strip(), name)
    elif wanted and pod.state and pod.state.started and not logs:
        yield Defect("unrecorded", "The pod ran, and none of its logs was recorded.", name)
    if words := never_reached_the_store(pod):
        yield Defect("unrecorded", words, name)
    for container, of_one in groupby(logs, key=lambda log: log.container):
        numbers = {log.instance for log in of_one}
        if missing := sorted(set(range(max(numbers))) - numbers):
            message = (
                f"No log was recorded for {len(missing)} of this container's starts. This is the "
                "first start without one."
            )
            yield Defect("unrecorded", message, name, container, missing[0])
