"""Finds what changed between two attempts, ignoring values that change in every run."""

from collections.abc import Iterator
from typing import NamedTuple, get_args

import msgspec

from jobtape_archive.common.names import natural_key
from jobtape_archive.model.replicas import replica_type
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.usage import usage_rows
from jobtape_reader.runs.traits import Place, Section, Specs, Traits, Value, specs_of

_NOTABLE_SHARE = 0.2  # of the greater peak; a smaller difference is noise
_NOTABLE = {"memory_bytes": 32 * 2**20, "gpu_memory_bytes": 32 * 2**20, "cpu_cores": 0.5}
_KNOWN_WITHOUT_A_SPEC = {("image", "image"), ("resources", "limits.memory"), ("replicas", "count")}


class Change(msgspec.Struct, kw_only=True, frozen=True):
    """One row of `jobtape diff`. Its fields are those of the JSON."""

    section: Section
    replica: str | None = None  # its type
    container: str | None = None
    name: str
    before: object  # None if it was not there
    after: object


class Diff(NamedTuple):
    changes: list[Change]
    in_short: list[Change]  # the same, with RUN for the run's own name in a command
    notes: list[str]  # what could not be compared
    damaged: list[DamagedObjectError]


def diff(before: RunRecord, after: RunRecord, signatures: SignatureSet | None = None) -> Diff:
    old, new = specs_of(before), specs_of(after)
    old.traits.update(_peaks(before))
    new.traits.update(_peaks(after))
    new = _renamed_like(new, old)
    changes = [*_outcome(before, after, signatures), *_changes(old, new), *_nodes(before, after)]
    changes.sort(key=lambda change: get_args(Section).index(change.section))
    notes = [
        f"The spec of {run.full_name} was not recorded, so its command, environment and most of "
        "its resources are not compared. To record the spec, give the sidecar --monitor-spec."
        for run, specs in ((before, old), (after, new))
        if not (specs.recorded or run.pods[-1].info.command)
    ]
    damaged = [*before.damaged, *after.damaged, *old.damaged, *new.damaged]
    in_short = [_in_short(change, old.traits, new.traits) for change in changes]
    return Diff(changes, in_short, list(dict.fromkeys(notes)), damaged)


def _in_short(change: Change, old: Traits, new: Traits) -> Change:
    place = Place(change.section, change.replica, change.container, change.name)
    if change.section != "command" or place not in old or place not in new:
        return change
    return msgspec.structs.replace(change, before=old[place].compared, after=new[place].compared)


def _outcome(
    before: RunRecord, after: RunRecord, signatures: SignatureSet | None
) -> Iterator[Change]:
    old, new = why(before, signatures), why(after, signatures)
    names = [
        "status",
        "category",
        "exit_code",
        *["key_line"] * (old.fingerprint != new.fingerprint),
    ]
    for name in names:
        if (was := getattr(old, name)) != (now := getattr(new, name)):
            yield Change(section="outcome", name=name, before=was, after=now)


def _nodes(before: RunRecord, after: RunRecord) -> Iterator[Change]:
    old, new = (
        sorted({x.state.node for x in run.pods if x.state and x.state.node}, key=natural_key)
        for run in (before, after)
    )
    if old != new:
        yield Change(section="nodes", name="nodes", before=old, after=new)


def _peaks(run: RunRecord) -> Traits:
    """Return the highest use by any replica of each type."""
    peaks: dict[Place, float] = {}
    for row in usage_rows(run):
        found = [("memory_bytes", row.memory_peak_bytes), ("cpu_cores", row.cpu_peak_cores)]
        found += (("gpu_memory_bytes", gpu.memory_peak_bytes) for gpu in row.gpus)
        for name, peak in found:
            place = Place("peak", replica_type(row.replica), row.container, name)
            if peak is not None:
                peaks[place] = max(peak, peaks.get(place, 0))
    return {place: Value(peak, peak) for place, peak in peaks.items()}


def _renamed_like(new: Specs, old: Specs) -> Specs:
    """Match up a renamed container, if each side has exactly one that the other lacks.

    A container is often named after its job, so its name may differ between two runs.
    """
    was, now = ({place.container for place in x.traits} - {None} for x in (old, new))
    if len(was - now) != 1 or len(now - was) != 1:
        return new
    names = {(now - was).pop(): (was - now).pop()}
    traits = new.traits.items()
    return new._replace(
        traits={x._replace(container=names.get(x.container, x.container)): v for x, v in traits}
    )


def _changes(old: Specs, new: Specs) -> Iterator[Change]:
    holders = [{place[1:3] for place in each.traits} for each in (old, new)]
    for place in dict.fromkeys([*old.traits, *new.traits]):
        was, now = old.traits.get(place), new.traits.get(place)
        if not all(place[1:3] in each for each in holders):
            # If one side lacks a whole container or replica type, only one row reports that.
            is_change = place.section == "replicas" or place.name == "image"
        elif was and now:
            is_change = _differs(place, was, now)
        else:
            is_known = place.replica in old.recorded & new.recorded
            is_known |= (place.section, place.name) in _KNOWN_WITHOUT_A_SPEC
            is_change = is_known and place.section != "peak" and place.name != "digest"
        if is_change:
            before, after = (each.shown if each else None for each in (was, now))
            yield Change(**place._asdict(), before=before, after=after)


def _differs(place: Place, was: Value, now: Value) -> bool:
    a, b = was.compared, now.compared
    if place.section == "peak" and isinstance(a, int | float) and isinstance(b, int | float):
        return abs(a - b) >= max(_NOTABLE_SHARE * max(a, b), _NOTABLE[place.name])
    return was.shown != now.shown and (a != b or a is None)
