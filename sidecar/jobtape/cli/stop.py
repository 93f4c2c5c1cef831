"""jobtape stop"""

from dataclasses import asdict
from typing import Annotated

import typer

from jobtape.cli import options
from jobtape.settings import SETTINGS


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    grace_period: Annotated[
        str | None,
        typer.Option(
            metavar="TIME",
            help=(
                "How long the pods have to save and upload before they are killed. Default: the "
                "job's own grace period."
            ),
        ),
    ] = None,
    clear_finalizers: Annotated[
        bool,
        typer.Option(
            "--clear-finalizers",
            help="Remove any finalizers that block the deletion of the workload or its pods.",
        ),
    ] = False,
    output: options.FormatOption = options.TextOrJson.text,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Delete a run's workload from the cluster, and wait for its last upload.

    The record stays in the store. It is not an error if the workload is already gone.

    Example: jobtape stop ml/train
    """
    from jobtape.workloads.session import Session
    from jobtape.workloads.stop import run_to_stop, stop
    from jobtape_archive.common.printable import one_line
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.names import in_namespace
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.terminal.stdout import show

    seconds = SETTINGS["grace_period"].check(grace_period, "--grace-period")
    found = run_to_stop(open_store(store), in_namespace(run, namespace))
    done = stop(
        found, Session(kubeconfig, context), grace_period=seconds, clear_finalizers=clear_finalizers
    )
    if output is options.TextOrJson.json:
        show(as_json(asdict(done)))
        return
    fate = f"{done.workload} {'was deleted' if done.deleted else 'was already gone'}"
    if not done.workload:
        fate = "Its pods were already gone, and the record does not name its workload"
    text = f"{found.full_name}: {done.status}. {fate}."
    saved = f" Its last checkpoint is {done.last_checkpoint}." if done.last_checkpoint else ""
    show(one_line(text + saved))
