"""Puts each change that `diff` found into a few words."""

import json
from collections.abc import Sequence
from difflib import SequenceMatcher

from jobtape_archive.common.printable import one_line
from jobtape_archive.common.sizes import format_size
from jobtape_reader.query.text import truncated
from jobtape_reader.runs.diff import Change

_LONGEST_VALUE = 160
_MOST_WORDS = 5000  # of a command whose words are compared one by one
_NODES_SHOWN = 6
_PEAKS = {"memory_bytes": "memory", "gpu_memory_bytes": "GPU memory", "cpu_cores": "CPU"}


def changes_in_words(changes: list[Change]) -> list[tuple[str, str, str]]:
    """Return the subject, the old value and the new value of each change, as text."""
    places = {(change.replica, change.container) for change in changes if change.container}
    shows_places = len(places) > 1 or len({x.replica for x in changes if x.replica}) > 1
    return [(_subject(change, shows_places), *_values(change)) for change in changes]


def _subject(change: Change, shows_places: bool) -> str:
    name = _PEAKS[change.name] if change.section == "peak" else change.name
    is_implied = name == change.section or change.section == "replicas"
    subject = change.section if is_implied else f"{change.section} {name}"
    place = "/".join(filter(None, (change.replica, change.container)))
    return one_line(f"{subject} ({place})" if place and shows_places else subject)


def _values(change: Change) -> tuple[str, str]:
    old, new = change.before, change.after
    if isinstance(old, list) and isinstance(new, list):
        if change.section == "nodes":
            return _nodes_only_in(old, new), _nodes_only_in(new, old)
        if change.section == "command":
            return _changed_words(" ".join(old).split(), " ".join(new).split())
    if isinstance(old, str) and isinstance(new, str) and len(old + new) > 2 * _LONGEST_VALUE:
        return _changed_words(old.split(), new.split())
    return _text(change, old), _text(change, new)


def _text(change: Change, value: object) -> str:
    if value is None:
        return "(none)"
    if isinstance(value, int) and change.section == "peak" and change.name.endswith("_bytes"):
        return format_size(value)
    return _shortened(value if value and isinstance(value, str) else json.dumps(value))


def _nodes_only_in(nodes: Sequence[str], others: Sequence[str]) -> str:
    shared = set(nodes) & set(others)
    own = [node for node in nodes if node not in shared]
    parts = own[:_NODES_SHOWN]
    parts += [f"{len(own) - _NODES_SHOWN} more"] * (len(own) > _NODES_SHOWN)
    parts += [f"{len(shared)} in both"] * bool(shared)
    return ", ".join(parts) or "(none)"


def _changed_words(old: list[str], new: list[str]) -> tuple[str, str]:
    """Return the words that differ, each with the word on either side of it."""
    groups = []
    if len(old) + len(new) <= _MOST_WORDS:
        groups = list(SequenceMatcher(None, old, new).get_grouped_opcodes(1))
    if not groups:
        return _shortened(" ".join(old)), _shortened(" ".join(new))
    return (
        _excerpts(old, [(group[0][1], group[-1][2]) for group in groups]),
        _excerpts(new, [(group[0][3], group[-1][4]) for group in groups]),
    )


def _excerpts(words: list[str], spans: list[tuple[int, int]]) -> str:
    text = " ... ".join(_shortened(" ".join(words[start:end])) for start, end in spans)
    return "... " * (spans[0][0] > 0) + text + " ..." * (spans[-1][1] < len(words))


def _shortened(text: str) -> str:
    return truncated(text, _LONGEST_VALUE)
