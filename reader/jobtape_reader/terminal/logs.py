"""Writes a run's logs to a stream, and says on the side what is missing from them."""

import logging
from collections.abc import Callable, Iterator
from typing import IO

from jobtape_archive.common.printable import wants_colour
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.damage import raise_if_damaged
from jobtape_reader.query.logs.follow import versions
from jobtape_reader.query.logs.formats import JsonFormat, Logs, RawFormat, TextFormat, warn
from jobtape_reader.query.logs.pieces import without_damage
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
    """Write the logs as text, raw or jsonl. Damage raises, once the rest has been written."""
    reader = RunLogReader(query)
    damaged: list[DamagedObjectError] = []
    formatted: Callable[[Logs], Iterator[bytes]] | None = None
    for version, last in versions(run, query.until) if follow else [(run, True)]:
        logs = reader.read(version, last=last)
        formatted = formatted or _format(output, reader.labels, timestamps, wants_colour(stream))
        stream.writelines(formatted(without_damage(items, damaged) for items in logs))
        stream.flush()
    if not reader.labels:
        log.info("No log of %s was recorded. `jobtape why` may tell why.", run.full_name)
    raise_if_damaged(version.damaged + damaged)


def _format(
    output: str, labels: list[str], timestamps: bool, colour: bool
) -> Callable[[Logs], Iterator[bytes]]:
    if output == "raw":
        return RawFormat(warn, timestamps=timestamps)
    if output == "jsonl":
        return JsonFormat(warn)
    return TextFormat(labels, timestamps=timestamps, colour=colour)
