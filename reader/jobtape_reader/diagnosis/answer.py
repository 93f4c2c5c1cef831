"""Puts the answer together, from the pods' states, their logs and their events."""

from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

import msgspec

from jobtape_archive.common import clock
from jobtape_archive.model.causes import Diagnosis
from jobtape_archive.model.pods import PodInfo, PodState, Status
from jobtape_archive.model.progress import Stall
from jobtape_archive.model.redaction import Redactor
from jobtape_archive.model.runs import run_status
from jobtape_reader.diagnosis import evidence, wording
from jobtape_reader.diagnosis.blame import OPEN_CAUSES, Blame, assign_blame
from jobtape_reader.diagnosis.conclusion import conclude
from jobtape_reader.diagnosis.engine import engine_version
from jobtape_reader.diagnosis.instruments.stalled import add_stalls, of_stall_alone
from jobtape_reader.diagnosis.instruments.usage import add_usage
from jobtape_reader.diagnosis.logs.finding import Finding
from jobtape_reader.diagnosis.logs.reading import Reading
from jobtape_reader.diagnosis.relevance import still_relevant
from jobtape_reader.diagnosis.result import Failure, LineSource, Why
from jobtape_reader.diagnosis.sidecars import add_sidecar_trouble
from jobtape_reader.diagnosis.signatures.loading import load_signatures
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.diagnosis.suspects import NO_FAULT_OF_ITS_OWN, Suspect, contemporaries, suspects
from jobtape_reader.diagnosis.tails import Tail
from jobtape_reader.diagnosis.witnesses import Witness, ending_of, read_witnesses
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.restores import restores
from jobtape_reader.query.spec import Objects, read_objects


def why(run: RunRecord, signatures: SignatureSet | None = None) -> Why:
    """Return why a run died. By default it knows the built-in signatures and $JOBTAPE_RULES."""
    if stored := _stored_answer(run, signatures):
        return stored
    ranked = suspects((pod.info, pod.current_state, pod.last_heard) for pod in run.pods)
    answer = _if_nothing_failed(run.status, ranked) or _from_the_record(run, ranked, signatures)
    add_stalls(answer, run, ranked, signatures)
    add_usage(answer, run)
    add_sidecar_trouble(answer, run)
    answer.restores = restores(run)
    if answer.restores:
        answer.evidence.append(f"{answer.restores[-1].pod}: {answer.restores[-1]}")
    answer.evidence += map(str, run.damaged)
    return answer


def verdict(pods: Iterable[tuple[PodInfo, PodState]], stall: Stall | None = None) -> Why:
    """Diagnose one attempt from its pods' states alone, for when the store cannot be read."""
    ranked = suspects((info, state, clock.now()) for info, state in pods)
    status = run_status(suspect.state for suspect in ranked)
    if stall:
        return of_stall_alone(status, stall)
    unread = [Witness(ranked[0], ending_of(ranked[0]), Reading(), Tail([], is_cut_off=True))]
    return _if_nothing_failed(status, ranked) or _of_failure(
        status, ranked, unread, assign_blame(unread), Objects()
    )


def _stored_answer(run: RunRecord, signatures: SignatureSet | None) -> Why | None:
    """Return the answer in the run's roster, if the same engine gave it for the same record."""
    answers = run.roster.answers if run.roster else []
    stored = next((each for each in answers if each.digest == run.digest), None)
    if (
        not stored
        or run.damaged
        or stored.engine != engine_version(signatures or load_signatures())
    ):
        return None
    return msgspec.json.decode(stored.why, type=Why)


def _from_the_record(run: RunRecord, ranked: list[Suspect], signatures: SignatureSet | None) -> Why:
    is_open = ranked[0].diagnosis.cause in OPEN_CAUSES
    involved = contemporaries(ranked) if is_open else ranked[:1]
    witnesses = still_relevant(read_witnesses(run, involved, signatures or load_signatures()))
    blame = assign_blame(witnesses)
    [pod] = [pod for pod in run.pods if pod.info is blame.witness.suspect.info]
    answer = _of_failure(run.status, ranked, witnesses, blame, read_objects(run.store, [pod]))
    if answer.cause == "unknown":
        answer.evidence += sorted({problem for each in pod.writers for problem in each.problems})
    return answer


