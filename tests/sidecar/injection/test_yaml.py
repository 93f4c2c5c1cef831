"""YAML keeps its form and its meaning; broken YAML is refused with its place."""

import codecs
import gc
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape import inject
from jobtape.injection.yaml import write
from jobtape.injection.yaml.documents import MAX_BYTES
from jobtape.injection.yaml.edit import edit
from jobtape.injection.yaml.tree import MAX_ALIASES, TreeParser
from jobtape_archive.errors import UsageError
from tests.support.manifests import (
    JOB,
    as_kubectl_reads,
    config,
    inject_text,
    listing,
    pod,
    sidecars,
)

SHARED_TEMPLATE = """\
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: train, labels: &labels {app: größe-😀}}
spec:
  pytorchReplicaSpecs:
    Master: &master
      replicas: 1
      template: &template
        metadata:
          labels: *labels
        spec: &spec
          volumes:
          - &scripts {name: scripts, configMap: {name: s, defaultMode: 0755, optional: yes}}
          containers:
          - &main
            name: pytorch   # by name
            image: x
            tty: on
            args: ["no", '1e3', 12:30, 2026-01-01, =, !!str 010]
            command:
            - |+
              echo "# not a comment"

    Worker:
      <<: *master
      replicas: 0x10
    Skipped:
      template:
        metadata: {annotations: {jobtape/skip: "true"}}
        spec:
          <<: *spec
    Other:
      template:
        spec:
          volumes: [*scripts]
          initContainers: []  # none yet
          containers:
          - image: loses-to-the-merge
            <<: [*main, {workingDir: /work}]
            volumeMounts:
"""


def test_comments_order_and_quoting_stay():
    text, _ = inject_text(JOB, rbac=False)

    assert text.startswith(JOB)
    assert len(sidecars(yaml.safe_load(text))) == 1


@pytest.mark.parametrize("form", ["native", "classic"])
def test_anchors_and_merge_keys_give_what_kubectl_would_have_made_of_them(form):
    chosen = {"outputs": "/out", "run": "r", "rbac": False, "sidecar": form}
    (clean,) = as_kubectl_reads(SHARED_TEMPLATE)

    text, notices = inject_text(SHARED_TEMPLATE, **chosen)

    assert as_kubectl_reads(text) == [inject(clean, config(**chosen))]
    assert "# by name" in text
    assert "defaultMode: 0755, optional: yes" in text
    assert "lost its comments" not in notices
    assert inject_text(text, **chosen)[0] == text


def test_a_label_is_not_added_to_a_selector_that_shares_its_node():
    deployment = """\
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  template:
    metadata:
      labels: &labels
        app: web
    spec: {containers: [{name: main, image: x}]}
  selector:
    matchLabels: *labels
"""
    from_text = yaml.safe_load(inject_text(deployment, run="r", rbac=False)[0])
    from_dict = inject(yaml.safe_load(deployment), config(run="r"))

    for result in (from_text, from_dict):
        assert result["spec"]["selector"] == {"matchLabels": {"app": "web"}}
        assert result["spec"]["template"]["metadata"]["labels"] == {
            "app": "web",
            "jobtape/run": "r",
        }


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + JOB.encode(),
        JOB.replace("\n", "\r\n").encode("utf-16"),
        codecs.BOM_UTF16_BE + JOB.encode("utf-16-be"),
        JOB.encode("utf-16-le"),
        JOB.replace("\n", "\r\n").encode(),
        JOB.replace("\n", "\r").encode(),
        JOB.rstrip().encode(),
    ],
    ids=["bom", "powershell", "big-endian", "utf-16-bare", "crlf", "cr", "no-last-newline"],
)
def test_a_file_as_people_save_it_gives_the_same_bytes_as_a_clean_one(saved):
    assert inject_text(saved) == inject_text(JOB)


@pytest.mark.parametrize(
    "saved",
    [
        f"---\n---\n# nothing\n--- # first\n{JOB}...\n---\nnull\n---\n",
        f"%YAML 1.2\n---\n{JOB}",
        f"# one file\n---\n\ufeff{JOB}",
        "".join(f"  {line}\n" for line in JOB.splitlines()),
        yaml.safe_dump(yaml.safe_load(JOB), default_flow_style=True),
        JOB.replace("      containers:", "      ? containers\n      :"),
    ],
    ids=["empty-documents", "directive", "joined-with-bom", "indented", "flow", "explicit-key"],
)
def test_other_spellings_give_the_same_objects(saved):
    def objects(text):
        return [each for each in yaml.safe_load_all(inject_text(text, outputs="/o")[0]) if each]

    assert objects(saved) == objects(JOB)


def test_other_objects_pass_through_byte_for_byte():
    other = "kind:   ConfigMap # odd\napiVersion: v1\ndata: {a: '{{ b }}', on: 010}\n"

    assert inject_text(other) == (other, "")


