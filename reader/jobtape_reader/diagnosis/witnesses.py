"""Reads each suspect's log. A witness is a suspect together with what its log shows."""

from collections.abc import Sequence
from typing import NamedTuple

from jobtape_archive.common.tasks import in_threads
from jobtape_reader.diagnosis.logs.launchers import SIGNALS, time_of_stop
from jobtape_reader.diagnosis.logs.reading import Reading, read_log
from jobtape_reader.diagnosis.logs.survival import Ending
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.diagnosis.suspects import Suspect, before_restart
from jobtape_reader.diagnosis.tails import Reach, Tail, find_log, read_tail
from jobtape_reader.query.catalog import RunRecord

_LINES_OF_ALL_PODS = 100_000
_MOST_LINES, _FEWEST_LINES = 1000, 250
_SEGMENTS = 24
_WIDENING = 8


class Witness(NamedTuple):
    suspect: Suspect
    ending: Ending
    reading: Reading
    tail: Tail  # only the lines that are shown


def read_witnesses(
    run: RunRecord, suspects: Sequence[Suspect], signatures: SignatureSet
) -> list[Witness]:
    """Read the end of each suspect's log. With many suspects, less is read of all but the first."""
    pods = {pod.info.uid: pod for pod in run.pods}
    share = min(max(_LINES_OF_ALL_PODS // len(suspects), _FEWEST_LINES), _MOST_LINES)

    def read(suspect: Suspect) -> Witness:
        lines, ending = _MOST_LINES if suspect is suspects[0] else share, ending_of(suspect)
        pod, container, exit = pods[suspect.info.uid], suspect.container, suspect.diagnosis.exit
        name, instance = container.name if container else None, exit.instance if exit else None
        log = find_log(run.store, pod, name, instance)
        for reach in (Reach(lines, _SEGMENTS), Reach(lines * _WIDENING, _SEGMENTS * _WIDENING)):
            tail = read_tail(pod, log, reach) if log else Tail([])
            if suspect.diagnosis.cause == "error" and (stop := time_of_stop(tail.lines)):
                ending = Ending(stopped=stop)
            reading = read_log(tail.lines, ending, signatures)
            if not (tail.has_more and reading.is_all_aftermath):
                break
        return Witness(suspect, ending, reading, tail.only_the_end())

    def before_its_restart(witness: Witness) -> Witness:
        earlier = None if witness.reading.last_steps else before_restart(witness.suspect)
        return read(earlier) if earlier else witness

    witnesses = in_threads(read, suspects)
    # A container that was restarted and never got back to work may be what the others missed.
    if any(witness.reading.complaints for witness in witnesses):
        return in_threads(before_its_restart, witnesses)
    return witnesses


def ending_of(suspect: Suspect) -> Ending:
    """Return how the job's container ended, or when it was told to stop."""
    cause, code, time = suspect.diagnosis.cause, suspect.exit_code, suspect.time.timestamp()
    if cause == "oom-killed":
        return Ending(code, "SIGKILL", time)
    if cause == "error":
        return Ending(code, SIGNALS.get((code or 0) - 128), time)
    return Ending() if cause in ("none", "unknown") else Ending(stopped=time)
