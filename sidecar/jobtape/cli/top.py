"""jobtape top"""

import logging

from jobtape.cli import options


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Show how much CPU, memory, disk and GPU a run used, compared with its limits.

    Example: jobtape top ml/train --store s3://runs
    """
    from jobtape_archive.common.printable import one_line
    from jobtape_archive.common.tasks import in_threads
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.samples import missing_sources, read_samples, totals_of
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.query.usage import usage_of, usage_rows
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.terminal.top import top_tables

    found = options.open_run(store, run, namespace)
    pods, damaged = [pod for replica in found.replicas for pod in replica], found.damaged
    if output is options.TextOrJson.json:
        show(as_json(usage_rows(found)))
    else:
        samples = in_threads(lambda pod: read_samples(found.store, pod, in_full=False), pods)
        show(top_tables(list(zip(map(usage_of, pods), samples, strict=True))))
        damaged = [*damaged, *(error for each in samples for error in each.damaged)]
    notes = [message for pod in pods for message in missing_sources(pod)]
    if not (notes or any(map(totals_of, pods))):
        notes = [
            "This run has no samples. Either it was too short, or --monitor-resources was off."
        ]
    for note in dict.fromkeys(notes):
        logging.getLogger(__name__).info("%s", one_line(note))
    raise_if_damaged(damaged)
