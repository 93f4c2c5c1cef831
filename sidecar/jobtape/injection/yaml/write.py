"""Writes plain data as YAML that YAML 1.1 and 1.2 parsers read in the same way."""

import json
import re
from typing import Any

from jobtape.injection.yaml.tree import plain_value

_SAFE_UNQUOTED = re.compile(r"([A-Za-z/]|--[a-z]|\d+[mKMGT]i?$)([\w./=@+:-]*[\w./=@+-])?", re.ASCII)
_NEEDS_ESCAPE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")


def is_block(value: Any) -> bool:
    return isinstance(value, dict | list) and bool(value)


def block(value: Any, column: int) -> str:
    """Write a value in block style. The first line has no indent, and the last no newline."""
    if not is_block(value):
        return flow(value)
    pairs = value.items() if isinstance(value, dict) else ((None, item) for item in value)
    return ("\n" + " " * column).join(block_entry(key, inner, column) for key, inner in pairs)


def block_entry(key: str | None, value: Any, column: int) -> str:
    """Write a key and its value; with no key, an item of a list."""
    if key is None:
        return f"- {block(value, column + 2)}"
    return f"{block(key, 0)}:{after_key(value, column)}"


def after_key(value: Any, column: int) -> str:
    if not is_block(value):
        return f" {flow(value)}"
    column += 2 if isinstance(value, dict) else 0
    return "\n" + " " * column + block(value, column)


def flow(value: Any) -> str:
    """Write a value on one line, with quotes only where a parser could misread it."""
    if isinstance(value, dict):
        return "{" + ", ".join(flow_entry(key, inner) for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(flow, value)) + "]"
    if not isinstance(value, str):
        return json.dumps(value)
    if _SAFE_UNQUOTED.fullmatch(value) and plain_value(value) == value:
        return value
    if value.isprintable() and '"' in value and "'" not in value:
        return f"'{value}'"
    quoted = json.dumps(value, ensure_ascii=False)
    return _NEEDS_ESCAPE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)


def flow_entry(key: str | None, value: Any) -> str:
    return flow(value) if key is None else f"{flow(key)}: {flow(value)}"
