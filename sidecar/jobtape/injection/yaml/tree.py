"""Reads a YAML document as kubectl does, and remembers where each value stands in the text."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import yaml

from jobtape.injection.fields import MAX_DEPTH, Path

MAX_ALIASES = 50_000
MAX_EXPANSION = 8 * 2**20  # characters that all the aliases stand for

_TOO_DEEP = f"it is nested deeper than the limit of {MAX_DEPTH} levels"
_TYPED_TAGS = (":int", ":float", ":bool", ":null", ":merge")
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_WORDS: dict[str, Any] = dict.fromkeys(["", "~", "null", "Null", "NULL"])
for _word, _meaning in [("y yes true on", True), ("n no false off", False)]:
    _WORDS |= dict.fromkeys(f"{_word} {_word.title()} {_word.upper()}".split(), _meaning)
_INTEGER = re.compile(
    r"[-+]?(0[xX][0-9a-fA-F]{1,16}|0[bB][01]{1,64}|0[oO][0-7]{1,22}|[1-9][0-9]{0,19})"
)
_OCTAL = re.compile(r"[-+]?0[0-7]{0,22}")
_FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,2})?")


class YamlError(Exception):
    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


class ChildNode(NamedTuple):
    key: "Node | None"  # None in a list
    value: "Node"


@dataclass(eq=False, slots=True)
class Node:
    """A YAML value, and where it stands in the text."""

    value: Any
    """Plain data, with aliases and merge keys resolved."""
    start: int
    end: int
    entries: list[ChildNode] | None = None
    opening: int = 0  # where the entries begin
    flow: bool = False
    target: "Node | None" = None  # of an alias
    is_merge_key: bool = False
    height: int = 0
    expansion: int = 0

    def find(self, path: Path) -> int:
        """Return the position of what a path leads to, or of its last step that exists."""
        node, position = self, self.start
        for step in path:
            entries = (node.target or node).entries or []
            steps = [at if key is None else key_of(key) for at, (key, _) in enumerate(entries)]
            if step not in steps:
                break
            key, node = entries[steps.index(step)]
            position = (key or node).start
        return position

    def repeated_key(self) -> str | None:
        keys = Counter(key_of(key) for key, _ in self.entries or [] if key)
        return next((key for key, times in keys.items() if times > 1), None)


@dataclass
class TreeParser:
    """Parses documents into Nodes. Use one for all the input, which shares the alias limits."""

    keeps_text: bool = False
    """Numbers and booleans stay as they are written."""
    keeps_entries: bool = True
    """Child nodes take most of the memory, and are needed only to edit or to locate an error."""
    aliases: int = 0
    expansion: int = 0
    _anchors: dict[str, Node] = field(default_factory=dict)

    def read(self, text: str) -> Node | None:
        self._anchors = {}
        parser: Any = _LOADER(text)
        try:
            parser.get_event()
            if isinstance(parser.get_event(), yaml.StreamEndEvent):
                return None
            node = self._node(parser, parser.get_event(), depth=0)
            parser.get_event()
            if not isinstance(event := parser.get_event(), yaml.StreamEndEvent):
                raise YamlError(
                    event.start_mark.index, "a second document begins with no --- before it"
                )
            return node
        except yaml.MarkedYAMLError as error:
            # An unclosed quote or bracket is noticed far below the place where it opens.
            context = error.context or ""
            is_unclosed = "flow" in context or "scanning a quoted" in context or "key" in context
            mark = error.context_mark if is_unclosed else error.problem_mark
            problem = _TOO_DEEP if "nesting" in str(error.problem) else f"{error.problem} {context}"
            raise YamlError(mark.index if mark else 0, problem.strip()) from None
        finally:
            parser.dispose()

    def _node(self, parser: Any, event: Any, depth: int) -> Node:
        node = Node(None, event.start_mark.index, event.end_mark.index)
        if isinstance(event, yaml.AliasEvent):
            self._resolve(node, event.anchor or "")
        elif isinstance(event, yaml.ScalarEvent):
            is_typed = not event.style if event.tag is None else event.tag.endswith(_TYPED_TAGS)
            node.value = plain_value(event.value) if is_typed else event.value
            if self.keeps_text and node.value is not None:
                node.value = event.value
            node.is_merge_key = is_typed and event.value == "<<"
        elif depth < MAX_DEPTH:
            self._fill(node, parser, event, depth)
        if depth + node.height >= MAX_DEPTH:
            raise YamlError(node.start, _TOO_DEEP)
        if event.anchor and not node.target:
            self._anchors[event.anchor] = node
        return node

    def _fill(self, node: Node, parser: Any, opening: Any, depth: int) -> None:
        is_mapping = isinstance(opening, yaml.MappingStartEvent)
        node.entries, node.opening, node.flow = [], node.end, bool(opening.flow_style)
        while not isinstance(event := parser.get_event(), yaml.CollectionEndEvent):
            key, value = None, self._node(parser, event, depth + 1)
            if is_mapping:
                if isinstance(value.value, dict | list):
                    raise YamlError(value.start, "a key must be text")
                key, value = value, self._node(parser, parser.get_event(), depth + 1)
            node.entries.append(ChildNode(key, value))
            node.height = max(node.height, value.height + 1)
            node.expansion += value.expansion
        node.end = event.end_mark.index if node.flow else node.entries[-1].value.end
        node.value = _mapping(node.entries) if is_mapping else [v.value for _, v in node.entries]
        if not self.keeps_entries:
            node.entries = None

    def _resolve(self, alias: Node, anchor: str) -> None:
        if not (target := self._anchors.get(anchor)):
            raise YamlError(alias.start, f"no anchor &{anchor} comes before this alias")
        alias.target, alias.value, alias.height = target, target.value, target.height
        alias.expansion = target.end - target.start + target.expansion
        self.aliases += 1
        self.expansion += alias.expansion
        if self.aliases > MAX_ALIASES or self.expansion > MAX_EXPANSION:
            limit = f"{MAX_ALIASES:,} aliases that stand for {MAX_EXPANSION >> 20} MiB in all"
            raise YamlError(alias.start, f"it is past the limit of {limit}")


def plain_value(text: str) -> Any:
    """Read an unquoted scalar as Kubernetes does, where 0644 is octal and `no` is false."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "+-.0123456789":
        return text
    digits = text.replace("_", "")
    if _OCTAL.fullmatch(digits):
        return int(digits, 8)
    if _INTEGER.fullmatch(digits):
        return int(digits, 0)
    return float(digits) if _FLOAT.fullmatch(digits) else text


def key_of(key: Node) -> str:
    """Return a key as text, which every key becomes on the way to JSON."""
    return key.value if isinstance(key.value, str) else str(key.value).lower()


def merged(value: Any) -> dict[str, Any]:
    """Return what `<<: value` brings. In a list, the earlier mapping wins."""
    sources = value if isinstance(value, list) else [value]
    return {key: inner for source in reversed(sources) for key, inner in source.items()}


def _mapping(entries: list[ChildNode]) -> dict[str, Any]:
    """Build a mapping as kubectl does: the later entry wins, even where it is a merge key."""
    mapping: dict[str, Any] = {}
    for key, node in entries:
        assert key
        if not key.is_merge_key:
            mapping[key_of(key)] = node.value
            continue
        try:
            mapping |= merged(node.value)
        except AttributeError:
            raise YamlError(key.start, "<< takes a mapping, or a list of mappings") from None
    return mapping
