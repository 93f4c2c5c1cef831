"""Decides whether a checkpoint on disk may be published, and on what evidence. No I/O."""

from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from types import MappingProxyType
from typing import NamedTuple

from jobtape_archive.format.checkpoints.naming import counters
from jobtape_archive.format.files.entry import FileEntry
from jobtape_archive.format.files.summary import Basis, NotStored, changing
from jobtape_archive.model.trainers import Layout
from jobtape_monitors.files.checkpoints.contents import State
from jobtape_monitors.files.checkpoints.file_set import FileSet
from jobtape_monitors.files.file_status import Stat
from jobtape_monitors.files.settling import LONG_SETTLE_SECONDS, Ending

_SAME_MOMENT_NS = 100_000_000  # a folder's time moves when the marker is put in it
_LONG_STALL = 300  # seconds for which a save may wait on its slowest rank


class Totals(NamedTuple):
    """A checkpoint's count of files, and its bytes."""

    files: int
    size: int

    @classmethod
    def of(cls, found: FileSet) -> "Totals":
        return cls(len(found.files), found.size)


class Evidence(NamedTuple):
    """What is known of one checkpoint on disk."""

    found: FileSet
    quiet: float = 0  # seconds since it last changed
    earlier: Mapping[str, FileEntry] = MappingProxyType({})  # what it held when stored or restored
    expected: Totals | None = None  # the totals of the checkpoint before it
    followed: bool = False  # the job went on to write another
    overtaken_by: Totals | None = None  # the totals of a later checkpoint that the pointer names
    inherited: bool = False  # an earlier job left it on the volume
    is_ahead: bool = False  # its mtime is in the future, so later changes get earlier mtimes
    zips: State = "unknown"
    marker: State = "unknown"
    markers_had_content: bool = False  # in earlier saves
    steady: Callable[[int], int] = int  # undoes the steps of the clock in a file's time


class Rules(NamedTuple):
    """What the settings say about when this replica's checkpoints are finished."""

    layout: Layout
    settle: float
    one_of_many: bool  # the marker may be on another replica
    leads: bool  # this replica is the first writer, which usually has the marker


def readiness_of(
    evidence: Evidence, rules: Rules, ending: Ending, has_marked: bool
) -> Basis | NotStored:
    """Return the basis on which a checkpoint may be published now, or why it may not."""
    found, layout = evidence.found, rules.layout
    if evidence.inherited:  # its writer may have been killed, so being unchanged proves nothing
        evidence, ending = evidence._replace(quiet=0), "failed"
    if is_marked_incomplete(found, layout):
        return _unfinished(
            found, f"it contains {layout.incomplete}, so the trainer has not finished saving it"
        )
    if layout.markers:
        verdict = _with_markers(evidence, rules, ending, has_marked)
    elif layout.pointer:
        verdict = _with_a_pointer(evidence, rules, ending, has_marked)
    elif layout.zip_is_proof and evidence.zips == "whole":
        verdict = "marker"
    else:
        verdict = _by_settling(evidence, rules, ending)
    if evidence.zips == "cut" and verdict in ("settled", "shard", "exit"):
        return changing(found.name) if ending == "running" else "doubtful"
    return verdict


def unchanged(found: Stat, entry: FileEntry | None) -> bool:
    if entry is None or found.mtime_ns != entry.mtime_ns:
        return False
    return entry.link is not None or found.size == entry.size


def is_marked_incomplete(found: FileSet, layout: Layout) -> bool:
    return f"{found.name}/{layout.incomplete}" in found.files if layout.incomplete else False


def marker_of(found: FileSet, layout: Layout) -> str | None:
    """Return the path of a checkpoint's marker. Of several that a glob matches, the newest."""
    for marker in layout.markers:
        if (path := f"{found.name}/{marker}") in found.files:
            return path
        start = len(found.name) + 1 if found.name in found.folders else found.name.rfind("/") + 1
        if matching := [p for p in found.files if "*" in marker and fnmatchcase(p[start:], marker)]:
            return max(matching, key=lambda path: found.files[path].mtime_ns)
    return None


