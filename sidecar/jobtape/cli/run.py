"""jobtape run"""

from typing import Annotated, Any

import typer

from jobtape.cli import options
from jobtape.cli.settings import recorder_config, with_settings
from jobtape.settings import SETTINGS
from jobtape_archive.errors import UsageError

OPTIONS = {"context_settings": {"allow_interspersed_args": False}}


@with_settings("run")
def command(
    given: dict[str, Any],
    words: Annotated[
        list[str],
        typer.Argument(metavar="-- CMD...", help="The command to run, with its arguments."),
    ],
    name: Annotated[
        str, typer.Option("--run", metavar="NAME", help="The name to record the run under.")
    ],
    config_file: options.ConfigOption = None,
) -> None:
    """Run a command on this machine and record it, with no cluster.

    The run is stored in the namespace _local. The command's output, signals and exit code pass
    through unchanged.

    Example: jobtape run --run train --outputs out -- python train.py
    """
    config = recorder_config("run", config_file, given)
    try:
        SETTINGS["run"].parse(name)
    except ValueError:
        raise UsageError(
            f"{name!r} cannot be the name of a run. Use up to 63 letters, digits, '-', '_' and "
            "'.', with a letter or digit at each end."
        ) from None
    import asyncio

    from jobtape.recorders.local.inheritance import reserve_closed_streams
    from jobtape.recorders.local.loop import record_command

    reserve_closed_streams()
    asyncio.run(record_command(config, name, words))  # uvloop allows no handler of SIGCHLD
