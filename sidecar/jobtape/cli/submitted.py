"""What `submit` and `rerun` share: they print what they created, and may follow it."""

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
        "--follow", "-f", help="Show its lines, and `why` if it fails. Exit 0 only on success."
    ),
]
CheckOption = Annotated[
    bool, typer.Option(help="First look for what would block its pods or spoil its record.")
]


def print_and_follow(
    created: list["Created"], session: "Session", store: str, output: TextOrJson, *, follow: bool
) -> None:
    """With JSON, stdout has nothing else, and it comes last so as to hold each status."""
    from jobtape.workloads.follow.report import follow as follow_them
    from jobtape.workloads.session import tell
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
                results = follow_them(
                    created, session, store, sys.stderr.buffer if is_json else stream
                )
                has_ended = True
                code = int(any(each.status not in (None, "succeeded") for each in results))
        except KeyboardInterrupt:
            code = _INTERRUPTED
        finally:
            for each in () if has_ended else results:
                tell(
                    f"{each} is left running. `jobtape logs -f {each}` follows it, "
                    f"and `jobtape stop {each}` stops it."
                )
    if is_json:
        show(as_json([asdict(each) for each in results]))
    if code:
        raise typer.Exit(code)
