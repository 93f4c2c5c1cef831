"""Checks every segment of a log against its checksum, its chain and its writer's summary."""

from dataclasses import dataclass, field

from jobtape_archive.format.logs.blocks import StoredSegment
from jobtape_archive.format.logs.chains import ChainReader, MissingSegmentsError
from jobtape_archive.format.logs.links import LinkSet
from jobtape_archive.format.logs.listing import ChainListing, StoredLog
from jobtape_archive.format.logs.segments import open_segment
from jobtape_archive.store.errors import DamagedObjectError


@dataclass
class Audit:
    """What a log's undamaged segments prove. The writers' summaries are not trusted."""

    links: LinkSet = field(default_factory=LinkSet)
    segments: int = 0
    damage: list[str] = field(default_factory=list)


def audit_log(log: StoredLog) -> Audit:
    """Check one log. Its writers' summaries must have been read before it was listed."""
    audit = Audit()
    for listing in log.chains:
        _ChainAudit(listing, audit).run()
    return audit


class _ChainAudit:
    def __init__(self, listing: ChainListing, audit: Audit) -> None:
        self._listing, self._audit = listing, audit
        # The last undamaged segment, and its hash.
        self._before: tuple[StoredSegment, str] | None = None

    def run(self) -> None:
        count = end = 0
        first_missing = None
        for stored in ChainReader(self._listing).read():
            if isinstance(stored, StoredSegment):
                first_missing = end if first_missing is None and stored.seq > end else first_missing
                count, end = count + 1, stored.seq + 1
                self._check(stored)
            elif not isinstance(stored, MissingSegmentsError):  # those are summed up below
                self._audit.damage.append(str(stored))
        self._audit.segments += count
        if count < (expected := max(self._listing.expected, end)):
            self._audit.damage.append(
                f"{expected - count} of the {expected} segments of writer {self._listing.writer} "
                f"are missing, from number {end if first_missing is None else first_missing} on."
            )

    def _check(self, stored: StoredSegment) -> None:
        damage, before, summary = self._audit.damage, self._before, self._listing.summary
        try:
            header, _, sha256 = open_segment(stored.name, stored.blob)
        except DamagedObjectError as error:
            damage.append(str(error))
            return
        if header.seq != stored.seq:
            damage.append(f"{stored.name} holds segment {header.seq}.")
        elif before and before[0].seq == stored.seq - 1 and before[1] != header.previous:
            damage.append(
                f"{before[0].name} was altered: its checksum differs from the one that the next "
                "segment recorded."
            )
        if summary and stored.seq == summary.segments - 1 and sha256 != summary.last_sha256:
            damage.append(
                f"{stored.name} was altered: its checksum differs from the one that its writer "
                "recorded."
            )
        self._audit.links.add(header.links)
        self._before = stored, sha256
