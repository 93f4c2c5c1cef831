"""jobtape sidecar"""

import os
import sys
from typing import Annotated, Any

import typer

from jobtape.cli import options
from jobtape.cli.settings import recorder_config, with_settings
from jobtape_archive.errors import JobtapeError, UsageError


@with_settings("sidecar")
def command(
    given: dict[str, Any],
    pod: Annotated[
        str | None,
        typer.Option(
            "--pod", envvar="JOBTAPE_POD", metavar="NAME", help="The name of the pod to record."
        ),
    ] = None,
    namespace: Annotated[
        str | None,
        options.namespace_option(
            "The pod's namespace. Default: that of the kubeconfig context.", "JOBTAPE_NAMESPACE"
        ),
    ] = None,
    config_file: options.ConfigOption = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Record one pod until its job ends.

    This is the command that an injected sidecar runs. You can also run it outside the pod.

    Example: jobtape sidecar --pod train-x7k2p -n ml --monitor-logs --monitor-spec
    """
    config = recorder_config("sidecar", config_file, given)
    if not pod:
        raise UsageError("There is no pod to record. Give --pod, or set JOBTAPE_POD.")
    from jobtape.recorders import loop
    from jobtape.recorders.sidecar import guard
    from jobtape.recorders.sidecar.loop import record_pod

    async def record() -> None:
        outcome = await record_pod(config, pod, namespace, kubeconfig, context)
        message = "\n".join(outcome.problems)
        if guard.injected_as():
            guard.leave_message(message)
            print(
                f"jobtape: Done. {message or 'Everything is stored.'}", file=sys.stderr, flush=True
            )
            # Exit at once, so that the pod waits neither for Python's shutdown nor a stuck thread.
            os._exit(0)
        if not outcome.stored:
            raise JobtapeError(f"The record is incomplete. {message}")

    loop.run(record())
