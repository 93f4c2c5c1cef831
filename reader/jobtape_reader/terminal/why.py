"""Prints the answer of `why` for a person to read."""

from jobtape_archive.common.printable import one_line
from jobtape_reader.diagnosis.answer import Failure, Why

_PODS_SHOWN = 10


def as_text(run_name: str, answer: Why) -> str:
    cause = "" if answer.cause == "none" else f" ({answer.cause})"
    sections = {
        "Evidence": answer.evidence,
        "Last lines": [line.expandtabs() for line in answer.last_lines],
        "Later failures": _listed(answer.later),
        "Earlier pods, which were retried": _listed(answer.retried),
        "Earlier restores": [f"{each.pod}: {each}" for each in answer.restores[-_PODS_SHOWN:-1]],
        "Remedy": [answer.remedy] if answer.remedy else [],
    }
    lines = [f"{run_name}: {answer.status}{cause}", answer.summary]
    for title, section in sections.items():
        if section:
            lines += ["", title, *(f"  {one_line(line)}" for line in section)]
    return "\n".join(map(one_line, lines))


def _listed(failures: list[Failure]) -> list[str]:
    lines = []
    for failure in failures[:_PODS_SHOWN]:
        who = "/".join(filter(None, (failure.pod, failure.container)))
        code = "" if failure.exit_code is None else f", exit code {failure.exit_code}"
        lines.append(f"{failure.time:%F %T} UTC  {who}: {failure.cause}{code}")
    more = len(failures) - _PODS_SHOWN
    return [*lines, f"and {more} more, which -o json lists"] if more > 0 else lines
