"""jobtape rerun"""

import os
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape.cli.submitted import CheckOption, FollowOption, print_and_follow
from jobtape_archive.errors import UsageError


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Resume from the run's last whole checkpoint.")
    ] = False,
    name: Annotated[
        str | None,
        typer.Option(
            "--name",
            metavar="NAME",
            help="The new workload's name. Default: the old name, with -rerun-XXXXX added.",
        ),
    ] = None,
    replacements: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="NAME[=VALUE]",
            help=(
                "Supply a secret value that was redacted when the run was recorded. Without "
                "=VALUE, it is read from your environment variable NAME. Repeatable."
            ),
        ),
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the manifest, and create nothing.")
    ] = False,
    follow: FollowOption = False,
    check: CheckOption = True,
    rbac: Annotated[
        bool,
        typer.Option(
            help="Grant the sidecar the same Kubernetes permissions as in the recorded run."
        ),
    ] = True,
    output: options.FormatOption = options.TextOrJson.text,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Submit a recorded run again under a new name, and print the new run's NAMESPACE/NAME.

    The old workload and its record are left as they are.

    Example: jobtape rerun ml/train --resume -f
    """
    from jobtape.injection.yaml.write import block
    from jobtape.workloads.commands import rerun, rerun_manifest
    from jobtape.workloads.rerun.plan import Rerun
    from jobtape.workloads.session import Session
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.stdout import show

    if dry_run and follow:
        raise UsageError("--dry-run creates nothing to follow. Leave out either --dry-run or -f.")
    values = dict(map(_replacement, replacements or []))
    wanted = Rerun(name=name, resume=resume, values=values, rbac=rbac)
    found, session = options.open_run(store, run, namespace), Session(kubeconfig, context)
    if dry_run:
        manifest = rerun_manifest(found, wanted)
        show(as_json(manifest) if output is options.TextOrJson.json else block(manifest, 0))
    else:
        created = rerun(found, wanted, session, check=check)
        print_and_follow([created], session, store, output, follow=follow)


def _replacement(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (equals or name in os.environ):
        raise UsageError(
            f"--set {name!r:.80} has no value. Write NAME=VALUE, or export the variable."
        )
    return name, value if equals else os.environ[name]
