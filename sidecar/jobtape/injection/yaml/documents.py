"""Splits a file into its YAML or JSON documents, and explains any syntax error."""

import json
import re
from dataclasses import dataclass
from typing import Any

from jobtape.injection.fields import MAX_DEPTH, Path
from jobtape.injection.yaml.tree import Node, TreeParser, YamlError
from jobtape_archive.errors import UsageError

MAX_BYTES = 16 * 2**20

SEPARATOR = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_NOISE = re.compile(r"^\ufeff+|^%YAML [^\n]*|\x1a\s*\Z", re.MULTILINE)
_CONTROL = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_TEMPLATE_CODE = re.compile(r"^ *(?:- +)?(?:[\w./-]+: +)?\{[{%]", re.MULTILINE)
_SPACE = re.compile(r"\s*")


@dataclass
class InputDocument:
    """One YAML or JSON document of a file, with its text and the line where it begins."""

    file: str
    line: int
    text: str
    value: Any
    """None if there is nothing but comments."""
    tree: Node | None = None
    is_json: bool = False

    def place(self, path: Path) -> str:
        """Return the FILE:LINE of a value."""
        tree = self.tree
        if self.is_json:
            try:
                tree = TreeParser().read(self.text)
            except YamlError:
                tree = None
        return _place(self.file, self.line, self.text, tree.find(path) if tree else 0)


def read_documents(file: str, data: bytes, parser: TreeParser) -> list[InputDocument]:
    """Return a file's documents, or raise UsageError with the line and the remedy."""
    text = _decode(file, data)
    if not text.lstrip().startswith("{"):
        return _yaml_documents(file, text, parser)
    try:
        return _json_documents(file, text)
    except json.JSONDecodeError as error:
        try:  # as kubectl does, since YAML may open with a brace too
            return _yaml_documents(file, text, parser)
        except UsageError:
            if not re.match(r'\s*\{\s*"', text) or _TEMPLATE_CODE.search(text):
                raise
            problem = f"this is not valid JSON: {error.msg}. Correct it at or before this line."
            raise UsageError(f"{file}:{error.lineno}: {problem}") from None


def _decode(file: str, data: bytes) -> str:
    """Return a file's text, with plain newlines. A byte order mark may name UTF-16."""
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{file}:{line}: this cannot be read as text. Save it as UTF-8.") from None
    text = _NOISE.sub("", re.sub(r"\r+\n?" if "\n" in text else r"\r", "\n", text))
    return text if text.endswith("\n") or not text else text + "\n"


def _yaml_documents(file: str, text: str, parser: TreeParser) -> list[InputDocument]:
    if control := _CONTROL.search(text):
        place = _place(file, 1, text, control.start())
        raise UsageError(f"{place}: YAML cannot hold the character {control[0]!r}. Remove it.")
    documents, line = [], 1
    for part in filter(None, SEPARATOR.split(text)):
        try:
            tree = parser.read(part)
        except YamlError as error:
            raise _explain(file, line, part, error) from None
        documents.append(InputDocument(file, line, part, tree and tree.value, tree))
        line += part.count("\n")
    return documents


def _explain(file: str, line: int, text: str, error: YamlError) -> UsageError:
    position = min(error.position, len(text) - 1)
    its_line = text[text.rfind("\n", 0, position) + 1 : text.index("\n", position)]
    problem = f"this is not valid YAML: {error.problem}. Check the indentation and the quotes."
    if "limit of" in error.problem:
        problem = f"{error.problem}. Split or simplify the input."
    elif code := _TEMPLATE_CODE.search(text) or re.compile(r"\{[{%]").search(its_line):
        position = code.end() if code.string is text else position
        problem = "this is an unrendered template. Render it first, as with `helm template`."
    elif re.match(r" *\t", its_line):
        problem = "this line is indented with a tab. Use spaces."
    elif space := re.search(r"(?m)(^ *|[:-])\xa0", text):
        position, problem = space.start(), "this line has a no-break space. Use a plain one."
    elif comment := re.search(r"(?m)^ *(//|/\*)", text[: position + 1]):
        position, problem = (
            comment.start(),
            "neither JSON nor YAML has such comments. Remove this comment.",
        )
    elif its_line.startswith("```"):
        problem = "this is a Markdown fence, not YAML. Remove it."
    return UsageError(f"{_place(file, line, text, position)}: {problem}")


def _json_documents(file: str, text: str) -> list[InputDocument]:
    """Read JSON values that follow one another, as jq prints them."""
    documents, position, line = [], 0, 1
    # int() raises on thousands of digits.
    decoder = json.JSONDecoder(parse_int=lambda digits: digits if len(digits) > 99 else int(digits))
    while (space := _SPACE.match(text, position)) and (start := space.end()) < len(text):
        line += text.count("\n", position, start)
        try:
            value, position = decoder.raw_decode(text, start)
            _check_depth(value)
        except RecursionError:
            problem = f"it is nested deeper than the limit of {MAX_DEPTH} levels. Simplify it."
            raise UsageError(f"{file}:{line}: {problem}") from None
        documents.append(InputDocument(file, line, text[start:position], value, is_json=True))
        line += text.count("\n", start, position)
    return documents


def _check_depth(value: Any, depth: int = 0) -> None:
    if depth >= MAX_DEPTH:
        raise RecursionError
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            _check_depth(inner, depth + 1)


def _place(file: str, line: int, text: str, position: int) -> str:
    line += text.count("\n", 0, position)
    return f"{file}:{line}"
