"""Files in, text out."""

import gc
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from jobtape.injection.fields import ManifestError, Notices, Path
from jobtape.injection.objects import inject_objects
from jobtape.injection.overrides import from_mapping
from jobtape.injection.yaml import write as yaml_write
from jobtape.injection.yaml.documents import MAX_BYTES, SEPARATOR, Document, read_documents
from jobtape.injection.yaml.edit import edit
from jobtape.injection.yaml.tree import Reader, YamlError
from jobtape.settings import SidecarConfig
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json


class File(NamedTuple):
    name: str
    data: bytes


@contextmanager
def _no_garbage_collection() -> Iterator[None]:
    """The trees hold no cycles, and searching them for some doubles the time of a long List."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@_no_garbage_collection()
def inject_files(files: list[File], config: SidecarConfig, notices: Notices) -> str:
    documents = _read(files, Reader())
    filled = [each for each in documents if each.value is not None]
    if not filled:
        names = ", ".join(file.name for file in files)
        raise UsageError(f"There is no manifest in {names}. Did the command before this one fail?")
    objects: list[tuple[Path, Any]] = [((index,), each.value) for index, each in enumerate(filled)]
    try:
        results = inject_objects(objects, config, notices, with_rbac=True)
    except ManifestError as error:
        document = filled[int(error.path[0])]
        raise UsageError(f"{document.place(error.path[1:])}: {error.problem}") from None
    if all(each.is_json for each in filled):
        return _as_json([each for result in results for each in result], filled[0].text)
    remaining = iter(results)
    parts: list[str] = []
    for document in documents:
        if document.value is None:
            parts.append(document.text)
        elif result := next(remaining):
            parts += (yaml_write.block(each, 0) + "\n" for each in result[:-1])
            parts.append(_as_yaml(document, result[-1], notices))
    return "".join(
        part if index == 0 or SEPARATOR.match(part) else f"---\n{part}"
        for index, part in enumerate(parts)
    )


def read_settings(file: File) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    # Each setting parses its own text, so that `run: 0042` names no run 34.
    for document in _read([file], Reader(keeps_text=True)):
        if document.tree and (key := document.tree.repeated_key()):
            problem = f"{key!r:.80} is set twice. Set it once; several values go in one list."
            raise UsageError(f"{document.place((key,))}: {problem}")
        try:
            settings |= from_mapping(document.value, ())
        except ManifestError as error:
            raise UsageError(f"{document.place(error.path)}: {error.problem}") from None
    return settings


def _read(files: list[File], reader: Reader) -> list[Document]:
    size = 0
    for file in files:
        if (size := size + len(file.data)) > MAX_BYTES:
            limit = f"{MAX_BYTES >> 20} MiB"
            raise UsageError(f"{file.name}: the input is past the limit of {limit}. Split it.")
    return [document for file in files for document in read_documents(*file, reader)]


def _as_yaml(document: Document, value: Json, notices: Notices) -> str:
    if document.tree and value == document.value:
        return document.text
    if document.tree:
        text = edit(document.text, document.tree, value)
        if _means(text, value):
            return text
        notices.add(document.place(()), "this document was written anew, and lost its comments.")
    return yaml_write.block(value, 0) + "\n"


def _means(text: str, value: Json) -> bool:
    """Rare YAML, such as `? key`, can defeat the editor. It must never change a meaning."""
    try:
        tree = Reader(keeps_entries=False).read(text)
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
