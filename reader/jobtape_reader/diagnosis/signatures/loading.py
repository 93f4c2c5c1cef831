"""Reads signatures from YAML: the built-in ones, and a team's own rules."""

import os
from collections.abc import Iterator
from functools import cache
from importlib import resources
from pathlib import Path
from typing import get_args

import msgspec
import re2
import yaml

from jobtape_archive.common.names import close_names
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import UsageError
from jobtape_reader.diagnosis.categories import Confidence, Domain, LogCategory
from jobtape_reader.diagnosis.signatures.signature import Signature, SignatureSet, compiled

RULES_VARIABLE = "JOBTAPE_RULES"
LARGEST_FILE = 2**20
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # all values are text, even 404 and `no`
_BOOLEANS = {"yes": "true", "no": "false"}
_NEEDED = ["pattern", "category", "remedy"]
_VALUES = {
    "category": get_args(LogCategory),
    "role": ("cause", "echo", "teardown", "harmless"),
    "confidence": get_args(Confidence),
    "domain": get_args(Domain),
    "retry": ("true", "false"),
}


def load_signatures(rules: str | os.PathLike[str] | None = None) -> SignatureSet:
    """Return the built-in signatures, after the rules in this file or in $JOBTAPE_RULES."""
    if path := rules or os.environ.get(RULES_VARIABLE):
        return SignatureSet(built_in(), read_rules(Path(path).expanduser()))
    return _only_built_in()


@cache
def built_in() -> list[Signature]:
    files = resources.files(__package__).joinpath("builtin").iterdir()
    return [
        msgspec.convert(fields, Signature, strict=False)
        for file in sorted(files, key=lambda file: file.name)
        for fields in yaml.load(file.read_bytes(), _LOADER)
    ]


@cache
def _only_built_in() -> SignatureSet:
    return SignatureSet(built_in())


def read_rules(path: Path) -> list[Signature]:
    """Return the rules of a file. Raises UsageError with the file and line of a bad one."""
    try:
        with path.open("rb") as file:
            data = file.read(LARGEST_FILE + 1)
    except OSError as error:
        problem = f"Cannot read the rules in {path}: {error.strerror}."
        raise UsageError(f"{problem} Check --rules and {RULES_VARIABLE}.") from None
    if len(data) > LARGEST_FILE:
        raise UsageError(f"{path} is over the limit of 1 MiB for rules. Is it the right file?")
    try:
        return [_rule(node) for node in _rule_nodes(data)]
    except _BadRuleError as error:
        line, problem = error.args
        raise UsageError(f"{path}:{line + 1}: {one_line(problem)}") from None


class _BadRuleError(Exception):
    """Its arguments are the line, from 0, and the problem with its remedy."""


def _rule_nodes(data: bytes) -> Iterator[yaml.Node]:
    try:
        # Not the C loader, which deep nesting would crash.
        documents = list(yaml.compose_all(data, yaml.BaseLoader))
    except yaml.MarkedYAMLError as error:
        advice = "Indent with spaces, and put each pattern in single quotes."
        problem = f"this is not valid YAML: {error.problem}. {advice}"
        raise _BadRuleError(error.problem_mark.line, problem) from None
    except yaml.reader.ReaderError as error:
        line = data.count(b"\n", 0, error.position)
        problem = "this cannot be read as text. Save it as UTF-8, with no control characters."
        raise _BadRuleError(line, problem) from None
    except RecursionError:
        raise _BadRuleError(0, "this is nested too deeply. Write a plain list of rules.") from None
    for document in documents:
        if isinstance(document, yaml.SequenceNode):
            yield from document.value
        elif document.value:
            yield document


def _rule(node: yaml.Node) -> Signature:
    if not isinstance(node, yaml.MappingNode):
        problem = "this is not a rule. Write `- pattern: ...`, then its category and remedy."
        raise _BadRuleError(node.start_mark.line, problem)
    fields: dict[str, str] = {}
    for key, value in node.value:
        fields[key.value] = _field(key, value, fields)
    needed = ["pattern"] if fields.get("role") in ("harmless", "teardown") else _NEEDED
    if missing := [name for name in needed if not fields.get(name)]:
        raise _BadRuleError(node.start_mark.line, f"this rule has no {missing[0]}. Add one.")
    rule = msgspec.convert(fields, Signature, strict=False)
    lines = rule.sample.splitlines()
    if lines and not any(SignatureSet([rule]).match(line, lambda: rule.sample) for line in lines):
        problem = "this rule does not match its own sample. Correct the pattern or the sample."
        raise _BadRuleError(node.start_mark.line, problem)
    return rule


def _field(key: yaml.Node, value: yaml.Node, earlier: dict[str, str]) -> str:
    """Return the value of one field of a rule, once it is checked."""
    name, line = str(key.value), key.start_mark.line
    if name not in Signature.__struct_fields__:
        advice = _choices(name, Signature.__struct_fields__)
        raise _BadRuleError(line, f"a rule has no field {name[:40]!r}. {advice}")
    if name in earlier:
        raise _BadRuleError(line, f"this rule has {name} twice. Begin each rule with a dash.")
    if not isinstance(value, yaml.ScalarNode):
        raise _BadRuleError(line, f"{name} must be a single string. Put it in single quotes.")
    text: str = value.value.strip("\n")
    if name == "retry":
        text = _BOOLEANS.get(text.lower(), text)
    if name in ("pattern", "near", "unless"):
        _check_pattern(name, text, line)
    try:
        msgspec.convert({"pattern": ".", name: text}, Signature, strict=False)
    except msgspec.ValidationError:
        advice = _choices(text, _VALUES[name])
        raise _BadRuleError(line, f"{name} cannot be {text[:40]!r}. {advice}") from None
    return text


def _check_pattern(name: str, pattern: str, line: int) -> None:
    if "\xa0" in pattern:  # as pasted from a web page; it would silently match nothing
        raise _BadRuleError(line, f"{name} has a no-break space. Use a plain one, or write \\xa0.")
    try:
        matches_anything = compiled(pattern).search("")
    except re2.error as error:
        reason = error.args[0].decode(errors="replace")[:200]
        advice = (
            "To match a special character literally, put a backslash before it. Lookaround and "
        )
        advice += "backreferences are not supported: use `unless` or `near`."
        raise _BadRuleError(
            line, f"{name} is not a regular expression: {reason}. {advice}"
        ) from None
    if matches_anything:
        raise _BadRuleError(
            line, f"{name} matches even an empty line. Make the pattern require some text."
        )


def _choices(given: str, known: tuple[str, ...]) -> str:
    close = close_names(given, known)
    return f"Did you mean {close[0]}?" if close else f"Use one of: {', '.join(known)}."
