"""The `jobtape` program. It imports a command's module only when that command is wanted."""

import os
import sys
from importlib import import_module

COMMANDS = (
    *("submit", "stop", "rerun", "inject", "webhook"),
    *("sidecar", "collect", "dump", "run", "restore", "check"),
    *("ls", "logs", "spec", "events", "why", "top", "stacks", "diff", "stats"),
    *("verify", "pull", "report", "serve", "export", "compact", "prune"),
)


def main() -> None:
    """Run the command that the arguments name. A JobtapeError is printed with no traceback."""
    if sys.argv[1:2] == ["sidecar"]:
        # Before any slow import: a short job can end, and SIGTERM arrive, within a second.
        from jobtape.recorders.sidecar.guard import guarded

        guarded(_run)
    else:
        _run()


def _run() -> None:
    from jobtape.cli.app import build_app, log_to_stderr
    from jobtape_archive.errors import JobtapeError

    log_to_stderr()
    wanted = [name for name in sys.argv[1:2] if name in COMMANDS] or COMMANDS
    app = build_app({name: import_module(f"jobtape.cli.{name}") for name in wanted})
    try:
        app(sys.argv[1:], prog_name="jobtape")
    except JobtapeError as error:
        print(f"jobtape: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
