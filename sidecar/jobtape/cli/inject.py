"""jobtape inject"""

import sys
from typing import Any

from jobtape.cli import options
from jobtape.cli.settings import with_settings
from jobtape.config_file import team_config
from jobtape_archive.errors import UsageError


@with_settings("inject")
def command(
    given: dict[str, Any],
    files: options.ManifestsArgument = None,
    config_file: options.ConfigOption = None,
) -> None:
    """Add the sidecar and its RBAC objects to manifests, and print the result.

    Example: jobtape inject job.yaml --image IMAGE --store s3://runs | kubectl apply -f -
    """
    from jobtape.injection.fields import Notices
    from jobtape.injection.stream import inject_files
    from jobtape.input_files import read_manifests
    from jobtape_archive.common.printable import printable

    notices = Notices()
    try:
        config = team_config(config_file, given)
        text = inject_files(read_manifests(files), config, notices)
    except UsageError as error:
        raise UsageError(printable(str(error))) from None
    for notice in notices:
        print(f"jobtape: {printable(notice)}", file=sys.stderr)
    # A lone surrogate can only come from a JSON escape, so write it as an escape again.
    sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
    sys.stdout.buffer.flush()
