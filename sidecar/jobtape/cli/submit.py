"""jobtape submit"""

from typing import Annotated, Any

import typer

from jobtape.cli import options
from jobtape.cli.settings import with_settings
from jobtape.cli.submitted import CheckOption, FollowOption, print_and_follow
from jobtape.config_file import team_config
from jobtape_archive.errors import UsageError


@with_settings("inject")
def command(
    given: dict[str, Any],
    files: options.ManifestsArgument = None,
    namespace: Annotated[
        str | None,
        options.namespace_option(
            "The namespace for objects that do not name one. Default: that of the kubeconfig "
            "context."
        ),
    ] = None,
    follow: FollowOption = False,
    apply: Annotated[
        bool,
        typer.Option(
            "--apply",
            help=(
                "Update objects that already exist. Without this flag, they are left as they are."
            ),
        ),
    ] = False,
    check: CheckOption = True,
    output: options.FormatOption = options.TextOrJson.text,
    config_file: options.ConfigOption = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Add the sidecar to manifests, create them, and print each run's NAMESPACE/NAME.

    This command accepts the same flags as `inject`, and uses your own Kubernetes credentials.

    Example: jobtape submit job.yaml -f --outputs /outputs --trainer huggingface
    """
    from jobtape.injection.stream import Manifests
    from jobtape.input_files import read_manifests
    from jobtape.workloads.commands import submit
    from jobtape.workloads.session import Session
    from jobtape_archive.common.printable import printable

    session = Session(kubeconfig, context)
    try:
        config = team_config(config_file, given)
        manifests = Manifests(read_manifests(files))
        with manifests.placing_errors():
            created = submit(
                manifests.objects,
                config,
                session,
                namespace=namespace,
                apply=apply,
                check=check,
                to_follow=follow,
                grant_metrics_if_allowed=given.get("grant_metrics", True),
            )
    except UsageError as error:
        raise UsageError(printable(str(error))) from None
    print_and_follow(created, session, config.store, output, follow=follow)
