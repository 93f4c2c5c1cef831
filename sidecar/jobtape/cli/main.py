"""The `jobtape` program. It imports a command's module only when that command is wanted."""

import os
import sys
from importlib import import_module

COMMANDS = (
    *("inject", "sidecar", "collect", "dump", "run", "restore", "check"),
    *("ls", "logs", "spec", "events", "why", "verify", "pull", "report", "export", "prune"),
)


def main() -> None:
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
        app(_as_kubectl_reads(sys.argv[1:]), prog_name="jobtape")
    except JobtapeError as error:
        print(f"jobtape: {error}", file=sys.stderr)
        sys.exit(error.exit_code)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _as_kubectl_reads(words: list[str]) -> list[str]:
    """`-n=ml` means `-n ml`, where typer would take `=ml`. A command to run is left as it is."""
    if words[:1] == ["run"]:
        return words
    shorts = ("-n=", "-l=", "-o=", "-c=")
    return [part for w in words for part in (w.split("=", 1) if w.startswith(shorts) else [w])]
