"""Writes a run's logs to a stream, and reports what is missing from them."""

import logging
from typing import IO

from jobtape_archive.common.printable import wants_colour
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.damage import raise_if_damaged
from jobtape_reader.query.logs.follow import versions
from jobtape_reader.query.logs.formats import JsonFormat, RawFormat, TextFormat, warn
from jobtape_reader.query.logs.items import without_damage
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.logs.reader import RunLogReader

log = logging.getLogger("jobtape.read.logs.printing")


def print_logs(
    run: RunRecord,
    query: Query,
    stream: IO[bytes],
    output: str,
    *,
    timestamps: bool = False,
    follow: bool = False,
) -> None:
    """Write the logs as text, raw or jsonl. If any is damaged, raise after writing the rest."""
    reader = RunLogReader(query)
    damaged: list[DamagedObjectError] = []
    formatted: RawFormat | JsonFormat | TextFormat | None = None
    for version, last in versions(run, query.until) if follow else [(run, True)]:
        logs = reader.read(version, last=last)
        if output == "raw":
            formatted = formatted or RawFormat(warn, timestamps=timestamps)
        elif output == "jsonl":
            formatted = formatted or JsonFormat(warn)
        elif not formatted:  # the first read has found the labels, which set the prefix's width
            formatted = TextFormat(
                reader.labels, timestamps=timestamps, colour=wants_colour(stream)
            )
        stream.writelines(formatted(without_damage(items, damaged) for items in logs))
        stream.flush()
    if not reader.labels:
        log.info("No log of %s was recorded. `jobtape why` may show the reason.", run.full_name)
    raise_if_damaged(version.damaged + damaged)