def _if_nothing_failed(status: Status, ranked: list[Suspect]) -> Why | None:
    if status != "succeeded" and not all(
        s.was_retried or s.diagnosis.cause == "none" for s in ranked
    ):
        return None
    retried = [_failure(suspect) for suspect in _failed(ranked) if suspect.was_retried]
    going_on = f"Nothing has failed {'since the last retry' if retried else 'so far'}."
    return Why(
        status=status,
        cause="none",
        exit_code=0 if status == "succeeded" else None,
        summary="The run succeeded." if status == "succeeded" else going_on,
        retried=retried,
    )


def _of_failure(
    status: Status,
    ranked: list[Suspect],
    witnesses: Sequence[Witness],
    blame: Blame,
    objects: Objects,
) -> Why:
    conclusion, lead, tail = conclude(blame), _lead(blame), blame.witness.tail
    uses_nccl = any(witness.reading.uses_nccl for witness in witnesses)
    summary, remedy = wording.in_words(blame, conclusion, uses_nccl=uses_nccl)
    facts = [*wording.facts(blame, conclusion), *evidence.from_state(lead)]
    facts += evidence.from_tail(tail, lead)
    others = [suspect for suspect in _failed(ranked) if suspect.info.uid != lead.info.uid]
    # Logs are stored as printed, but this answer gets pasted into tickets.
    redactor = Redactor()
    redact = redactor.text
    last_lines = list(filter(None, redact("\n".join(line.text for line in tail.lines)).split("\n")))
    key_line = redact(conclusion.finding.line.text.strip()) if conclusion.finding else None
    return Why(
        status=status,
        **msgspec.structs.asdict(_failure(lead)),
        category=conclusion.category,
        confidence=conclusion.confidence,
        key_line=key_line,
        key_line_source=_source_of(conclusion.finding, blame) if conclusion.finding else None,
        frames=[redact(wording.frame_text(frame)) for frame in conclusion.frames],
        replica=lead.info.replica if blame.is_replica_known else None,
        rank=blame.rank,
        **conclusion.outlook._asdict(),
        fingerprint=conclusion.fingerprint,
        summary=" ".join(
            filter(None, [redactor.repeats(summary), evidence.retries(lead, ranked, objects)])
        ),
        evidence=[
            *map(redact, facts),
            *evidence.from_events(objects, facts),
            *map(str, objects.damaged),
        ],
        last_lines=last_lines,
        later=[_failure(suspect) for suspect in others if not suspect.was_retried],
        retried=[_failure(suspect) for suspect in others if suspect.was_retried],
        remedy=redactor.repeats(remedy),
    )


def _source_of(finding: Finding, blame: Blame) -> LineSource:
    """Return the pod that printed a finding. For a complaint, that is not the blamed pod."""
    victims = (each.witness for each in blame.complaints if each.finding is finding)
    suspect = next(victims, blame.witness).suspect
    return LineSource(
        pod=suspect.info.name,
        uid=suspect.info.uid,
        container=suspect.container.name if suspect.container else None,
        time=datetime.fromtimestamp(finding.line.time, UTC),
    )


def _lead(blame: Blame) -> Suspect:
    """Return the pod to blame. If it did not itself fail, its cause is set to `unknown`."""
    suspect, last_output = blame.witness.suspect, blame.witness.reading.last_output
    is_stopped_after = (
        blame.shown_by == "complaints" and suspect.diagnosis.cause in NO_FAULT_OF_ITS_OWN
    )
    if not (is_stopped_after or suspect.diagnosis.cause == "none"):
        return suspect
    time = datetime.fromtimestamp(last_output.time, UTC) if last_output else suspect.time
    return suspect._replace(
        diagnosis=Diagnosis("unknown", time, suspect.diagnosis.container), time=time
    )


def _failed(ranked: list[Suspect]) -> list[Suspect]:
    failed = (suspect for suspect in ranked if suspect.diagnosis.cause != "none")
    return sorted(failed, key=lambda suspect: suspect.time)


def _failure(suspect: Suspect) -> Failure:
    container = suspect.diagnosis.container
    is_process = not suspect.state.containers and suspect.state.exit_code is not None
    return Failure(
        pod=suspect.info.name,
        container=container.name if container else "main" if is_process else None,
        cause=suspect.diagnosis.cause,
        exit_code=suspect.exit_code,
        time=suspect.time,
    )
