"""Prints the answer of `why` for a person to read. The diagnosis comes first."""

from jobtape_archive.common.printable import one_line
from jobtape_reader.diagnosis.result import Failure, Why

_PODS_SHOWN = 10


def as_text(run_name: str, answer: Why) -> str:
    # The last lines are often a launcher's, so they are shown only where there is nothing better.
    is_explained = answer.category == "hang" or (answer.key_line and answer.confidence != "low")
    sections = {
        "Key line": [*answer.frames, answer.key_line] if answer.key_line else [],
        "Where it is stuck": [] if answer.key_line else answer.frames,
        "Remedy": [answer.remedy] if answer.remedy else [],
        "Evidence": answer.evidence,
        "Last lines": [] if is_explained else [line.expandtabs() for line in answer.last_lines],
        "Later failures": _listed(answer.later),
        "Earlier pods, which were retried": _listed(answer.retried),
        "Earlier restores": [f"{each.pod}: {each}" for each in answer.restores[-_PODS_SHOWN:-1]],
    }
    lines = [f"{run_name}: {answer.status}", answer.summary]
    if answer.category != "none":
        lines = [f"{lines[0]} ({answer.in_a_word})", answer.summary, answer.assessment]
    for title, section in sections.items():
        if section:
            lines += ["", title, *(f"  {one_line(line)}" for line in section)]
    if answer.fingerprint:
        lines += ["", f"Cause: {answer.cause}. Fingerprint: {answer.fingerprint}."]
    return "\n".join(map(one_line, lines))


def _listed(failures: list[Failure]) -> list[str]:
    lines = []
    for failure in failures[:_PODS_SHOWN]:
        who = "/".join(filter(None, (failure.pod, failure.container)))
        code = "" if failure.exit_code is None else f", exit code {failure.exit_code}"
        lines.append(f"{failure.time:%F %T} UTC  {who}: {failure.cause}{code}")
    more = len(failures) - _PODS_SHOWN
    return [*lines, f"and {more} more, which -o json lists"] if more > 0 else lines
