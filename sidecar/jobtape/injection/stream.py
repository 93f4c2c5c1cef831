"""Injects manifest files, and returns text that keeps their format and their comments."""

import gc
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from jobtape.injection.fields import ManifestError, Notices, Path
from jobtape.injection.objects import inject_objects
from jobtape.injection.overrides import from_mapping
from jobtape.injection.yaml import write
from jobtape.injection.yaml.documents import MAX_BYTES, SEPARATOR, InputDocument, read_documents
from jobtape.injection.yaml.edit import edit
from jobtape.injection.yaml.tree import TreeParser, YamlError
from jobtape.settings import SidecarConfig
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json


class File(NamedTuple):
    name: str
    data: bytes


class Manifests:
    """The documents of some files, and the objects in those that are not empty."""

    def __init__(self, files: list[File]) -> None:
        self.documents = _read(files, TreeParser())
        self.filled = [each for each in self.documents if each.value is not None]
        if not self.filled:
            names = ", ".join(file.name for file in files)
            raise UsageError(
                f"There is no manifest in {names}. Did the command before this one fail?"
            )
        self.objects: list[tuple[Path, Any]] = [
            ((index,), each.value) for index, each in enumerate(self.filled)
        ]

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Add the file name and line number to any ManifestError that the block raises."""
        try:
            yield
        except ManifestError as error:
            if not (error.path and isinstance(index := error.path[0], int)):
                raise
            place = self.filled[index].place(error.path[1:])
            raise UsageError(f"{place}: {error.problem}") from None


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """Pause the GC, which doubles the time to parse a long List. The trees have no cycles."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_garbage_collection()
def inject_files(files: list[File], config: SidecarConfig, notices: Notices) -> str:
    """Return the files as one injected text: JSON if they all are, and else YAML."""
    manifests = Manifests(files)
    documents, filled = manifests.documents, manifests.filled
    with manifests.placing_errors():
        results = inject_objects(manifests.objects, config, notices, with_rbac=True)
    if all(each.is_json for each in filled):
        return _as_json([each for result in results for each in result], filled[0].text)
    remaining = iter(results)
    parts: list[str] = []
    for document in documents:
        if document.value is None:
            parts.append(document.text)
        elif result := next(remaining):
            parts += (write.block(each, 0) + "\n" for each in result[:-1])
            parts.append(_as_yaml(document, result[-1], notices))
    return "".join(
        part if index == 0 or SEPARATOR.match(part) else f"---\n{part}"
        for index, part in enumerate(parts)
    )


def read_settings(file: File) -> dict[str, Any]:
    """Return the checked settings of a config file."""
    settings: dict[str, Any] = {}
    # Each setting parses its own text, so that `run: 0042` is not read as the octal number 34.
    for document in _read([file], TreeParser(keeps_text=True)):
        if document.tree and (key := document.tree.repeated_key()):
            problem = f"{key!r:.80} is set twice. Set it once; several values go in one list."
            raise UsageError(f"{document.place((key,))}: {problem}")
        try:
            settings |= from_mapping(document.value, ())
        except ManifestError as error:
            raise UsageError(f"{document.place(error.path)}: {error.problem}") from None
    return settings


def _read(files: list[File], parser: TreeParser) -> list[InputDocument]:
    size = 0
    for file in files:
        if (size := size + len(file.data)) > MAX_BYTES:
            limit = f"{MAX_BYTES >> 20} MiB"
            raise UsageError(f"{file.name}: the input is past the limit of {limit}. Split it.")
    return [document for file in files for document in read_documents(*file, parser)]


def _as_yaml(document: InputDocument, value: Json, notices: Notices) -> str:
    if document.tree and value == document.value:
        return document.text
    if document.tree:
        text = edit(document.text, document.tree, value)
        if _parses_to(text, value):
            return text
        notices.add(
            document.place(()),
            "this document could not be edited in place, so it was rewritten and lost its "
            "comments.",
        )
    return write.block(value, 0) + "\n"


def _parses_to(text: str, value: Json) -> bool:
    """Tell whether an edit worked. Rare YAML, such as `? key`, can defeat the editor."""
    try:
        tree = TreeParser(keeps_entries=False).read(text)
    except YamlError:
        return False
    return tree is not None and tree.value == value


def _as_json(objects: list[Json], model: str) -> str:
    value = (
        objects[0] if len(objects) == 1 else {"apiVersion": "v1", "kind": "List", "items": objects}
    )
    indented = re.match(r"\{\s*\n([ \t]+)", model)
    text = json.dumps(value, indent=indented[1] if indented else None, ensure_ascii=False)
    return text + "\n"
