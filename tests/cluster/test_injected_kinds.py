"""The real API server's verdict on what `inject` makes of the public manifests."""

import gzip
import json
import subprocess
from collections import Counter

import pytest
import yaml

from tests.support.cluster import kubectl
from tests.support.manifests import PUBLIC, SHARED, inject_text, needs_public_files, pod_specs
from tests.support.processes import eventually

pytestmark = needs_public_files
SETTINGS = [
    {"outputs": "/outputs", "checkpoints": "*", "restore": True, "run": "r", "store_secret": "s"},
    {"sidecar": "classic", "store": "pvc://runs/a", "image_pull_secret": "p"},
]


def joined(paths):
    return "\n---\n".join(path.read_text(encoding="utf-8-sig") for path in paths)


def dry_run(text, *flags):
    command = ["kubectl", "create", "--dry-run=server", "--validate=strict", "-f-", *flags]
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=200)
    print(result.stderr)
    return result.stdout.splitlines()


def accepted(text, namespace):
    """How many objects of each kind. A name may be made up by the server."""
    # An object that names its namespace cannot be given another on the command line.
    for name in ("default", "emojivoto", "heptio-contour", "kubeflow", "team-b"):
        text = text.replace(f"namespace: {name}", f"namespace: {namespace.name}")
    return Counter(dry_run(text, "-n", namespace.name, '-o=jsonpath={.kind}{"\\n"}'))


def install(paths):
    definitions = b"\n".join(gzip.decompress(path.read_bytes()) for path in paths)
    kubectl("create", "--validate=false", "-f-", input=definitions)
    states = (
        '-o=jsonpath={range .items[*]}is{.status.conditions[?(@.type=="Established")].status} {end}'
    )
    eventually(
        lambda: set(kubectl("get", "crd", states, check=False).split()) == {b"isTrue"}, pause=2
    )


@pytest.mark.takes(seconds=25)
def test_strict_validation_accepts_each_result_where_it_accepts_the_original(namespace):
    def check(paths):
        original = joined(paths)
        kinds = Counter(each["kind"] for each in objects(original))
        # Discovery lags behind a new definition.
        before = eventually(
            lambda: (found := accepted(original, namespace)).keys() == kinds.keys() and found
        )
        for settings in SETTINGS:
            injected, _ = inject_text(original, **settings)
            added = Counter(each["kind"] for each in objects(injected)) - kinds
            assert accepted(injected, namespace) == before + added

    install(SHARED.glob("crds/*.gz"))
    check([path for path in PUBLIC if path.name != "mpijob-v1.yaml"])
    # The two versions of MPIJob have definitions of one name.
    kubectl("delete", "crd/mpijobs.kubeflow.org")
    install(SHARED.glob("crds/mpijob-v1/*.gz"))
    check([SHARED / "manifests/mpijob-v1.yaml"])


def objects(text):
    documents = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    return [item for each in documents for item in each.get("items") or [each]]


def test_each_injected_template_is_a_valid_pod_of_the_same_qos_class(namespace):
    def classes(text):
        # Spark and the Trainer complete their templates later.
        whole = [each for each in objects(text) if each["kind"][-7:] not in ("ication", "Runtime")]
        pods = [
            {
                "apiVersion": "v1",
                "kind": "Pod",
                "metadata": {"name": f"pod-{index}"},
                "spec": {**spec, "serviceAccountName": "default", "priorityClassName": None},
            }
            for index, spec in enumerate(pod_specs(whole))
        ]
        form = '-o=jsonpath={.metadata.name} {.status.qosClass}{"\\n"}'
        return set(dry_run("\n".join(map(json.dumps, pods)), "-n", namespace.name, form))

    original = joined(PUBLIC)
    before = classes(original)

    assert {line.split()[1] for line in before} == {"BestEffort", "Burstable", "Guaranteed"}
    for settings in SETTINGS:
        assert classes(inject_text(original, **settings)[0]) >= before
