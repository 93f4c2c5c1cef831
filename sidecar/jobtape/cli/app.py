"""Puts the commands together, with the options that come before a command's name."""

import logging
import re
from itertools import islice
from types import ModuleType
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperOption

from jobtape.cli.config import with_config_file


class _KubectlStyleCommand(TyperCommand):
    """Reads `-n=ml` as kubectl does, where typer would take `=ml` for the value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        options = [each for each in self.params if isinstance(each, TyperOption)]
        with_value = {flag for each in options if not each.is_flag for flag in each.opts}
        switches = "".join(f[1] for each in options if each.is_flag for f in each.opts if not f[2:])
        words, rest = [], iter(args)
        for word in rest:
            flag, equals, value = word.partition("=")
            if word == "--" or not (word.startswith("-") or ctx.allow_interspersed_args):
                words += [word, *rest]  # no flags follow
            elif re.sub(f"^-[h{switches}]+", "-", flag) in with_value:  # -fc is -f -c
                words += [flag, value] if equals else [word, *islice(rest, 1)]
            else:
                words.append(word)
        return super().parse_args(ctx, words)


def build_app(commands: dict[str, ModuleType]) -> typer.Typer:
    """Return the program. Each module has a function `command`, and may have typer `OPTIONS`."""
    app = typer.Typer(
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_jobtape)
    for name, module in commands.items():
        add = app.command(name, cls=_KubectlStyleCommand, **getattr(module, "OPTIONS", {}))
        add(with_config_file(module.command))
    return app


def log_to_stderr() -> None:
    logging.basicConfig(format="jobtape: %(message)s")
    for package in ("jobtape", "jobtape_monitors"):
        logging.getLogger(package).setLevel(logging.INFO)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"jobtape {version('jobtape')}")
        raise typer.Exit


def _jobtape(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """A flight recorder for Kubernetes jobs: their logs, specs, events and files, in a bucket."""
