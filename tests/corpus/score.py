"""Compares the answers of `why` with those of the cases.

python -m tests.corpus.score [SET]
"""

import sys
import tempfile
from dataclasses import dataclass

from jobtape_archive.store.client import open_store
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.query.catalog import find_run
from tests.corpus.cases import RUN, load_cases, write_run


@dataclass(frozen=True)
class Miss:
    field: str
    expected: object
    got: object


def diagnose(case):
    with tempfile.TemporaryDirectory() as folder:
        store = open_store(folder)
        write_run(store, case)
        return why(find_run(store, RUN))


def misses(case, found):
    """Return where the answer `found` differs from the case's."""
    answer, wrong = case.answer, []
    if found.category != answer.category:
        wrong.append(Miss("category", answer.category, found.category))
    if not _is_key_line(found.key_line, answer.key_line):
        wrong.append(Miss("key_line", answer.key_line, found.key_line))
    if answer.replica is not None and found.replica != f"main-{answer.replica}":
        wrong.append(Miss("replica", f"main-{answer.replica}", found.replica))
    if answer.rank is not None and found.rank != answer.rank:
        wrong.append(Miss("rank", answer.rank, found.rank))
    return wrong


def _is_key_line(line, parts):
    if line is None or parts is None:
        return line is None and parts is None
    return any(part in line for part in parts)


def is_confidently_wrong(case, found):
    return found.category not in (case.answer.category, "unknown") and found.confidence != "low"


def outcomes(results):
    """For each measure, return whether it holds of each (case, answer) that it applies to."""

    def right(case, found, *fields):
        return not any(miss.field in fields for miss in misses(case, found))

    blamed = [
        (c, found) for c, found in results if (c.answer.replica, c.answer.rank) != (None,) * 2
    ]
    return {
        "right category": [right(*result, "category") for result in results],
        "right key line": [right(*result, "key_line") for result in results],
        "right replica and rank": [right(*result, "replica", "rank") for result in blamed],
        "confidently wrong": [is_confidently_wrong(*result) for result in results],
    }


def main(set_name="*"):
    if not (cases := load_cases(set_name)):
        sys.exit(f"No set is called {set_name}.")
    results = [(case, diagnose(case)) for case in cases]
    for case, found in results:
        for miss in misses(case, found):
            print(f"{case.name}: {miss.field} ({found.confidence} confidence)")
            print(f"  expected {miss.expected!r}\n  got      {miss.got!r}")

    made, traps = sum(bool(case.made_from) for case in cases), sum(case.trap for case in cases)
    print(f"\n{len(cases)} cases: {len(cases) - made} real, {made} made from source; {traps} traps")
    for measure, held in outcomes(results).items():
        if held:
            print(f"{measure:24}{sum(held) / len(held):5.0%}  ({sum(held)} of {len(held)})")


if __name__ == "__main__":
    main(*sys.argv[1:])
