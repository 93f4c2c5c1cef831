"""jobtape spec"""

import logging
from enum import StrEnum
from typing import Annotated

import typer

from jobtape.cli import options


class SpecFormat(StrEnum):
    json = "json"
    yaml = "yaml"


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    output: Annotated[
        SpecFormat, typer.Option("--output", "-o", help="The output format.")
    ] = SpecFormat.json,
) -> None:
    """Print the last recorded version of a run's pods, services and owners, with their events.

    Example: jobtape spec ml/train --store s3://runs | jq '.pods[].spec.nodeName'
    """
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.spec import as_json, as_yaml, read_objects, spec
    from jobtape_reader.terminal.stdout import show

    found = options.open_run(store, run, namespace)
    objects = read_objects(found.store, found.pods)
    show((as_json if output is SpecFormat.json else as_yaml)(spec(objects)))
    raise_if_damaged([*found.damaged, *objects.damaged])
    if not objects.known:
        logging.getLogger(__name__).info(
            "No objects are recorded. A local run has none. A sidecar records them only with "
            "--monitor-spec and permission to read its pod."
        )
