"""Takes credentials out of Kubernetes objects, and out of the messages that repeat them."""

import json
import re
from typing import Any

from jobtape_archive.model.credentials import (
    REDACTED,
    Span,
    credentials_in,
    is_harmless,
    is_secret_name,
)
from jobtape_archive.model.fields import Json

_SHORTEST_REMEMBERED = 4
_SHORTEST_WITHIN_A_WORD = 8
_MOST_REMEMBERED = 1000
_DEEPEST = 60
# These fields hold names, including the names of Secrets. Readers need them unredacted.
_NAMING_FIELD = re.compile(
    r"name|namespace|generateName|uid|kind|apiVersion|image|imageID|containerID|reason|type|phase"
    r"|status|resourceVersion|fieldPath|(node|secret|claim|serviceAccount)Name|\w+(Time(stamp)?|At)"
)
_LABELS_FIELD = re.compile(r"labels|matchLabels|selector|nodeSelector")
_HAS_NAMING_KEY = re.compile(r"\w+Ref|match(Expressions|Fields)|tolerations|items")
_FLAG = re.compile(r"--?[\w.-]+")


class Redactor:
    """Redacts credentials. It remembers each one, and also redacts it from all later text."""

    def __init__(self, *known: Json) -> None:
        self._secrets: set[str] = set()
        for found in known:
            self._walk(found)

    def object(self, found: Json) -> Json:
        """Return a redacted copy."""
        known = len(self._secrets)
        redacted: Json = self._walk(found)
        # A value may have come up before the place that shows it to be a secret.
        return redacted if len(self._secrets) == known else self._walk(found)

    def text(self, text: str) -> str:
        return self._cut(text, credentials_in(text))

    def repeats(self, text: str) -> str:
        """Redact only the values that were redacted before. Use it on jobtape's own messages."""
        return self._cut(text, [])

    def _cut(self, text: str, spans: list[Span]) -> str:
        for start, end in spans:
            self._remember(text[start:end])
        for secret in self._secrets:
            if secret in text:
                pattern = re.escape(secret)
                if len(secret) < _SHORTEST_WITHIN_A_WORD:
                    pattern = rf"(?<!\w){pattern}(?!\w)"
                spans += [match.span() for match in re.finditer(pattern, text)]
        return _without(text, spans)

    def _remember(self, secret: str) -> None:
        has_room = len(self._secrets) < _MOST_REMEMBERED
        if has_room and len(secret.strip()) >= _SHORTEST_REMEMBERED and secret not in REDACTED:
            self._secrets |= {secret.strip(), json.dumps(secret)[1:-1]}

    def _walk(self, value: Any, name: str = "", depth: int = 0) -> Any:
        if depth > _DEEPEST:
            return REDACTED
        if isinstance(value, str):
            return self._string(value, name, depth)
        if isinstance(value, dict):
            return {key: self._field(value, key, name, depth + 1) for key in value}
        if isinstance(value, list):
            is_command = all(isinstance(each, str) for each in value)
            items = self._arguments(value) if is_command else value
            return [self._walk(item, name, depth + 1) for item in items]
        if isinstance(value, int) and value > 999 and is_secret_name(name):
            return self._string(str(value), name, depth)
        return value

    def _field(self, parent: Json, key: str, parent_name: str, depth: int) -> Any:
        value = parent[key]
        is_naming = (
            _NAMING_FIELD.fullmatch(key)
            or _LABELS_FIELD.fullmatch(parent_name)
            or (key == "key" and _HAS_NAMING_KEY.fullmatch(parent_name))
        )
        if is_naming and isinstance(value, str) and " " not in value:
            return _without(value, credentials_in(value)) if "://" in value else value
        # Variables, headers and parameters are {"name": ..., "value": ...}.
        name = str(parent.get("name", parent_name)) if key == "value" else key
        return self._walk(value, name, depth)

    def _arguments(self, arguments: list[str]) -> list[str]:
        """Redact the arguments that the flags before them show to be credentials."""
        cut = []
        for index, argument in enumerate(arguments):
            flag, equals, value = argument.partition("=")
            if not (equals and _FLAG.fullmatch(flag)):
                flag = "" if argument.startswith("--") or not index else arguments[index - 1]
                value = argument
            if _FLAG.fullmatch(flag) and is_secret_name(flag) and not is_harmless(value):
                spans = [(len(argument) - len(value), len(argument))]
            else:
                before = " ".join(arguments[max(index - 8, 0) : index])[-200:] + " "
                found = credentials_in(before + argument) if len(argument) <= 200 else []
                spans = [(a - len(before), b - len(before)) for a, b in found if a >= len(before)]
            cut.append(self._cut(argument, spans) if spans else argument)
        return cut

    def _string(self, value: str, name: str, depth: int) -> str:
        if is_secret_name(name) and not is_harmless(value):
            self._remember(value)
            self.text(value)  # learns its parts, such as the token of "Bearer TOKEN"
            return REDACTED
        if not value.lstrip().startswith(("{", "[")):
            return self.text(value)
        try:  # kubectl's last-applied annotation is a whole object, as JSON
            inner = json.loads(value)
        except (ValueError, RecursionError):
            return self.text(value)
        redacted = self._walk(inner, "", depth + 1)
        return value if redacted == inner else json.dumps(redacted, separators=(",", ":"))


def _without(text: str, spans: list[Span]) -> str:
    parts: list[str] = []
    done = 0
    for start, end in sorted(spans):
        if start > done or not parts:
            parts += [text[done:start], REDACTED]
        done = max(done, end)
    return "".join([*parts, text[done:]])
