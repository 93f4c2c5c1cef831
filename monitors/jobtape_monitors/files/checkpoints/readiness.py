"""Whether a checkpoint on disk may be published, and on what basis. No I/O."""

from collections.abc import Mapping
from typing import NamedTuple

from jobtape_archive.format.files.manifest import FileEntry
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.format.files.summary import Basis, NotStored, changing
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.settling import LONG_SETTLE_SECONDS, Ending

_SAME_MOMENT_NS = 100_000_000  # a folder's time moves when the marker is put in it


class Totals(NamedTuple):
    """A checkpoint's count of files, and its bytes."""

    files: int
    size: int


class Evidence(NamedTuple):
    """What is known of one checkpoint on disk."""

    found: FileSet
    quiet: float  # seconds since it last changed
    earlier: Mapping[str, FileEntry]  # what this name held when it was stored or restored
    expected: Totals | None  # of the checkpoint before it
    followed: bool  # the job went on to write another
    inherited: bool  # an earlier job left it on the volume


class Rules(NamedTuple):
    """What the settings say about when this replica's checkpoints are finished."""

    marker: str | None
    settle: float
    one_of_many: bool  # the marker may be on another replica
    leads: bool  # it is the first writer, which usually has the marker


def readiness_of(
    evidence: Evidence, rules: Rules, ending: Ending, has_marked: bool
) -> Basis | NotStored:
    """Return the basis on which a checkpoint may be published now, or why it may not."""
    found = evidence.found
    if evidence.inherited:  # its writer may have been killed, so its quiet proves nothing
        evidence, ending = evidence._replace(quiet=0), "failed"
    if not rules.marker:
        return _by_settling(evidence, rules, ending)
    marker = to_path(f"{to_name(found.name)}/{rules.marker}")
    if marker in found.files:
        return _by_marker(evidence, marker, ending)
    if rules.one_of_many and not has_marked:
        if ending != "running":
            return "exit" if ending == "succeeded" else "shard"
        if evidence.quiet >= (LONG_SETTLE_SECONDS if rules.leads else rules.settle):
            return "shard"
    return _unfinished(found, f"it has no {rules.marker}")


def unchanged(found: Stat, entry: FileEntry | None) -> bool:
    if entry is None or found.mtime_ns != entry.mtime_ns:
        return False
    return entry.link is not None or found.size == entry.size


def _by_marker(evidence: Evidence, marker: str, ending: Ending) -> Basis | NotStored:
    found, earlier = evidence.found, evidence.earlier
    mark = found.files[marker]
    late = [path for path, file in found.files.items() if file.mtime_ns > mark.mtime_ns]
    # A later time on a folder can mean that the trainer has begun to delete it.
    touched = any(f.mtime_ns > mark.ctime_ns + _SAME_MOMENT_NS for f in found.folders.values())
    if not late and not touched:
        return "marker"
    was = earlier.get(marker)
    rewriting = was is not None and any(
        unchanged(mark, was) or earlier[path].mtime_ns <= was.mtime_ns
        for path in late
        if path in earlier and not unchanged(found.files[path], earlier[path])
    )
    if not rewriting and (evidence.quiet >= LONG_SETTLE_SECONDS or ending == "succeeded"):
        return "settled"
    return _unfinished(found, "it was changed after its marker was written")


def _by_settling(evidence: Evidence, rules: Rules, ending: Ending) -> Basis | NotStored:
    found, expected = evidence.found, evidence.expected
    smaller = expected is not None and (
        len(found.files) < expected.files
        or found.size < expected.size - min(expected.size // 1000, 4096)
    )
    if ending == "succeeded" or evidence.quiet >= (
        LONG_SETTLE_SECONDS if smaller else rules.settle
    ):
        return "settled"
    if ending == "running":
        return changing(found.name)
    # A rewrite in place has its full size from the start, so its size says little.
    size_tells = expected is not None and (ending == "unknown" or not evidence.earlier)
    return "settled" if not smaller and (size_tells or evidence.followed) else "doubtful"


def _unfinished(found: FileSet, detail: str) -> NotStored:
    return NotStored(path=found.name, reason="unfinished", detail=detail)
