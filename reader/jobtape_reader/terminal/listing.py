"""The tables of `ls`. They are plain columns, never cut or wrapped, so that awk can read them."""

import sys
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.printable import one_line, wants_colour
from jobtape_reader.query.catalog import RunRecord

Row = dict[str, Any]

_GREEN, _RED, _YELLOW, _CYAN = 32, 31, 33, 36
_COLOURS = {
    "STATUS": {"succeeded": _GREEN, "failed": _RED, "running": _CYAN, "unknown": _YELLOW},
    "LOGS": {"gaps": _RED, "unproved": _YELLOW, "unknown": _YELLOW},
}


def runs_table(rows: list[Row]) -> str:
    return _table(
        {
            "RUN": f"{row['namespace']}/{row['name']}{_attempt(row['attempt'])}",
            "STATUS": row["status"],
            **_age_and_duration(row),
            "REPLICAS": row["replicas"],
            "GPUS": row["gpus"],
            "LOGS": row["completeness"],
            "CHECKPOINT": _checkpoint(row),
        }
        for row in rows
    )


def pods_table(run: RunRecord, rows: list[Row]) -> str:
    table = _table(
        {
            "POD": row["name"],
            "REPLICA": row["replica"],
            "STATUS": row["status"],
            "EXIT": row["exit_code"],
            "RESTARTS": row["restarts"],
            **_age_and_duration(row),
            "GPUS": row["gpus"],
            "LOGS": row["completeness"],
            "NODE": row["node"],
        }
        for row in rows
    )
    facts = [f"{run.namespace}/{run.name}: {run.status}"]
    if run.attempts > 1:
        facts.append(f"attempt {run.attempt} of {run.attempts}")
    if checkpoint := _checkpoint(rows[0]):
        facts.append(f"last checkpoint {checkpoint}")
    return f"{one_line(', '.join(facts))}\n\n{table}"


def _attempt(number: int) -> str:
    return f"@{number}" if number > 1 else ""


def _checkpoint(row: Row) -> str | None:
    if not row["last_checkpoint"]:
        return None
    text = f"{row['last_checkpoint']}, {format_duration(clock.now() - row['checkpoint_time'])} ago"
    return f"{text} (guess)" if row["checkpoint_is_guess"] else text


def _age_and_duration(row: Row) -> Row:
    seconds = row["duration_seconds"]
    return {
        "AGE": format_duration(clock.now() - row["created"]),
        "DURATION": None if seconds is None else format_duration(timedelta(seconds=seconds)),
    }


def _table(rows: Iterable[Row]) -> str:
    cells = [
        {column: "-" if value is None else one_line(str(value)) for column, value in row.items()}
        for row in rows
    ]
    cells.insert(0, {column: column for column in cells[0]})
    widths = {column: max(len(row[column]) for row in cells) for column in cells[0]}
    colours = _COLOURS if wants_colour(sys.stdout) else {}

    def shown(column: str, text: str) -> str:
        colour = colours.get(column, {}).get(text)
        padding = " " * (widths[column] - len(text))
        return (f"\x1b[{colour}m{text}\x1b[0m" if colour else text) + padding

    return "\n".join("  ".join(map(shown, row, row.values())).rstrip() for row in cells)
