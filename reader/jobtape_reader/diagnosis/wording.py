"""A diagnosis in words: what was wrong and where, what shows it, and what to change."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta

from jobtape_archive.common.durations import format_duration
from jobtape_archive.model.credentials import REDACTED
from jobtape_archive.model.pods import LOCAL_NAMESPACE
from jobtape_archive.model.redaction import Redactor
from jobtape_archive.model.replicas import Role, role_of
from jobtape_reader.diagnosis import cause_wording
from jobtape_reader.diagnosis.blame import Blame, Complaint
from jobtape_reader.diagnosis.conclusion import Conclusion
from jobtape_reader.diagnosis.hangs import Silence
from jobtape_reader.diagnosis.logs.finding import Finding
from jobtape_reader.diagnosis.logs.lines import Line
from jobtape_reader.diagnosis.logs.tracebacks.traceback import Frame
from jobtape_reader.diagnosis.signatures.signature import Match
from jobtape_reader.diagnosis.witnesses import Witness
from jobtape_reader.query.text import capitalized, truncated

UNEXPLAINED = "The record does not say what was wrong."

_QUOTED = 200  # characters of a line
_NAMES_SHOWN = 4
_EXCEPTION_TYPE = re.compile(r"\b([A-Z]\w*(?:Error|Exception))\b")

_FIND_THE_CRASH = (
    "The fault is in native code. To see where, use a debugger, or set PYTHONFAULTHANDLER=1 for "
    "Python. Check that the image's compiled libraries are compatible with each other and with "
    "this CPU."
)
_FIND_THE_MESSAGE = (
    "Search the source of the program and its libraries for that message, to see which check "
    "failed. `jobtape logs --grep TEXT -B 20` shows what led to it."
)
# The summary and the remedy for a category, used when no signature matched.
_BY_CATEGORY = {
    "crash": ("The program crashed ({signal}).", _FIND_THE_CRASH),
    "out-of-memory": (
        "A worker was killed (SIGKILL), most likely by the kernel for lack of memory.",
        "Raise resources.limits.memory, or run fewer workers in each pod, or load less data at a "
        "time.",
    ),
    "missing-dependency": (
        "A command was not found.",
        "Install the command in the image, or correct its name or the PATH.",
    ),
    "access-denied": (
        "A command was found, but could not be executed.",
        "Make it executable with chmod +x, and keep it off volumes that are mounted noexec.",
    ),
}


def in_words(blame: Blame, conclusion: Conclusion, *, uses_nccl: bool) -> tuple[str, str]:
    """Return a summary, which leads with what was wrong, and a remedy."""
    suspect, finding = blame.witness.suspect, conclusion.finding
    has_failed = suspect.diagnosis.cause != "none"
    ended, remedy = cause_wording.in_words(suspect) if has_failed else ("", "")
    if blame.silence:
        return f"{_of_silence(blame, blame.silence)} {ended}", _remedy_for_hang(blame, uses_nccl)
    if blame.shown_by == "complaints" and conclusion.category == "hang":
        if finding and finding.match and finding.is_team_rule:
            return _of_timeout(blame), _of_signature(finding.match, finding.line)[1]
        return _of_timeout(blame), _remedy_for_hang(blame, uses_nccl)
    if blame.shown_by == "complaints" and finding and finding.match:
        return _of_absence(blame, conclusion, _of_signature(finding.match, finding.line), ended)
    where = f"It happened in {_who(blame)}." if blame.rank is not None else ""
    if suspect.diagnosis.cause == "oom-killed":
        parts = [ended, where]
    elif words := _of_fault(blame, conclusion):
        parts, remedy = [words[0], where, ended], words[1]
    elif conclusion.category == "unknown" and blame.witness.ending.code is not None:
        parts = [UNEXPLAINED, ended]
    else:
        parts = [ended]
    return " ".join(filter(None, parts)), remedy


def facts(blame: Blame, conclusion: Conclusion) -> Iterator[str]:
    """Yield what the logs add to the evidence."""
    reading, complaints = blame.witness.reading, blame.complaints
    names = _complainers(complaints)
    if rest := _rest_of_message(conclusion.finding):
        yield f"The error message continues: {_cut(rest)}"
    if quoted := next((x for x in complaints if x.finding is conclusion.finding), None):
        victim = _name(quoted.witness, quoted.finding.rank)
        yield f"The key line is from {victim}, at {_time(quoted.finding.line)}."
        if len(complaints) > 1:
            yield f"Errors about a late or missing peer came from {names}."
    elif complaints:
        yield f"A follow-on error from {names}: {_quoted(complaints[0].finding.line)}"
    if last := blame.silence and blame.silence.last_line:
        yield f"The run's last output, at {_time(last)}: {_quoted(last)}"
    elif quoted and blame.is_replica_known and (last := reading.last_output):
        yield f"The last output of {_name(blame.witness, None)}, at {_time(last)}: {_quoted(last)}"
    for finding in reading.survived:
        yield f"The job continued after an error at {_time(finding.line)}: {_quoted(finding.line)}"


def _rest_of_message(finding: Finding | None) -> str:
    if not (finding and finding.error):
        return ""
    below = [x.text.strip() for x in finding.error.message if x.number > finding.line.number]
    return " / ".join(below[:3])


def frame_text(frame: Frame) -> str:
    function = f", in {frame.function}" if frame.function else ""
    return f"{frame.place}{function}{f': {_cut(frame.code)}' if frame.code else ''}"


def _of_fault(blame: Blame, conclusion: Conclusion) -> tuple[str, str] | None:
    finding = conclusion.finding
    if finding and finding.match and finding.category:
        meaning, remedy = _of_signature(finding.match, finding.line)
        return meaning or _sentence("The log says:", finding.line), remedy
    if conclusion.category in _BY_CATEGORY:
        what, remedy = _BY_CATEGORY[conclusion.category]
        signal = (finding and finding.signal) or blame.witness.ending.signal
        has_message = finding and not finding.signal and finding.role == "cause" and signal
        return what.format(signal=signal), _FIND_THE_MESSAGE if has_message else remedy
    if finding and conclusion.category == "program-error":
        return _of_unknown_error(finding, conclusion.frames)
    return None


def _of_signature(match: Match, line: Line) -> tuple[str, str]:
    shown = Redactor().text(line.text)
    groups = {name: text if text in shown else REDACTED for name, text in match.groups.items()}
    match = match._replace(groups=groups)
    return match.filled(match.signature.meaning), match.filled(match.signature.remedy)


def _of_unknown_error(finding: Finding, frames: Sequence[Frame]) -> tuple[str, str]:
    if not finding.traceback:
        return _sentence("The program reported an error:", finding.line), _FIND_THE_MESSAGE
    named = _EXCEPTION_TYPE.search(finding.line.text)
    begins_with_it = named and " " not in finding.line.text[: named.start()]
    what = _sentence(
        "The program raised" if begins_with_it else "The program failed:", finding.line
    )
    name = named[1] if named else "error"
    if not frames:
        return what, _FIND_THE_MESSAGE
    frame = frames[-1]
    function = f", in {frame.function}" if frame.function else ""
    code = f" Check the values that reach `{_cut(frame.code)}`." if frame.code else ""
    return what, f"Fix the {name} at {frame.place}{function}.{code}"


def _of_silence(blame: Blame, silence: Silence) -> str:
    length = format_duration(timedelta(seconds=silence.seconds))
    usual = max(1, round(silence.usual_pause))
    rhythm = f"about every {usual} s" if usual > 1 else "every second"
    behind = f" {capitalized(_who(blame))} stopped printing first." if blame.fell_behind else ""
    if blame.rank is not None and not blame.fell_behind:
        behind = f" Only {_who(blame)} had started other work since its last step."
    return f"The job hung: it printed nothing for {length}, after printing {rhythm}.{behind}"


def _of_timeout(blame: Blame) -> str:
    if blame.is_replica_known and (blame.rank is not None or not blame.witness.reading.complaints):
        first = "stopped printing first" if blame.fell_behind else "hung"
        return f"{capitalized(_who(blame))} {first}, and the others timed out waiting for it."
    return (
        "The job hung until a rank timed out. The record does not show which rank it was waiting "
        "for."
    )


def _remedy_for_hang(blame: Blame, uses_nccl: bool) -> str:
    is_alone = blame.is_replica_known and blame.rank is None and not blame.complaints
    who = "the job" if is_alone else _who(blame) if blame.is_replica_known else "each rank"
    remedy = (
        f"Find where {who} gets stuck, by dumping its stacks while it hangs (`py-spy dump` for "
        "Python). Look for a read, a lock or a data loader that blocks"
    )
    remedy += "." if is_alone else ", and for a collective that only some ranks call."
    if uses_nccl:
        remedy += " Set TORCH_NCCL_TRACE_BUFFER_SIZE=2000 to record each rank's last collectives."
    if blame.complaints:
        remedy += " If the job was only slow, raise the timeout that the key line names."
    return remedy


def _of_absence(
    blame: Blame, conclusion: Conclusion, words: tuple[str, str], ended: str
) -> tuple[str, str]:
    """Return the summary and the remedy for a peer that went away or never joined."""
    meaning, remedy = words
    who, state = _who(blame), blame.witness.suspect.state
    if not blame.is_replica_known:
        return f"{meaning} The record does not show which peer was at fault, or why.", remedy
    if conclusion.category == "rendezvous":
        return (
            f"{meaning} Only {who} reported no such error, so it most likely never joined.",
            remedy,
        )
    if state.status == "succeeded":
        return (
            f"{capitalized(who)} exited with code 0 while the others were still running.",
            "Make every rank run the same number of steps: give them shards of equal length, or "
            "use DistributedDataParallel's join().",
        )
    node = f", and at its node {state.node}" if state.node else ""
    return (
        f"{capitalized(who)} went away, and the others lost their connection to it. The record "
        f"does not show why. {ended}",
        f"Look at the end of the log of {who}{node}.",
    )


def _complainers(complaints: Sequence[Complaint]) -> str:
    with_ranks = {id(witness) for witness, finding in complaints if finding.rank is not None}
    named = (x for x in complaints if x.finding.rank is not None or id(x.witness) not in with_ranks)
    return _listed(list(dict.fromkeys(_name(witness, finding.rank) for witness, finding in named)))


def _who(blame: Blame) -> str:
    return _name(blame.witness, blame.rank)


def _name(witness: Witness, rank: int | None) -> str:
    info = witness.suspect.info
    if info.namespace == LOCAL_NAMESPACE:
        return "the process" if rank is None else f"rank {rank}"
    if rank is not None and role_of(info.replica) is Role.LAUNCHER:  # the rank ran elsewhere
        return f"rank {rank}"
    return f"replica {info.replica}" if rank is None else f"rank {rank} ({info.replica})"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    shown = [*names[:_NAMES_SHOWN], f"{more} more"] if more > 0 else names
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def _sentence(lead: str, line: Line) -> str:
    return f"{lead} {_quoted(line).rstrip('.')}."


def _quoted(line: Line) -> str:
    return _cut(line.text.strip())


def _cut(text: str) -> str:
    # Redact first, since half a credential may no longer look like one.
    return truncated(Redactor().text(text), _QUOTED)


def _time(line: Line) -> str:
    return f"{datetime.fromtimestamp(line.time, UTC):%F %T} UTC"