def has_marked_pieces(found: FileSet, layout: Layout) -> bool:
    """Tell whether it is made of folders that each have a marker, as step-5/model does."""
    split = [path.rpartition("/") for path in found.files]
    pieces = {folder for folder, _, name in split for g in layout.contains if fnmatchcase(name, g)}
    return bool(pieces) and pieces <= {f for f, _, name in split if name in layout.markers}


def is_smaller(found: FileSet, expected: Totals | None) -> bool:
    return expected is not None and (
        len(found.files) < expected.files
        or found.size < expected.size - min(expected.size // 1000, 4096)
    )


def _with_markers(
    evidence: Evidence, rules: Rules, ending: Ending, has_marked: bool
) -> Basis | NotStored:
    found, layout = evidence.found, rules.layout
    marker = marker_of(found, layout)
    # A trainer may begin a save with the file that its older releases ended one with.
    is_only_begun = len(found.files) == 1 and marker != f"{found.name}/{layout.markers[0]}"
    if marker and evidence.marker == "cut":
        return _unfinished(found, f"its marker {marker.rpartition('/')[2]} is only partly written")
    if marker and not (is_only_begun and len(layout.markers) > 1):
        return _by_marker(evidence, layout, marker, found.files[marker], ending)
    if has_marked_pieces(found, layout):  # nothing tells whether another piece is to come
        return _by_settling(evidence, rules, ending)
    is_shard = rules.one_of_many and not has_marked
    shard = _as_a_shard(evidence, rules, ending) if is_shard else None
    return shard or _unfinished(found, f"it has no {layout.markers[0]}")


def _with_a_pointer(
    evidence: Evidence, rules: Rules, ending: Ending, has_marked: bool
) -> Basis | NotStored:
    found, pointer = evidence.found, evidence.found.declared_pointer
    not_named = _unfinished(
        found, f"no pointer file `{rules.layout.pointer}` in the same folder names it"
    )
    is_shard = rules.one_of_many and not has_marked
    if pointer and pointer.is_exact:
        verdict = _by_marker(evidence, rules.layout, pointer.path, pointer.status, ending)
        if verdict == "marker" or not is_shard:
            return verdict
    elif evidence.overtaken_by and not is_smaller(found, evidence.overtaken_by):
        return "settled"
    if is_shard:
        return _as_a_shard(evidence, rules, ending) or not_named
    if not pointer and has_marked:  # it lies apart from the saves that the trainer resumes from
        return "doubtful" if ending == "succeeded" else not_named
    # Some jobs save with no pointer.
    has_waited = ending == "running" and evidence.quiet >= _LONG_STALL
    is_left = not pointer and (evidence.followed or has_waited)
    if (is_left or ending == "succeeded") and not is_smaller(found, evidence.expected):
        return "settled"
    return not_named


def _as_a_shard(evidence: Evidence, rules: Rules, ending: Ending) -> Basis | None:
    expected = evidence.expected
    if evidence.followed and expected and len(evidence.found.files) < expected.files:
        return None  # the trainer has begun to delete it
    if ending != "running":
        return "exit" if ending == "succeeded" else "shard"
    is_quiet = evidence.quiet >= (LONG_SETTLE_SECONDS if rules.leads else rules.settle)
    return "shard" if is_quiet else None


def _by_marker(
    evidence: Evidence, layout: Layout, marker: str, mark: Stat, ending: Ending
) -> Basis | NotStored:
    found, earlier, steady = evidence.found, evidence.earlier, evidence.steady
    needed = {p: file for p, file in found.files.items() if not _may_follow(p, found, layout)}
    late = {path for path, file in needed.items() if steady(file.mtime_ns) > steady(mark.mtime_ns)}
    rewriting = False
    if was := earlier.get(marker):
        changed = {p for p in needed.keys() & earlier if not unchanged(needed[p], earlier[p])}
        covered_by_marker = {path for path in changed if earlier[path].mtime_ns <= was.mtime_ns}
        rewriting = bool(changed if unchanged(mark, was) else late & covered_by_marker)
    is_empty = not mark.size and (layout.marker_has_content or evidence.markers_had_content)
    if not (late or rewriting or is_empty or _may_be_deleted(evidence, layout, mark)):
        return "marker"
    wait = (
        _LONG_STALL if not was and _may_be_rewritten(evidence, late, mark) else LONG_SETTLE_SECONDS
    )
    if not rewriting and (evidence.quiet >= wait or ending == "succeeded"):
        return "settled"
    why = "its marker is empty" if is_empty else "it was changed after its marker was written"
    return _unfinished(found, why)


def _may_be_rewritten(evidence: Evidence, late: set[str], mark: Stat) -> bool:
    """Tell, with no earlier save to go by, whether a name is being saved again in place.

    A file that is added moves its folder's time too. One that is rewritten does not.
    """
    found, steady = evidence.found, evidence.steady
    marked = steady(mark.mtime_ns) + _SAME_MOMENT_NS
    parents = (
        path.rpartition("/")[0] for path in late if steady(found.files[path].mtime_ns) > marked
    )
    folders = filter(None, map(found.folders.get, parents))
    return not counters(found.name) and any(steady(each.mtime_ns) <= marked for each in folders)


def _may_follow(path: str, found: FileSet, layout: Layout) -> bool:
    return any(fnmatchcase(path[len(found.name) + 1 :], glob) for glob in layout.afterwards)


def _may_be_deleted(evidence: Evidence, layout: Layout, mark: Stat) -> bool:
    """Tell whether the trainer may be deleting the checkpoint: a file has gone since the marker."""
    found, expected = evidence.found, evidence.expected
    if evidence.is_ahead and expected and len(found.files) < expected.files:
        return True
    added = (f for p, f in found.folders.items() if _may_follow(p, found, layout))
    marked = max(evidence.steady(each.ctime_ns) for each in (mark, *added)) + _SAME_MOMENT_NS
    if all(evidence.steady(folder.mtime_ns) <= marked for folder in found.folders.values()):
        return False
    # Trainers delete old saves, but only tidy up in the newest.
    if evidence.followed:
        return not (layout.incomplete and expected and len(found.files) >= expected.files)
    if expected:
        return len(found.files) < expected.files
    return not (layout.incomplete and counters(found.name))


def _by_settling(evidence: Evidence, rules: Rules, ending: Ending) -> Basis | NotStored:
    found, expected, earlier = evidence.found, evidence.expected, evidence.earlier
    looks_cut = is_smaller(found, expected) or _is_half_rewritten(evidence, ending)
    settle = LONG_SETTLE_SECONDS if looks_cut else rules.settle
    if ending == "succeeded" or evidence.quiet >= settle:
        return "settled"
    if ending == "running":
        return changing(found.name)
    # A rewrite in place has its full size from the start, so its size says little.
    size_tells = expected is not None and (ending == "unknown" or not earlier)
    return "settled" if not looks_cut and (size_tells or evidence.followed) else "doubtful"


def _is_half_rewritten(evidence: Evidence, ending: Ending) -> bool:
    """Tell whether a rewrite in place has yet to reach the file that came last the time before."""
    files = evidence.found.files
    earlier = {path: entry for path, entry in evidence.earlier.items() if path in files}
    if all(unchanged(files[path], entry) for path, entry in earlier.items()):
        return False
    ended = max(entry.mtime_ns for entry in earlier.values())
    came_last = [path for path, entry in earlier.items() if entry.mtime_ns == ended]
    if any(unchanged(files[path], earlier[path]) for path in came_last):
        return True
    # Files that are written in parallel finish in any order, so this counts only once the job has
    # ended.
    times = {path: evidence.steady(file.mtime_ns) for path, file in files.items()}
    return ending != "running" and max(map(times.__getitem__, came_last)) < max(times.values())


def _unfinished(found: FileSet, detail: str) -> NotStored:
    return NotStored(path=found.name, reason="unfinished", detail=detail)
