"""jobtape stacks"""

import logging
from typing import Annotated

import typer

from jobtape.cli import options


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    stall: Annotated[
        int | None,
        typer.Option(
            metavar="N",
            min=1,
            help="Show the stacks of the run's Nth stall. Default: the last stall.",
        ),
    ] = None,
    in_full: Annotated[
        bool, typer.Option("--all", help="Show every frame of every thread.")
    ] = False,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Show the Python stack traces that were taken when a run stalled.

    The run must have been recorded with --inspect. Processes with the same stack are grouped, and
    the process that differs from the others comes first.

    Example: jobtape stacks ml/train --store s3://runs
    """
    from jobtape_reader.diagnosis.instruments.stack_groups import group_stacks
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.query.stacks import stacks_of_stall
    from jobtape_reader.terminal.stacks import as_text
    from jobtape_reader.terminal.stdout import show

    found, log = options.open_run(store, run, namespace), logging.getLogger(__name__)
    stacks = stacks_of_stall(found, stall)
    groups = group_stacks(stacks.pods)
    if output is options.TextOrJson.json:
        show(as_json(groups))
    elif groups:
        heading = (
            f"{found.full_name}: stacks at {stacks.pods[0].time:%F %T} UTC, innermost frame last"
        )
        show(as_text(heading, groups, in_full=in_full))
    if not stacks.pods:
        log.info("This run has no stacks. They are taken at a stall, and only with --inspect.")
    elif not groups:
        log.info("No process of the job was running Python.")
    elif stacks.without:
        log.info("%d of the run's pods stored no stacks.", len(stacks.without))
    raise_if_damaged([*found.damaged, *stacks.damaged])
