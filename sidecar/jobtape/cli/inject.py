"""jobtape inject"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jobtape.cli.settings import with_settings
from jobtape.settings import SidecarConfig
from jobtape_archive.errors import UsageError

if TYPE_CHECKING:
    from jobtape.injection.stream import File

STDIN = Path("-")


@with_settings("inject")
def command(
    given: dict[str, Any],
    files: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[FILE]...", help="YAML or JSON manifests. Default: stdin."),
    ] = None,
    config_file: Annotated[
        Path | None,
        typer.Option("--config", metavar="FILE", help="Settings in YAML, named as the flags are."),
    ] = None,
) -> None:
    """Print the manifests with the sidecar and its RBAC added.

    Example: jobtape inject job.yaml --image IMAGE --store s3://runs | kubectl apply -f -
    """
    from jobtape.injection.fields import Notices
    from jobtape.injection.overrides import override
    from jobtape.injection.stream import inject_files, read_settings
    from jobtape.injection.workload import NO_IMAGE
    from jobtape_archive.common.printable import printable

    config, notices = SidecarConfig(image=NO_IMAGE), Notices()
    try:
        for settings in (read_settings(_read(config_file)) if config_file else {}, given):
            config = override(config, settings)
        text = inject_files([_read(path) for path in files or [STDIN]], config, notices)
    except UsageError as error:
        raise UsageError(printable(str(error))) from None
    for notice in notices:
        print(f"jobtape: {printable(notice)}", file=sys.stderr)
    # Half of a surrogate pair can only have come from a JSON escape, and goes back to being one.
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()


def _read(path: Path) -> "File":
    from jobtape.injection.stream import File
    from jobtape.injection.yaml.documents import MAX_BYTES

    if path == STDIN:
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError("Name a manifest file, or pipe one in.")
        return File("stdin", sys.stdin.buffer.read(MAX_BYTES + 1))
    try:
        with path.open("rb") as file:
            return File(str(path), file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}. Name a manifest file.") from None
