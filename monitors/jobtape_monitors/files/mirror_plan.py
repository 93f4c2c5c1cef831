"""What to do with each changed file. No I/O."""

import stat
from typing import NamedTuple

from jobtape_archive.format.files.manifest import FileEntry, State
from jobtape_monitors.files.options import OutputOptions
from jobtape_monitors.files.scan import Stat
from jobtape_monitors.files.settling import PATIENCE, Ending, Watch, looks_cut


class Copy(NamedTuple):
    path: str
    found: Stat
    state: State
    spares: FileEntry | None = None  # the whole copy that this one is stored beside
    trusted: bool = False  # doubtful, but more likely finished than cut


def plan_copy(
    path: str,
    found: Stat,
    stored: FileEntry | None,
    watch: Watch,
    *,
    now: float,
    options: OutputOptions,
    ending: Ending,
) -> Copy | None:
    """None: leave it for a later pass."""
    if ending == "succeeded" or not stat.S_ISREG(found.mode):
        return Copy(path, found, "whole")
    whole = stored if stored and stored.sha256 and stored.state == "whole" else None
    cut = whole is not None and looks_cut(found.size, whole.size)
    if watch.quiet(path, found.stamp, found.size, found.mtime_ns, now) >= (
        PATIENCE if cut else options.settle_seconds
    ):
        return Copy(path, found, "whole")
    if ending != "running":
        return Copy(path, found, "doubtful", whole, trusted=ending == "unknown" and not cut)
    sighting = watch.see(path, found.stamp, found.size, now)
    if sighting.grew and now - sighting.first >= found.size / options.partial_rate:
        return Copy(path, found, "partial", whole)
    return None
