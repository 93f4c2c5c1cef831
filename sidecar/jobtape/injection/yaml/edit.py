"""Edits a YAML document's text as little as possible, so that it parses to a new value.

Unchanged parts keep their bytes, and so their comments, order and quoting. An alias is kept only if
its anchor still has the value that belongs there. Otherwise the value is written out.
"""

import re
from collections import defaultdict, deque
from typing import Any, NamedTuple

from jobtape.injection.yaml import write
from jobtape.injection.yaml.tree import ChildNode, Node, key_of, merged
from jobtape_archive.model.fields import dig

_DROP, _GONE = object(), object()
_TO_THE_DASH = re.compile(r"(?:\s|#[^\n]*+)*+")


class _New(NamedTuple):
    key: str | None
    value: Any


class _Old(NamedTuple):
    at: int
    value: Any  # or _DROP


_Plan = list[_New | _Old]


def edit(text: str, root: Node, value: Any) -> str:
    """Return the document's text, changed so that it means this value."""
    editor = _Editor(text)
    if not editor.change(root, value):
        return write.block(value, 0) + "\n"
    return "".join([*editor.pieces, text[editor.position :]])


class _Editor:
    """Goes through the document once, from top to bottom."""

    def __init__(self, text: str) -> None:
        self.text, self.position = text, 0
        self.pieces: list[str] = []
        self.meanings: dict[Node, Any] = {}  # the new value of each node that was kept so far

    def change(self, node: Node, value: Any) -> bool:
        """Edit the node in place, or return False if it has to be written anew."""
        if node.target:
            return bool(self.meanings.get(node.target, _GONE) == value)
        if not node.entries or type(value) is not type(node.value):
            if value != node.value:
                return False
        else:
            is_list = isinstance(value, list)
            plan = _list_plan(node, value) if is_list else self._mapping_plan(node, value)
            if not (self._in_flow if node.flow else self._in_block)(node, node.entries, plan):
                return False
        self.meanings[node] = value
        return True

    def _mapping_plan(self, node: Node, value: dict[str, Any]) -> _Plan:
        plan: _Plan = []
        own: set[str] = set()
        inherited: dict[str, Any] = {}
        for index, (key, inner) in enumerate(node.entries or []):
            assert key
            if not key.is_merge_key:
                own.add(name := key_of(key))
                plan.append(_Old(index, value.get(name, _DROP)))
                continue
            meaning = self._meaning(inner)
            brought = {} if meaning is _GONE else merged(meaning)
            fits = meaning is not _GONE and all(
                name in value and (name not in own or value[name] == each)
                for name, each in brought.items()
            )
            plan.append(_Old(index, meaning if fits else _DROP))
            inherited |= brought if fits else {}
        missing = (name for name in value if name not in own)
        return plan + [_New(k, value[k]) for k in missing if inherited.get(k, _GONE) != value[k]]

    def _meaning(self, source: Node) -> Any:
        """Return the value that a merge key refers to, after the edits so far."""
        if source.target:
            return self.meanings.get(source.target, _GONE)
        if not isinstance(source.value, list):
            return source.value
        meanings = [self._meaning(inner) for _, inner in source.entries or []]
        return _GONE if any(each is _GONE for each in meanings) else meanings

    def _in_block(self, node: Node, entries: list[ChildNode], plan: _Plan) -> bool:
        starts = self._entry_starts(node, entries)
        first_line = self._line_start(starts[0])
        column = starts[0] - first_line
        shares_its_line = bool(self.text[first_line : starts[0]].strip())
        if not any(map(_is_kept, plan)) or (shares_its_line and not _is_kept(plan[0])):
            return False
        at = self._above_comments(first_line)
        for step in plan:
            if isinstance(step, _New):
                self._put(at, at, " " * column + write.block_entry(*step, column) + "\n")
                continue
            (key, inner), start = entries[step.at], starts[step.at]
            at = self._line_end(inner.end)
            if step.value is _DROP:
                self._put(self._line_start(start), at, "")
                continue
            if key:
                self.meanings[key] = key.value
            if not self.change(inner, step.value):
                after = write.after_key(step.value, column)
                new = f":{after}" if key else write.block_entry(None, step.value, column)
                ends_its_line = self.text[inner.end - 1] == "\n"
                self._put(key.end if key else start, inner.end - ends_its_line, new)
        return True

    def _in_flow(self, node: Node, entries: list[ChildNode], plan: _Plan) -> bool:
        if not any(map(_is_kept, plan)):
            return False
        starts = [(key or inner).start for key, inner in entries]
        at = None  # the end of the entry before, once one is kept
        ahead = 0
        for step in plan:
            if isinstance(step, _New):
                where, new = starts[ahead] if at is None else at, write.flow_entry(*step)
                self._put(where, where, f"{new}, " if at is None else f", {new}")
                continue
            key, inner = entries[step.at]
            if step.value is _DROP and at is None:
                self._put(starts[step.at], starts[ahead := step.at + 1], "")
                continue
            if step.value is _DROP:
                self._put(at or 0, inner.end, "")
            elif not self.change(inner, step.value):
                new = write.flow(step.value)
                self._put(key.end if key else inner.start, inner.end, f": {new}" if key else new)
            at = inner.end
        return True

    def _entry_starts(self, node: Node, entries: list[ChildNode]) -> list[int]:
        if isinstance(node.value, dict):
            return [key.start for key, _ in entries if key]
        # A list that is not indented opens after its first dash, any other before it.
        first = node.opening - (self.text[node.opening] != "-")
        gaps = (_TO_THE_DASH.match(self.text, inner.end) for _, inner in entries[:-1])
        return [first, *(gap.end() for gap in gaps if gap)]

    def _put(self, start: int, end: int, new: str) -> None:
        self.pieces += [self.text[self.position : start], new]
        self.position = end

    def _line_start(self, position: int) -> int:
        return self.text.rfind("\n", 0, position) + 1

    def _line_end(self, position: int) -> int:
        return self.text.index("\n", position - 1) + 1

    def _above_comments(self, line: int) -> int:
        """Return where the comments above a line begin. They stay with the entry below them."""
        while line and self.text[(above := self._line_start(line - 1)) : line].lstrip()[:1] == "#":
            line = above
        return line


def _is_kept(step: _New | _Old) -> bool:
    return isinstance(step, _Old) and step.value is not _DROP


def _list_plan(node: Node, items: list[Any]) -> _Plan:
    places: dict[str, deque[int]] = defaultdict(deque)
    for index, item in enumerate(node.value):
        places[_identity(item)].append(index)
    plan: _Plan = []
    done = 0
    for item in items:
        candidates = places[_identity(item)]
        while candidates and candidates[0] < done:
            candidates.popleft()
        if not candidates:
            plan.append(_New(None, item))
            continue
        index = candidates.popleft()
        plan += [*(_Old(each, _DROP) for each in range(done, index)), _Old(index, item)]
        done = index + 1
    return plan + [_Old(each, _DROP) for each in range(done, len(node.value))]


def _identity(item: Any) -> str:
    if not isinstance(item, dict):
        return repr(item)
    return repr([item.get("kind"), item.get("name"), dig(item, "metadata", "name")])
