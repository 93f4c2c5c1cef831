"""One known message, and the choice among all those that fit a line.

Patterns are RE2's, so the time to match is linear whatever the line and whoever wrote the pattern.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache
from typing import Annotated, Any, Literal, NamedTuple, get_args

import msgspec
import re2

from jobtape_reader.diagnosis.categories import CONFIDENCES, Confidence, Domain, LogCategory

SignatureRole = Literal["teardown", "echo", "cause", "harmless"]
_ROLES: tuple[SignatureRole, ...] = get_args(SignatureRole)  # the later wins
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_LONGEST_VALUE = 200

Text = Annotated[str, msgspec.Meta(min_length=1)]


class Signature(msgspec.Struct, kw_only=True, frozen=True, forbid_unknown_fields=True):
    """A known message. docs/rules.md describes the fields."""

    id: str = ""
    pattern: Text
    near: Text | None = None
    unless: Text | None = None
    role: SignatureRole = "cause"
    category: LogCategory | None = None
    confidence: Confidence = "high"
    meaning: str = ""
    remedy: str = ""
    domain: Domain | None = None
    retry: bool | None = None
    sample: str = ""
    source: str = ""


class Match(NamedTuple):
    """A signature that fits a line."""

    signature: Signature
    groups: dict[str, str]
    start: int
    end: int
    is_team_rule: bool = False

    @property
    def strength(self) -> tuple[int, ...]:
        """Of two matches, the greater is the more specific."""
        signature = self.signature
        return (
            CONFIDENCES.index(signature.confidence),
            signature.near is not None,
            _ROLES.index(signature.role),
            self.end - self.start,
        )

    def filled(self, text: str) -> str:
        """Return the text with each {name} replaced by what that group of the pattern matched."""
        return _PLACEHOLDER.sub(lambda m: self.groups.get(m[1], m[0])[:_LONGEST_VALUE], text)


class SignatureSet:
    """Matches a line against all the signatures at once. A team's own are tried first, in order."""

    def __init__(self, built_in: Sequence[Signature], rules: Sequence[Signature] = ()) -> None:
        self._signatures = [*rules, *built_in]
        self.rules = list(rules)
        self._filter = re2.Filter()
        for signature in self._signatures:
            self._filter.Add(signature.pattern, _options())
        self._filter.Compile()

    def match(self, line: str, surroundings: Callable[[], str]) -> Match | None:
        """Return the best match. `surroundings` gives the text in which `near` is looked for."""
        matches = []
        for index in sorted(self._filter.Match(line) or ()):
            signature = self._signatures[index]
            if signature.unless and compiled(signature.unless).search(line):
                continue
            if signature.near and not compiled(signature.near).search(surroundings()):
                continue
            found = self._filter.re(index).search(line)
            start, end = found.span()
            match = Match(signature, found.groupdict(""), start, end, index < len(self.rules))
            if match.is_team_rule:
                return match
            matches.append(match)
        telling = (each for each in matches if not _only_closes(each, matches))
        return max(telling, key=lambda match: match.strength, default=None)


def _only_closes(match: Match, others: Sequence[Match]) -> bool:
    """Tell whether a match is only a shutdown message, in a line that also has a cause."""
    causes = (x for x in others if x.signature.role == "cause" and x.signature.confidence != "low")
    return match.signature.role == "teardown" and any(x.end <= match.start for x in causes)


@cache
def compiled(pattern: str) -> Any:
    """Return the compiled pattern. Raises re2.error."""
    return re2.compile(pattern, _options())


def _options() -> Any:
    options = re2.Options()
    options.log_errors = False  # or RE2 would print a bad pattern's error itself
    return options
