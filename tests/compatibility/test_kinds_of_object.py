"""The pinned archives hold every kind of object that the format has. A new kind needs a new one."""

import json
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import msgspec
import pytest
import zstandard

import jobtape_archive
from jobtape_archive.model.document import Document

OBJECTS = {
    str(path.relative_to(archive)): path
    for archive in Path(__file__).parent.glob("format-*/")
    for path in archive.rglob("*")
    if path.is_file()
}

NAME, HASH, OFFSET = r"[^/]+", r"[0-9a-f]{64}", r"\d{15}"
POD = rf"{NAME}/{NAME}/pods/{NAME}"
LOG = rf"{POD}/logs/{NAME}/\d+/{NAME}/\d{{8}}T\d\d"
GENERATION = r"\d{8}T[\d.]+Z-[0-9a-f]{8}"
KINDS = {
    "pod.json": rf"{POD}/pod\.json",
    "a sidecar's file": rf"{POD}/writers/sidecar-{NAME}\.json",
    "a collector's file": rf"{POD}/writers/collector-{NAME}\.json",
    "a dump's file": rf"{POD}/writers/dump-{NAME}\.json",
    "a local run's file": rf"{POD}/writers/run-{NAME}\.json",
    "a shared heartbeat": rf"{NAME}/\.heartbeats/{NAME}\.json",
    "a log segment": rf"{LOG}/{NAME}\.zst",
    "a pack of log segments": rf"{LOG}\.\d+/{NAME}\.zst",
    "a batch of specs and events": rf"{POD}/objects/{NAME}/\d+\.json\.zst",
    "a batch of samples": rf"{POD}/samples/{NAME}/\d+\.json\.zst",
    "a pack of samples": rf"{POD}/samples/{NAME}/\d+-\d+\.json\.zst",
    "an overview of samples": rf"{POD}/overviews/{NAME}\.json\.zst",
    "a stall notice": rf"{NAME}/{NAME}/stall\.json",
    "stacks": rf"{POD}/stacks/{NAME}\.json\.zst",
    "an output file": rf"{POD}/outputs/.+",
    "an output file with a hashed name": rf"{POD}/outputs-odd/{HASH}",
    "a piece": rf"{POD}/pieces/.+/{OFFSET}",
    "a piece with a hashed name": rf"{POD}/pieces-odd/{HASH}/{OFFSET}",
    "an unsettled copy": rf"{POD}/unsettled/.+",
    "an unsettled copy with a hashed name": rf"{POD}/unsettled-odd/{HASH}",
    "an unsettled piece": rf"{POD}/unsettled-pieces/.+/{OFFSET}",
    "an unsettled piece with a hashed name": rf"{POD}/unsettled-pieces-odd/{HASH}/{OFFSET}",
    "the manifest of the outputs": rf"{POD}/manifests/outputs\.json",
    "the base of that manifest": rf"{POD}/manifests/outputs-{NAME}\.json",
    "a checkpoint's file": rf"{POD}/checkpoints/(?!_/).+/{GENERATION}/(?!\.beside/).+",
    "a checkpoint's file with a hashed name": rf"{POD}/checkpoints/_/{GENERATION}/{HASH}",
    "a checkpoint's pointer": rf"{POD}/checkpoints/.+/{GENERATION}/\.beside/{NAME}",
    "a checkpoint's manifest": rf"{POD}/manifests/checkpoints/{GENERATION}\.json",
    "the note of a restore": rf"{POD}/manifests/restored\.json",
    "an index file": rf"{NAME}/\.index/runs/{NAME}\.json\.zst",
    "a mark": rf"{NAME}/\.index/changed/{NAME}/{NAME}/{NAME}",
    "a roster": rf"{NAME}/\.index/rosters/{NAME}/roster\.json\.zst",
}


def document_classes():
    for module in pkgutil.walk_packages(jobtape_archive.__path__, "jobtape_archive."):
        if module.name.split(".")[1] in ("format", "model"):
            import_module(module.name)
    found = Document.__subclasses__()
    return [each for each in found if each.__module__.startswith("jobtape_archive.")]


@pytest.fixture(scope="module")
def documents():
    """The JSON in each object that has some: all of the object, or the header of a log's."""
    found = []
    for key, path in OBJECTS.items():
        data = path.read_bytes()
        if key.endswith(".json"):
            found.append(data)
        elif key.endswith(".json.zst"):
            found.append(zstandard.decompress(data))
        elif key.endswith(".zst"):
            found.append(data[8 : 8 + int.from_bytes(data[4:8], "little")])
    return found


def test_each_kind_is_pinned_and_each_pinned_object_is_of_one_kind():
    kinds_of = {key: [k for k in KINDS if re.fullmatch(KINDS[k], key)] for key in OBJECTS}

    assert {key: kinds for key, kinds in kinds_of.items() if len(kinds) != 1} == {}
    assert KINDS.keys() - {kind for [kind] in kinds_of.values()} == set()


@pytest.mark.parametrize("kind", document_classes(), ids=lambda kind: kind.__name__)
def test_each_document_that_the_code_can_store_has_a_pinned_one_that_it_decodes(kind, documents):
    def is_of_this_kind(document):
        try:
            msgspec.json.decode(document, type=kind)
        except msgspec.ValidationError:
            return False
        return {"format"} < json.loads(document).keys() <= set(kind.__struct_encode_fields__)

    assert any(map(is_of_this_kind, documents))
