"""jobtape serve"""

import gc
import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape_archive.errors import UsageError

TOKEN_VARIABLE = "JOBTAPE_VIEWER_TOKEN"
_LARGEST_TOKEN_FILE = 1024
# At Python's default of 700, reading a large run triggers a full GC, which pauses every request.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def command(
    store: options.StoreOption = options.DEFAULT_STORE,
    namespaces: Annotated[
        list[str] | None,
        options.namespace_option(
            "Show only runs in this namespace. Repeatable. Default: all namespaces."
        ),
    ] = None,
    host: Annotated[
        str,
        typer.Option(
            metavar="ADDRESS",
            help=(
                "The address to listen on. Any address but loopback requires a token or "
                "--proxy-login."
            ),
        ),
    ] = "127.0.0.1",
    port: Annotated[
        int,
        typer.Option(
            "--port",
            metavar="PORT",
            min=0,
            max=65535,
            help="The port to listen on. 0 picks a free port.",
        ),
    ] = 8080,
    token_file: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            help=(
                "A file with the token that users must enter to sign in. You can set "
                f"{TOKEN_VARIABLE} instead."
            ),
        ),
    ] = None,
    proxy_login: Annotated[
        bool,
        typer.Option(
            "--proxy-login",
            help=(
                "Do not ask for a token. Use this only if the viewer can be reached solely through "
                "a proxy that authenticates users."
            ),
        ),
    ] = False,
    allowed_hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--allow-host",
            metavar="NAME",
            help="A host name that browsers may use to reach the viewer. Repeatable.",
        ),
    ] = None,
    path_prefix: Annotated[
        str | None,
        typer.Option(metavar="PATH", help="Serve every page below this path, such as /jobtape."),
    ] = None,
    rules: options.RulesOption = None,
) -> None:
    """Serve a read-only web viewer of the store: its runs, their diagnoses, logs and files.

    The command prints the viewer's URL, and runs until you stop it.

    Example: jobtape serve --store s3://runs
    """
    from jobtape.api.archive import Archive

    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with (
        suppress(KeyboardInterrupt),
        Archive(store).serve(
            host,
            port,
            namespace=namespaces or (),
            token=_read_token(token_file) if token_file else os.environ.get(TOKEN_VARIABLE),
            proxy_login=proxy_login,
            allow_host=allowed_hosts or (),
            path_prefix=path_prefix or "",
            rules=rules,
        ) as viewer,
    ):
        print(f"The viewer is at {viewer.url}", flush=True)
        viewer.wait()


def _read_token(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LARGEST_TOKEN_FILE + 1)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", "it is not UTF-8")
        raise UsageError(f"Cannot read {path}: {cause}. Give --token-file a text file.") from None
    if len(text) > _LARGEST_TOKEN_FILE:
        raise UsageError(f"{path} is too long for a token. Give a file that holds only the token.")
    return text
