"""Prints the workloads that `submit` or `rerun` created, and follows them with -f."""

import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from jobtape.cli.options import TextOrJson

if TYPE_CHECKING:
    from jobtape.workloads.session import Session
    from jobtape.workloads.submit.create import Created

_INTERRUPTED = 130

FollowOption = Annotated[
    bool,
    typer.Option(
        "--follow",
        "-f",
        help=(
            "Stream the logs until the run ends, and print the diagnosis if it fails. The exit "
            "code is 0 only if the run succeeds."
        ),
    ),
]
CheckOption = Annotated[
    bool,
    typer.Option(
        help=(
            "Before creating anything, check for problems that would keep the pods from starting "
            "or from being recorded."
        )
    ),
]


def print_and_follow(
    created: list["Created"], session: "Session", store: str, output: TextOrJson, *, follow: bool
) -> None:
    """Print the results, and with `follow` stream the logs until the runs end.

    With JSON output, the logs go to stderr. The JSON is printed last, so that it has each status.
    """
    from jobtape.workloads.follow.report import follow as follow_workloads
    from jobtape.workloads.session import inform
    from jobtape_archive.common.printable import one_line
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.stdout import show, stdout

    results, is_json, code = [each.result for each in created], output is TextOrJson.json, 0
    if not is_json:
        show("\n".join(one_line(str(each)) for each in results))
    if follow:
        code, has_ended = 1, False
        try:
            with stdout() as stream:
                results = follow_workloads(
                    created, session, store, sys.stderr.buffer if is_json else stream
                )
                has_ended = True
                code = int(any(each.status not in (None, "succeeded") for each in results))
        except KeyboardInterrupt:
            code = _INTERRUPTED
        finally:
            for each in () if has_ended else results:
                inform(
                    f"{each} is left running. `jobtape logs -f {each}` follows it, "
                    f"and `jobtape stop {each}` stops it."
                )
    if is_json:
        show(as_json([asdict(each) for each in results]))
    if code:
        raise typer.Exit(code)
