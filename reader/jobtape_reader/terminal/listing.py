"""The notes that `ls` and `stats` print on stderr: how old the answer is, and what it lacks."""

from collections.abc import Iterator

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.printable import one_line
from jobtape_reader.runs.filters import RunFilter
from jobtape_reader.runs.listing import Listing

_WORTH_AN_INDEX = 100  # runs


def notes_on(listing: Listing, wanted: RunFilter, url: str) -> Iterator[str]:
    if not listing.found:
        where = f"namespace {wanted.namespace} of {url}" if wanted.namespace else url
        is_plain = not (wanted.name or wanted.looks_at_every_attempt)
        yield one_line(f"No runs in {where}." if is_plain else f"No run in {where} matches.")
    if count := listing.undiagnosed:
        attempts = "1 attempt" if count == 1 else f"{count} attempts"
        verb = "Left out" if wanted.categories else "No cause is shown for"
        yield (
            f"{verb} {attempts} with no stored diagnosis. Run `jobtape compact` to store the "
            "missing diagnoses."
        )
    elif listing.unindexed >= _WORTH_AN_INDEX:
        yield (
            f"{listing.unindexed} ended runs are not in the index, which slows this command down. "
            "Run `jobtape compact` to add them."
        )
    if listing.outdated:
        yield (
            "Stored diagnoses that were made with other rules or by another version of jobtape: "
            f"{listing.outdated}. To update them, run `jobtape compact` with your rules."
        )
    if listing.indexed:
        age = format_duration(clock.now() - listing.indexed)
        yield f"The index is {age} old. Add --refresh to read each run directly."
