"""Every built-in signature is well formed, and is the one that wins on its own sample."""

import re
from collections import Counter
from importlib import resources
from typing import get_args

import pytest

from jobtape_reader.diagnosis.categories import LogCategory
from jobtape_reader.diagnosis.signatures.loading import built_in, load_signatures, read_rules
from jobtape_reader.diagnosis.signatures.signature import compiled

FILES = sorted(resources.files("jobtape_reader.diagnosis.signatures").joinpath("builtin").iterdir())


def problems_of(signature):
    lines = signature.sample.splitlines()
    matches = [load_signatures().match(line.strip(), lambda: signature.sample) for line in lines]
    winners = [match.signature.id for match in matches if match]
    if signature.id not in winners:
        yield f"its sample goes to {winners}"
    if not signature.source:
        yield "it names no source"
    if signature.category and not (signature.meaning.endswith(".") and signature.remedy):
        yield "it needs a meaning and a remedy, in whole sentences"
    named = set(re.findall(r"\{(\w+)\}", signature.meaning + signature.remedy))
    if unknown := named - compiled(signature.pattern).groupindex.keys():
        yield f"its pattern has no group {unknown}"
    if "gloo" in signature.sample.lower() and "NCCL" in signature.remedy:
        yield "it gives NCCL advice for Gloo"


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.name)
def test_each_signature_is_complete_and_wins_on_its_sample(file):
    signatures = read_rules(file)

    assert signatures
    assert [f"{each.id}: {problem}" for each in signatures for problem in problems_of(each)] == []


def test_ids_are_unique():
    assert [id for id, count in Counter(each.id for each in built_in()).items() if count > 1] == []


def test_every_category_has_a_signature():
    assert {each.category for each in built_in()} >= set(get_args(LogCategory))
