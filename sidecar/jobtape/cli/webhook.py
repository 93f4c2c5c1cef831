"""jobtape webhook"""

from pathlib import Path
from typing import Annotated, Any

import typer

from jobtape.cli import options
from jobtape.cli.settings import with_settings
from jobtape.config_file import team_config

OPTIONS = {"hidden": True}


@with_settings("inject")
def command(
    given: dict[str, Any],
    certificates: Annotated[
        Path, typer.Option(metavar="DIR", help="The folder with tls.crt and tls.key.")
    ] = Path("/var/run/jobtape/tls"),
    host: Annotated[
        str,
        typer.Option(metavar="ADDRESS", help="The address to listen on. Default: every interface."),
    ] = "",
    port: Annotated[
        int, typer.Option("--port", metavar="PORT", min=1, max=65535, help="The port to listen on.")
    ] = 8443,
    with_rights: Annotated[
        str | None,
        typer.Option(
            metavar="LIST",
            help=(
                "The namespaces in which sidecars have RBAC permissions, separated by commas. A "
                "workload in any other namespace gets a warning."
            ),
        ),
    ] = None,
    config_file: options.ConfigOption = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Serve the admission webhook at /mutate.

    The Helm chart runs this command. It accepts the same flags as `inject`.

    Example: jobtape webhook --image IMAGE --store s3://runs --certificates ./tls
    """
    from jobtape.injection.workload import NO_IMAGE
    from jobtape.recorders import loop
    from jobtape.workloads.webhook.server import WebhookOptions, serve
    from jobtape_archive.errors import UsageError

    config = team_config(config_file, given)
    if config.image == NO_IMAGE:
        raise UsageError("No image for the sidecar. Give --image, or set JOBTAPE_IMAGE.")
    namespaces = None if with_rights is None else with_rights.split(",")
    loop.run(
        serve(config, WebhookOptions(certificates, host, port, namespaces, kubeconfig, context))
    )
