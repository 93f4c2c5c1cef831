"""What `ls` and `stats` say on the side: how fresh their answer is, and what it lacks."""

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
        yield f"{verb} {attempts} with no stored diagnosis. `jobtape compact` stores them."
    elif listing.unindexed >= _WORTH_AN_INDEX:
        yield f"{listing.unindexed} ended runs are not in the index. `jobtape compact` adds them."
    if listing.outdated:
        yield (
            f"Diagnoses that are by other rules or another version: {listing.outdated}. "
            "`jobtape compact` renews them, with the rules that it is given."
        )
    if listing.indexed:
        age = format_duration(clock.now() - listing.indexed)
        yield f"The index is {age} old. --refresh reads the runs themselves."
