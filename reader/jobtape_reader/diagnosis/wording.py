"""A diagnosis in words: what was wrong and where, what shows it, and what to change."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from jobtape_archive.common.durations import format_duration
from jobtape_archive.model.pods import LOCAL_NAMESPACE
from jobtape_reader.diagnosis import cause_wording
from jobtape_reader.diagnosis.blame import Blame
from jobtape_reader.diagnosis.conclusion import Conclusion
from jobtape_reader.diagnosis.logs.finding import Finding
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Frame
from jobtape_reader.diagnosis.witnesses import Witness

_QUOTED = 200  # characters of a line
_NAMES_SHOWN = 4
_EXCEPTION_TYPE = re.compile(r"\b([A-Z]\w*(?:Error|Exception))\b")

_FIND_THE_CRASH = (
    "The fault is in native code. Run it with PYTHONFAULTHANDLER=1, or under a debugger, to see "
    "where, and check that the image's compiled libraries were built for each other and this CPU."
)
# Where no signature has spoken: what happened, and the remedy.
_BY_CATEGORY = {
    "crash": ("The program crashed{of_signal}.", _FIND_THE_CRASH),
    "out-of-memory": (
        "A worker was killed (SIGKILL), most likely by the kernel for lack of memory.",
        "Raise resources.limits.memory, or run fewer workers in each pod, or load less at a time.",
    ),
    "missing-dependency": (
        "A command was not found.",
        "Install the command in the image, or correct its name or the PATH.",
    ),
    "access-denied": (
        "A command was found, and could not be run.",
        "Make it executable with chmod +x, and keep it off volumes that are mounted noexec.",
    ),
}


def in_words(blame: Blame, conclusion: Conclusion, *, uses_nccl: bool) -> tuple[str, str]:
    """Return a summary, which leads with what was wrong, and a remedy."""
    ended, remedy = cause_wording.in_words(blame.witness.suspect)
    finding = conclusion.finding
    if conclusion.category == "hang" and blame.shown_by != "its-log":
        return _of_hang(blame, ended), _remedy_for_hang(blame, uses_nccl)
    if finding and finding.match and blame.shown_by == "complaints":
        return _of_complaints(blame, conclusion), _remedy_for_complaints(blame, conclusion)
    if blame.witness.suspect.diagnosis.cause == "oom-killed":
        return ended, remedy
    if words := _of_fault(blame, conclusion):
        what, remedy = words
        where = f" It happened in rank {blame.rank}." if blame.rank is not None else ""
        is_ended = blame.witness.suspect.diagnosis.cause != "none"
        return f"{what}{where}{f' {ended}' * is_ended}", remedy
    if conclusion.category == "unknown" and blame.witness.ending.code is not None:
        ended = f"The record does not say what was wrong. {ended}"
    return ended, remedy


def facts(blame: Blame, conclusion: Conclusion) -> Iterator[str]:
    """Yield what the logs add to the evidence."""
    reading = blame.witness.reading
    if blame.silence:
        yield f"The run's last output was at {_time(blame.silence.since)}."
    elif blame.shown_by == "complaints" and blame.is_replica_known and reading.last_output:
        yield f"The last output of {_who(blame)} before that was at {_time(reading.last_output)}."
    if blame.complaints:
        names = list(dict.fromkeys(_name(x.witness, x.finding.rank) for x in blame.complaints))
        first = blame.complaints[0].finding
        if first is conclusion.finding:
            yield f"Complaints came from {_listed(names)}, the first at {_time(first.line.time)}."
        else:
            yield f"An echo from {_listed(names)}: {_quoted(first)}"
    for finding in reading.survived:
        yield f"It outlived an error at {_time(finding.line.time)}: {_quoted(finding)}"


def frame_text(frame: Frame) -> str:
    function = f", in {frame.function}" if frame.function else ""
    return f"{frame.place}{function}{f': {frame.code[:_QUOTED]}' if frame.code else ''}"


def _of_fault(blame: Blame, conclusion: Conclusion) -> tuple[str, str] | None:
    finding, frames = conclusion.finding, conclusion.frames
    place = f"{frames[-1].place}" if frames else ""
    if finding and finding.match and finding.category:
        signature = finding.match.signature
        meaning = signature.meaning or f"Its log says: {_quoted(finding).rstrip('.')}."
        return finding.match.filled(meaning), finding.match.filled(signature.remedy)
    if conclusion.category in _BY_CATEGORY:
        what, remedy = _BY_CATEGORY[conclusion.category]
        signal = (finding and finding.signal) or blame.witness.ending.signal
        return what.format(of_signal=f" ({signal})" if signal else ""), remedy
    if not finding or conclusion.category != "program-error":
        return None
    if not finding.traceback:
        return (
            f"The program reported an error: {_quoted(finding).rstrip('.')}.",
            "Search the program's source for that message, to see which check failed. "
            "`jobtape logs --grep` with -B shows what led to it.",
        )
    is_panic = finding.traceback.language in ("Go", "Rust")
    kind = _EXCEPTION_TYPE.search(finding.line.text)
    name = kind[1] if kind else "panic" if is_panic else "error"
    what = f"The program {'failed with' if is_panic else 'raised'} {_quoted(finding).rstrip('.')}."
    if not frames:
        return (
            what,
            f"No frame of the {name} is in your code. Check what the job passes to the library that raised it, and that library's version.",
        )
    function = f", in {frames[-1].function}" if frames[-1].function else ""
    code = f" Check the values that reach `{frames[-1].code[:_QUOTED]}`." if frames[-1].code else ""
    return what, f"Fix the {name} at {place}{function}.{code}"


def _of_hang(blame: Blame, ended: str) -> str:
    if silence := blame.silence:
        length = format_duration(timedelta(seconds=silence.seconds))
        pause = (
            f"every {silence.usual_pause:.0f} s" if silence.usual_pause >= 1 else "without pause"
        )
        behind = f" {_who(blame).capitalize()} fell silent first." if blame.fell_behind else ""
        return f"The job hung: it printed nothing for {length}, after printing {pause}.{behind} {ended}"
    if blame.is_replica_known and (blame.rank is not None or not blame.witness.reading.complaints):
        return f"{_who(blame).capitalize()} hung, and the others timed out waiting for it."
    return "The job hung: its ranks timed out in a collective, and the record does not show whom they were waiting for."


def _remedy_for_hang(blame: Blame, uses_nccl: bool) -> str:
    who = _who(blame) if blame.is_replica_known else "each rank"
    remedy = (
        f"Find where {who} stops: call faulthandler.dump_traceback_later() at each step, or run "
        "`py-spy dump` while it hangs. Look for a data loader or a read that blocks, and for a "
        "collective that only some ranks call."
    )
    if uses_nccl:
        remedy += " TORCH_NCCL_TRACE_BUFFER_SIZE=2000 records each rank's last collectives."
    if blame.complaints:
        remedy += " If it was only slow, raise the process group's timeout."
    return remedy


def _of_complaints(blame: Blame, conclusion: Conclusion) -> str:
    finding = conclusion.finding
    meaning = (
        finding.match.filled(finding.match.signature.meaning) if finding and finding.match else ""
    )
    if not blame.is_replica_known:
        return f"{meaning} The record does not show which peer was missing, or why."
    if conclusion.category == "rendezvous":
        return f"{meaning} Only {_who(blame)} did not complain, so it most likely never came."
    suspect = blame.witness.suspect
    has_left = suspect.state.status == "succeeded"
    how = (
        "It exited with code 0 while they were still at work."
        if has_left
        else "The record does not show why."
    )
    return (
        f"{_who(blame).capitalize()} went away, and the others lost their connection to it. {how}"
    )


def _remedy_for_complaints(blame: Blame, conclusion: Conclusion) -> str:
    finding, suspect = conclusion.finding, blame.witness.suspect
    if blame.is_replica_known and conclusion.category == "peer-lost":
        node = f", and at its node {suspect.state.node}" if suspect.state.node else ""
        return (
            f"Look at the last lines of {_who(blame)}{node}. If it left by itself, make every rank "
            "run the same number of steps."
        )
    return finding.match.filled(finding.match.signature.remedy) if finding and finding.match else ""


def _who(blame: Blame) -> str:
    return _name(blame.witness, blame.rank)


def _name(witness: Witness, rank: int | None) -> str:
    info = witness.suspect.info
    if info.namespace == LOCAL_NAMESPACE:
        return "the process" if rank is None else f"rank {rank}"
    return f"replica {info.replica}" if rank is None else f"rank {rank} ({info.replica})"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    *most, last = [*names[:_NAMES_SHOWN], f"{more} more"] if more > 0 else names
    return f"{', '.join(most)} and {last}" if most else last


def _quoted(finding: Finding) -> str:
    text = finding.line.text.strip()
    return text if len(text) <= _QUOTED else f"{text[:_QUOTED]} [...]"


def _time(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC):%F %T} UTC"
