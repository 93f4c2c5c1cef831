"""The real API server's verdict on what `inject` makes of the public manifests."""

import json
import subprocess
from collections import Counter

import pytest

from jobtape.workloads.rerun.cleaning import as_submitted
from jobtape.workloads.rerun.renaming import new_name, rename
from tests.support.definitions import joined, objects, public_workloads, with_definitions
from tests.support.manifests import PUBLIC, inject_text, needs_public_files, pod_specs, workload
from tests.support.processes import eventually
from tests.support.user import as_file

pytestmark = needs_public_files
SETTINGS = [
    {"outputs": "/outputs", "checkpoints": "*", "restore": True, "run": "r", "store_secret": "s"},
    {"sidecar": "classic", "store": "pvc://runs/a", "image_pull_secret": "p"},
]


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

    for paths in with_definitions():
        check(paths)


@pytest.mark.takes(seconds=40)
def test_each_kind_is_submitted_and_can_be_made_anew_from_what_the_cluster_stored(user):
    namespace = user.namespace
    namespace.apply(workload("v1", "ResourceQuota", {"hard": {"pods": "0"}}))  # none is to run
    eventually(lambda: namespace.get("resourcequota", "train").get("status", {}).get("used"))

    for paths in with_definitions():
        manifests = [each for each in public_workloads(paths, namespace) if each["kind"] != "Pod"]
        printed = user.run("submit", "--no-check", "-o=json", manifests=manifests).stdout

        results = json.loads(printed)
        assert [each["action"] for each in results] == ["created"] * len(manifests)
        for manifest, result in zip(manifests, results, strict=True):
            manifest["metadata"] = {"name": result["workload"].partition("/")[2]}
        listed = json.loads(namespace.kubectl("get", "-o=json", "-f-", input=as_file(*manifests)))
        again = [as_submitted(each) for each in listed.get("items") or [listed]]
        for each in again:
            rename(each, new_name(each["metadata"]["name"]), [])
        assert accepted(as_file(*again).decode(), namespace) == Counter(x["kind"] for x in again)
        namespace.kubectl("delete", "--wait=false", "-f-", input=as_file(*manifests))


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
