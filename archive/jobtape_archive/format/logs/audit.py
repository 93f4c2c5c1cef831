"""Checks every segment of a log against its checksum, its chain and its writer's summary."""

from itertools import groupby
from typing import NamedTuple

from jobtape_archive.format.logs.links import Link, LogSummary, compacted
from jobtape_archive.format.logs.segments import SegmentName, open_segment
from jobtape_archive.format.logs.splice import StoredLog
from jobtape_archive.store import blocking
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError


class Audit(NamedTuple):
    links: list[Link]  # of the segments that are there and sound; summaries are not believed
    damage: list[str]


def audit_log(store: Store, log: StoredLog, summaries: dict[str, LogSummary]) -> Audit:
    """Check one log. `summaries`, by writer, must have been read before it was listed."""
    audit = Audit([], [])
    chains = {writer: list(names) for writer, names in groupby(log.segments, lambda n: n.writer)}
    for writer in sorted({*chains, *summaries}):
        chain, summary = chains.get(writer, []), summaries.get(writer)
        present = {name.seq for name in chain}
        expected = max([summary.segments if summary else 0, *(seq + 1 for seq in present)])
        if len(present) < expected:
            first = next(seq for seq in range(expected) if seq not in present)
            audit.damage.append(
                f"{expected - len(present)} of the {expected} segments of writer {writer} are "
                f"missing, from number {first} on."
            )
        _audit_chain(store, chain, summary, audit)
    return audit


def _audit_chain(
    store: Store, chain: list[SegmentName], summary: LogSummary | None, audit: Audit
) -> None:
    before: tuple[SegmentName, str] | None = None
    blobs = blocking.in_order((store.get(name.key) for name in chain), ahead=8)
    for name, blob in zip(chain, blobs, strict=True):
        try:
            header, _, sha256 = open_segment(name.key, blob)
        except DamagedObjectError as error:
            audit.damage.append(str(error))
            continue
        if header.seq != name.seq:
            audit.damage.append(f"{name.key} holds segment {header.seq}.")
        elif before and before[0].seq == name.seq - 1 and before[1] != header.previous:
            audit.damage.append(f"{before[0].key} was altered: the next segment names another.")
        if summary and name.seq == summary.segments - 1 and sha256 != summary.last_sha256:
            audit.damage.append(f"{name.key} was altered: its writer's file names another.")
        audit.links[:] = compacted(audit.links + header.links)
        before = name, sha256