def test_json_in_gives_json_out():
    job = yaml.safe_load(JOB)

    alone = inject_text(json.dumps(job, indent=4), rbac=False)[0]
    two = inject_text(json.dumps(job) + "\n" + json.dumps({**job, "metadata": {"name": "b"}}))[0]

    assert alone.startswith('{\n    "apiVersion"')
    assert inject_text(alone.replace("{", "{\n ", 1), rbac=False)[0] == alone
    assert json.loads(alone) == inject(job, config())
    assert [each["kind"] for each in json.loads(two)["items"]] == ["Role", "RoleBinding", "Job"] * 2
    assert inject_text(two)[0] == two


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (JOB.replace("    spec:", "\tspec:"), "job.yaml:8: .*tab"),
        (JOB.replace("kind: ", "kind:\xa0"), "job.yaml:3: .*no-break space"),
        (f"```yaml\n{JOB}```", "job.yaml:1: .*Markdown"),
        (JOB.replace("'trainer:1'", "'trainer:1"), "job.yaml:12: .*not valid YAML.*quotes"),
        (JOB + "---\n" + JOB.replace("kind: Job", " kind: Job"), "job.yaml:17: .*not valid YAML"),
        (JOB.replace("'trainer:1'", "{{ .Values.image }}"), "job.yaml:12: .*unrendered.*helm"),
        (JOB.replace("'trainer:1'", "x:{{ .Values.tag }}"), "job.yaml:12: .*unrendered"),
        (JOB.replace("'trainer:1'", "${IMAGE}"), "job.yaml:12: .*unrendered"),
        ("{{- if .Values.on }}\n" + JOB + "{{- end }}", "job.yaml:1: .*unrendered"),
        (JOB.replace("name: train", 'name: "{{ .Release.Name }}"'), "job.yaml:5: .*unrendered"),
        (JOB.replace("'trainer:1'", "*image"), "job.yaml:12: .*no anchor &image"),
        (JOB.replace("- name: main", "  name: main"), "job.yaml:10: .*must be a list"),
        (JOB.replace("template:", "tempalte:"), "job.yaml:2: .*no pod template at spec.template"),
        (JOB.replace("kind: Job\n", ""), "job.yaml:2: .*has no kind"),
        (JOB.replace("main", "m\x00"), "job.yaml:11: .*cannot hold"),
        (JOB.replace("Trains", "Übt").encode("latin-1"), "job.yaml:1: .*Save it as UTF-8"),
        ('{"kind": "Job",\n "a" 1}', "job.yaml:2: .*not valid JSON"),
        ('// exported\n{\n"kind": "Job"}', "job.yaml:1: .*such comments"),
        ("Error: chart not found\n", "job.yaml:1: this is not a Kubernetes object"),
        ("# nothing\n---\n", "no manifest in job.yaml"),
    ],
    ids=lambda value: value[-24:] if isinstance(value, str) else "bytes",
)
def test_bad_input_is_refused_with_file_line_and_remedy(text, message):
    with pytest.raises(UsageError, match=message):
        inject_text(text)


def test_a_long_list_is_not_searched_for_garbage_and_leaves_none():
    text = yaml.safe_dump(listing(*(pod() for _ in range(100))))
    inject_text(text)  # for what is made on first use
    gc.collect()
    young_passes = gc.get_stats()[0]["collections"]

    inject_text(text)

    assert gc.get_stats()[0]["collections"] - young_passes <= 1
    assert gc.isenabled()
    assert gc.collect() < 100


def bomb():
    levels = [f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(30)]
    return "\n".join(["a0: &a0 x", *levels])


@pytest.mark.parametrize(
    "make",
    [
        lambda: "#" * (MAX_BYTES + 1),
        lambda: "[" * 1_000_000,
        lambda: '{"a":' * 1_000_000,
        lambda: '{"a":' * 101 + "1" + "}" * 101,
        lambda: "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200)),
        lambda: "- &a x\n" + "- *a\n" * (MAX_ALIASES + 1),
        bomb,
    ],
    ids=["size", "depth", "json-depth", "json-just-too-deep", "alias-depth", "aliases", "bomb"],
)
def test_input_past_a_limit_is_refused(make):
    with pytest.raises(UsageError, match="the limit of"):
        inject_text(make())


words = st.sampled_from(["a", "name", "no", "010", "x y", "é😀", "a\nb\n", "#", "", "-", "k:", "~"])
values = st.recursive(
    words | st.integers(0, 9) | st.none() | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words.filter(str.isalpha), inner),
    max_leaves=12,
)


@st.composite
def changed(draw, value):
    choice = draw(st.integers(0, 7))
    if choice == 0:
        return draw(values)
    if isinstance(value, dict):
        kept = {key: draw(changed(each)) for key, each in value.items() if draw(st.integers(0, 5))}
        return kept | ({"new": draw(values)} if choice < 3 else {})
    if isinstance(value, list):
        kept = [draw(changed(each)) for each in value if draw(st.integers(0, 5))]
        at = draw(st.integers(0, len(kept)))
        return kept[:at] + ([draw(values)] if choice < 3 else []) + kept[at:]
    return value


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    values, values, st.sampled_from([False, True, None]), st.sampled_from([None, '"']), st.data()
)
def test_an_edited_document_means_the_new_value(shared, other, flow, quotes, data):
    old = {"a": shared, "b": [other, shared], "c": {"name": other}}
    text = yaml.safe_dump(old, default_flow_style=flow, default_style=quotes, allow_unicode=True)
    new = {key: data.draw(changed(value)) for key, value in old.items()}

    assert yaml.safe_load(edit(text, TreeParser().read(text), new)) == new


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.text() | st.text("-+.:_019aeobxynNYM #'\"", max_size=6))
def test_any_text_that_is_written_is_read_back_as_that_text(text):
    written = write.block({"block": [text]}, 0) + f"\nflow: {write.flow([text])}\n"

    assert (
        TreeParser().read(written).value
        == yaml.safe_load(written)
        == {"block": [text], "flow": [text]}
    )
