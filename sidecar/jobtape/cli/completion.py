"""Offers the archive's runs when a shell completes RUN."""

import re
from contextlib import suppress

import typer

_PATIENCE_SECONDS = 2
_PLAIN = re.compile(r"[\w./-]+")  # anything else would mean something to the shell


def complete_run(ctx: typer.Context, incomplete: str) -> list[str]:
    from jobtape_archive.store.blocking import submit
    from jobtape_archive.store.client import open_store
    from jobtape_reader.query.catalog import run_names

    namespace = incomplete.rpartition("/")[0] or None
    with suppress(Exception):  # a message would land in the middle of the user's command line
        store = open_store(ctx.params["store"])
        runs = submit(run_names(store, namespace)).result(_PATIENCE_SECONDS)
        names = [f"{space}/{name}" for space, name in runs]
        names += [name for _, name in runs if incomplete]
        return [name for name in dict.fromkeys(names) if _PLAIN.fullmatch(name)]
    return []
