"""Every kind, as its own project's examples write it."""

import json
import random

import pytest
import yaml

from jobtape_archive.errors import UsageError
from tests.support.manifests import (
    DECLINED,
    PUBLIC,
    as_kubectl_reads,
    inject_text,
    needs_public_files,
    pod_specs,
    sidecars,
)

pytestmark = needs_public_files
EVERYTHING = {
    "outputs": ["/outputs"],
    "checkpoints": "step-*",
    "restore": True,
    "run": "a-run",
    "store_secret": "keys",
    "image_pull_secret": "pull",
}
ROUNDS = 500
each_manifest = pytest.mark.parametrize("path", PUBLIC, ids=lambda path: path.name)


def load(text):
    text = text if text.endswith("\n") else text + "\n"  # as kubectl does
    return [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]


@each_manifest
def test_each_pod_template_gets_one_sidecar_or_the_user_is_told_what_to_do(path):
    text, notices = inject_text(path.read_bytes(), **EVERYTHING)

    if path.name.startswith(DECLINED):
        assert text == path.read_text()
        assert "not injected" in notices
        return
    workloads = [each for each in load(text) if each["kind"] != "TrainJob"]
    assert pod_specs(workloads)
    for spec in pod_specs(workloads):
        assert len(sidecars(spec)) == len(sidecars(spec, "jobtape-restore")) == 1
    assert "lost its comments" not in notices


@each_manifest
def test_a_second_pass_changes_nothing_and_new_settings_replace_the_old(path):
    once, _ = inject_text(path.read_bytes(), **EVERYTHING)
    other = {"sidecar": "classic", "monitor_spec": False, "store": "pvc://runs"}

    assert inject_text(once, **EVERYTHING)[0] == once
    assert load(inject_text(once, **other)[0]) == load(inject_text(path.read_bytes(), **other)[0])


@each_manifest
def test_removing_what_was_added_gives_back_the_original(path):
    injected, _ = inject_text(path.read_bytes(), **EVERYTHING)

    removed, _ = inject_text(injected, skip=True)

    if path.suffix == ".json":
        assert json.loads(removed)["items"] == [json.loads(path.read_text())]
    else:
        assert load(removed) == load(path.read_text())


@each_manifest
def test_the_original_lines_stay_as_they_are_and_in_order(path):
    if path.suffix == ".json" or "anchors" in path.name:
        pytest.skip("JSON is printed anew, and an alias may be written out")
    lines = iter(inject_text(path.read_bytes(), **EVERYTHING)[0].splitlines())

    assert [line for line in path.read_text().splitlines() if line not in lines] == []


def test_kubectl_reads_the_same_objects_once_the_additions_are_taken_out():
    originals = [path.read_text() for path in PUBLIC if path.suffix != ".json"]
    # kubectl's --local wants a name.
    original = "\n---\n".join(originals).replace("generateName:", "name:")

    removed, _ = inject_text(inject_text(original, **EVERYTHING)[0], skip=True)

    assert as_kubectl_reads(removed) == as_kubectl_reads(original)


def places(value):
    keys = (
        value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    )
    return [place for key in keys for place in [(value, key), *places(value[key])]]


def test_a_value_of_the_wrong_type_anywhere_is_injected_or_refused_but_never_a_crash():
    chance = random.Random(1)
    wrong = [
        None,
        7,
        -1,
        True,
        "",
        "a/b",
        [],
        {},
        [None],
        ["a"],
        [[1]],
        {"a": []},
        [{"name": None}],
    ]
    texts = [path.read_text() for path in PUBLIC]
    texts += [inject_text(text, **EVERYTHING)[0] for text in texts]
    samples = [json.dumps(each) for text in texts for each in load(text) if pod_specs(each)]
    refused = 0
    for _ in range(ROUNDS):
        manifest = json.loads(chance.choice(samples))
        parent, key = chance.choice(places(manifest))
        parent[key] = chance.choice(wrong)
        try:
            inject_text(json.dumps(manifest), **EVERYTHING)
        except UsageError:
            refused += 1

    assert 0 < refused < ROUNDS
