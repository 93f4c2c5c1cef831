"""Decides which of a folder's entries make one save. No I/O."""

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from stat import S_ISDIR
from typing import NamedTuple

from jobtape_archive.format.checkpoints.naming import common_name, names_a_role, save_key
from jobtape_archive.model.trainers import Layout
from jobtape_monitors.files.file_status import Stat

_A_SAVE_OF_ITS_OWN = re.compile(r"\d|best|last|latest|final|prev|old|backup|bak")
_LONGEST_GAP_SECONDS = 2
_SLOWEST_WRITE = 20 * 2**20  # bytes a second


class Siblings(NamedTuple):
    """The entries of one save."""

    name: str
    members: list[str]
    key: str | None  # what they share; None if they are known by a folder's name


def saves_among(entries: Mapping[str, Stat], layout: Layout) -> Iterator[Siblings]:
    """Yield each save. A folder that has a marker or a pointer is a save by itself."""
    by_key: dict[str, list[str]] = {}
    for name in sorted(entries):
        by_key.setdefault(save_key(name), []).append(name)
    if not layout.zip_is_proof:
        _join_those_written_together(by_key, entries)
    folders_join = not (layout.markers or layout.pointer or layout.contains)
    for key, names in by_key.items():
        folders = (name for name in names if S_ISDIR(entries[name].mode))
        alone = [name for name in folders if not (folders_join and names_a_role(name))]
        if folders_join and len(alone) == 1:  # step-5/, with step-5.json if there is one
            yield Siblings(alone[0], names, None)
            continue
        yield from (Siblings(name, [name], None) for name in alone)
        if rest := sorted(set(names).difference(alone)):
            yield Siblings(common_name(rest), rest, key)


def _join_those_written_together(by_key: dict[str, list[str]], entries: Mapping[str, Stat]) -> None:
    """Group files by write time where names do not tell: actor.pt and critic.pt, or ckpt_5_0/_1."""
    families: dict[str, list[str]] = {}
    for key, names in by_key.items():
        if any(S_ISDIR(entries[name].mode) for name in names):
            continue
        if not _A_SAVE_OF_ITS_OWN.search(key):
            families.setdefault("", []).append(key)
        elif ranked := re.fullmatch(r"([\d-]+)-\d+", key):
            families.setdefault(ranked[1], []).append(key)
    for family, keys in families.items():
        are_ranks = set(keys) == {f"{family}-{rank}" for rank in range(len(keys))}
        files = [entries[name] for key in keys for name in by_key[key]]
        if len(keys) > 1 and (are_ranks or not family) and _follow_each_other(files):
            names = [name for key in keys for name in by_key.pop(key)]
            by_key[family] = sorted([*by_key.get(family, ()), *names])


def _follow_each_other(files: list[Stat]) -> bool:
    """Tell whether the mtimes allow that the files were written one right after another."""
    in_order = sorted(files, key=lambda file: file.mtime_ns)
    return all(
        (b.mtime_ns - a.mtime_ns) / 1e9 <= _LONGEST_GAP_SECONDS + b.size / _SLOWEST_WRITE
        for a, b in pairwise(in_order)
    )
