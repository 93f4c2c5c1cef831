"""Prints the answer of `stats`."""

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_reader.runs.stats import FailureGroup, Stats
from jobtape_reader.terminal.tables import as_table

_FINGERPRINTS_SHOWN = 10
_LONGEST_LINE = 100


def stats_text(stats: Stats) -> str:
    head = f"{stats.failures} of {stats.attempts} attempt{'s' * (stats.attempts != 1)} failed."
    if stats.gpu_hours:
        head += f" {stats.gpu_hours_lost:,.1f} of {stats.gpu_hours:,.1f} GPU-hours were lost."
    parts, columns = [head], ("CATEGORY", "FAILURES", "GPU-HOURS-LOST", "LAST", "RUN")
    if stats.categories:
        parts.append(as_table(columns, map(_cells, stats.categories)))
    if shown := stats.fingerprints[:_FINGERPRINTS_SHOWN]:
        rows = (
            (x.fingerprint, *_cells(x), x.key_line and x.key_line[:_LONGEST_LINE]) for x in shown
        )
        parts.append(as_table(("FINGERPRINT", *columns, "LINE"), rows))
        if more := len(stats.fingerprints) - len(shown):
            parts[-1] += f"\n{more} more fingerprints are not shown. Use -o json to see them all."
    if stats.nodes:
        nodes = (
            (x.node, x.attempts, x.failures, x.expected, ", ".join(x.categories))
            for x in stats.nodes
        )
        table = as_table(("NODE", "ATTEMPTS", "FAILURES", "EXPECTED", "CATEGORIES"), nodes)
        parts.append(f"Nodes with more failures than expected:\n{table}")
    elif stats.failures:
        parts.append("No node has more failures than expected.")
    return "\n\n".join(parts)


def _cells(group: FailureGroup) -> tuple[object, ...]:
    age = format_duration(clock.now() - group.last_time)
    return group.category, group.failures, f"{group.gpu_hours_lost:.1f}", age, group.last_run
