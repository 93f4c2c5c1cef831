"""Helpers that read unvalidated manifests, and report errors and notices about them."""

from collections.abc import Iterator
from typing import Any

from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json

Path = tuple[str | int, ...]

MAX_DEPTH = 100


class ManifestError(UsageError):
    """An error at one path in a manifest. The code that read the file adds the line number."""

    def __init__(self, path: Path, problem: str) -> None:
        super().__init__(f"{spell(path)}: {problem}" if path else problem)
        self.path, self.problem = path, problem


class Notices:
    """Collects messages for the user. A message that applies to several workloads appears once."""

    def __init__(self) -> None:
        self._subjects: dict[str, dict[str, None]] = {}
        self._warnings: set[str] = set()

    def add(self, subject: str, message: str) -> None:
        self._subjects.setdefault(message, {})[subject] = None

    def not_injected(self, subject: str, why: str) -> None:
        self.add(subject, message := f"not injected. {why}")
        self._warnings.add(message)

    def __iter__(self) -> Iterator[str]:
        return (text for text, _ in self.with_warnings())

    def with_warnings(self) -> Iterator[tuple[str, bool]]:
        """Yield each notice, and whether it tells of a workload that got no sidecar."""
        for message, subjects in self._subjects.items():
            more = f" and {len(subjects) - 3:,} more" if len(subjects) > 3 else ""
            yield f"{', '.join(list(subjects)[:3])}{more}: {message}", message in self._warnings


def spell(path: Path) -> str:
    """Return a path as kubectl writes it: spec.containers[0]."""
    return "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path).lstrip(".")


def unshared(value: Any) -> Any:
    """Return a deep copy in which no object appears twice, as it can after a YAML alias."""
    if isinstance(value, dict):
        return {key: unshared(inner) for key, inner in value.items()}
    return [unshared(inner) for inner in value] if isinstance(value, list) else value


def count(value: Any, default: int = 1) -> int:
    """Return the value as a whole number, or else the default. kubectl accepts 4.0 for 4."""
    return int(value) if type(value) in (int, float) and value % 1 == 0 else default


def check_shape(value: Any, shape: Any, path: Path) -> None:
    """Raise ManifestError if a value does not match a shape. Any field may be absent.

    A shape is a type, a dict of shapes, or a list that holds the shape of every item.
    """
    if value is None:
        return
    expected: Any = shape if isinstance(shape, type) else type(shape)
    if not isinstance(value, expected):
        words = {dict: "a mapping", list: "a list", str: "text", int: "a whole number"}
        remedy = "Put it in quotes." if expected is str else "Check its indentation and quotes."
        raise ManifestError(path, f"this must be {words[expected]}, not {value!r:.60}. {remedy}")
    if isinstance(shape, dict):
        for key, inner in shape.items():
            check_shape(value.get(key), inner, (*path, key))
    elif isinstance(shape, list):
        for index, item in enumerate(value):
            if item is None:
                raise ManifestError((*path, index), "this list item is empty. Fill or remove it.")
            check_shape(item, shape[0], (*path, index))


def extend(parent: Json, key: str, items: list[Any]) -> None:
    if items:
        parent[key] = (parent.get(key) or []) + items


def remove_named(parent: Json, key: str, names: list[str]) -> None:
    present = parent.get(key) or []
    if kept := [item for item in present if item.get("name") not in names]:
        parent[key] = kept
    elif present:
        del parent[key]
