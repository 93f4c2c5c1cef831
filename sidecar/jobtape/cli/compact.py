"""jobtape compact"""

import logging

from jobtape.cli import options

_SUMMARY = (
    "Runs indexed: {runs:,}. Attempts diagnosed: {diagnosed:,}. Objects packed: "
    "{objects_packed:,}. Packs written: {packs:,}."
)


def command(
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.NamespaceFilterOption = None,
    rules: options.RulesOption = None,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Speed up reading: merge the logs of ended runs, store their diagnoses and rebuild the index.

    You can run this while jobs are being recorded or read, and interrupt it at any time.

    Example: jobtape compact --store s3://runs
    """
    from jobtape_archive.store.blocking import wait
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.damage import raise_if_damaged
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.runs.diagnoses import Diagnoses
    from jobtape_reader.terminal.stdout import show
    from jobtape_reader.transfer.compact import Compacted, compact

    def report(so_far: Compacted) -> None:
        logging.getLogger(__name__).info("So far: %s", _SUMMARY.format(**so_far.facts()))

    archive = open_store(store)
    done = wait(compact(archive, namespace, Diagnoses(archive, rules), report))
    is_json = output is options.TextOrJson.json
    show(as_json(done.facts()) if is_json else _SUMMARY.format(**done.facts()))
    raise_if_damaged(done.damaged)
