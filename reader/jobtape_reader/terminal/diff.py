"""Prints the answer of `diff`, with one line for each change."""

from jobtape_archive.common.printable import one_line
from jobtape_reader.runs.diff import Change
from jobtape_reader.runs.diff_wording import changes_in_words


def diff_text(before: str, after: str, changes: list[Change]) -> str:
    if not changes:
        return one_line(f"Nothing differs between {before} and {after}.")
    rows = changes_in_words(changes)
    width = max(len(subject) for subject, _, _ in rows)
    lines = [f"{subject:{width}}  {old} -> {new}" for subject, old, new in rows]
    return "\n".join(map(one_line, [f"{before} -> {after}", "", *lines]))
