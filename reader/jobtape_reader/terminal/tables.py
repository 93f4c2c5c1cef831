"""Prints the tables of `ls` and `events`: plain columns, never cut or wrapped, for awk to read."""

import sys
from collections.abc import Iterable, Sequence
from datetime import timedelta

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.printable import one_line, wants_colour
from jobtape_archive.model.fields import Json
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.events import TimelineEvent
from jobtape_reader.query.names import full_name_of

_GREEN, _RED, _YELLOW, _CYAN = 32, 31, 33, 36
_COLOURS = {
    "STATUS": {"succeeded": _GREEN, "failed": _RED, "running": _CYAN}
    | dict.fromkeys(("unknown", "stalled"), _YELLOW),
    "LOGS": {"gaps": _RED, "unproved": _YELLOW, "unknown": _YELLOW},
}


def runs_table(rows: list[Json]) -> str:
    """Return the table of `ls`."""
    cells = (
        (
            full_name_of(row["namespace"], row["name"], row["attempt"], row["attempts"]),
            "stalled" if row["stalled"] else row["status"],
            *_age_and_duration(row),
            *(row[key] for key in ("replicas", "gpus", "completeness")),
            _silence(row),
            _cause(row),
            _checkpoint(row),
        )
        for row in rows
    )
    columns = ("RUN", "STATUS", "AGE", "DURATION", "REPLICAS", "GPUS", "LOGS")
    return as_table((*columns, "SILENT", "CAUSE", "CHECKPOINT"), cells)


def pods_table(run: RunRecord, rows: list[Json]) -> str:
    """Return the table of `ls RUN`, under a line about the run."""
    table = as_table(
        ("POD", "REPLICA", "STATUS", "EXIT", "RESTARTS", "AGE", "DURATION", "GPUS", "LOGS", "NODE"),
        (
            (
                *(row[key] for key in ("name", "replica", "status", "exit_code", "restarts")),
                *_age_and_duration(row),
                *(row[key] for key in ("gpus", "completeness", "node")),
            )
            for row in rows
        ),
    )
    facts = [f"{run.namespace}/{run.name}: {run.status}"]
    if since := rows[0]["stalled_since"]:
        facts.append(f"stalled for {format_duration(clock.now() - since)}")
    if run.attempts > 1:
        facts.append(f"attempt {run.attempt} of {run.attempts}")
    if checkpoint := _checkpoint(rows[0]):
        facts.append(f"last checkpoint {checkpoint}")
    return f"{one_line(', '.join(facts))}\n\n{table}"


def events_table(events: list[TimelineEvent]) -> str:
    """Return the table of `events`."""
    rows = []
    for event in events:
        repeats = f" ({event.count} times, until {event.last_time:%F %T})" * (event.count > 1)
        name, message = f"{event.kind.lower()}/{event.name}", event.message + repeats
        rows.append((f"{event.time:%F %T}", name, event.type, event.reason, message))
    return as_table(("TIME (UTC)", "OBJECT", "TYPE", "REASON", "MESSAGE"), rows)


def _silence(row: Json) -> str | None:
    seconds = row["silent_seconds"]
    return None if seconds is None else format_duration(timedelta(seconds=seconds))


def _cause(row: Json) -> str | None:
    word = row["cause"] if row["category"] == "unknown" else row["category"]
    return {"none": None, None: "?"}.get(word, word)


def _checkpoint(row: Json) -> str | None:
    if not row["last_checkpoint"]:
        return None
    text = f"{row['last_checkpoint']}, {format_duration(clock.now() - row['checkpoint_time'])} ago"
    return f"{text} (guess)" if row["checkpoint_is_guess"] else text


def _age_and_duration(row: Json) -> tuple[str, str | None]:
    seconds = row["duration_seconds"]
    duration = None if seconds is None else format_duration(timedelta(seconds=seconds))
    return format_duration(clock.now() - row["created"]), duration


def as_table(columns: Sequence[str], rows: Iterable[Iterable[object]]) -> str:
    cells = [["-" if value is None else one_line(str(value)) for value in row] for row in rows]
    cells.insert(0, list(columns))
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    colours = _COLOURS if wants_colour(sys.stdout) else {}

    def shown(column: str, width: int, text: str) -> str:
        colour = colours.get(column, {}).get(text)
        return (f"\x1b[{colour}m{text}\x1b[0m" if colour else text) + " " * (width - len(text))

    return "\n".join("  ".join(map(shown, columns, widths, row)).rstrip() for row in cells)
