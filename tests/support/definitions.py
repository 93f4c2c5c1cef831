"""The operators' public definitions and manifests, on the test cluster. No operator runs there."""

import fcntl
import gzip

import yaml

from jobtape.injection.kinds.table import kind_of
from tests.support.cluster import NODE_LOGS, kubectl
from tests.support.manifests import PUBLIC, SHARED
from tests.support.processes import eventually
from tests.support.user import as_file

_OLD_MPI_JOB = SHARED / "manifests/mpijob-v1.yaml"


def joined(paths):
    return "\n---\n".join(path.read_text(encoding="utf-8-sig") for path in paths)


def objects(text):
    documents = [each for each in yaml.load_all(text, yaml.CSafeLoader) if each]
    return [item for each in documents for item in each.get("items") or [each]]


def public_workloads(paths, namespace):
    """The valid workloads of these files, in this namespace and with names that do not clash."""
    found = [each for each in objects(joined(paths)) if kind_of(each)]
    for number, each in enumerate(found):
        key = "name" if "name" in each["metadata"] else "generateName"
        each["metadata"] |= {key: f"public-{number}", "namespace": namespace.name}
        each["metadata"]["annotations"] = {
            **(each["metadata"].get("annotations") or {}),
            "n": str(number),
        }
    dry_run = ("create", "--dry-run=server", "-f-", "-o=jsonpath={.metadata.annotations.n} ")
    valid = kubectl(*dry_run, input=as_file(*found), check=False).split()
    assert len(valid) > len(found) * 0.8
    return [found[int(n)] for n in valid if not found[int(n)]["kind"].startswith("Cluster")]


def with_definitions():
    """Yield the paths of the public manifests in two lots, each while its definitions hold.

    The two versions of MPIJob have definitions of one name, so tests take turns.
    """
    lots = [
        ("crds/*.gz", [path for path in PUBLIC if path != _OLD_MPI_JOB], "v2beta1"),
        ("crds/mpijob-v1/*.gz", [_OLD_MPI_JOB], "v1"),
    ]
    with open(NODE_LOGS.parents[1] / "definitions.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for pattern, paths, version in lots:
            kubectl("delete", "crd/mpijobs.kubeflow.org", "--ignore-not-found")
            _install(SHARED.glob(pattern), version)
            yield paths


def _install(paths, version_of_mpi_job):
    definitions = b"\n".join(gzip.decompress(path.read_bytes()) for path in paths)
    kubectl("create", "--validate=false", "-f-", input=definitions, check=False)  # some may exist
    states = (
        '-o=jsonpath={range .items[*]}is{.status.conditions[?(@.type=="Established")].status} {end}'
    )
    eventually(
        lambda: set(kubectl("get", "crd", states, check=False).split()) == {b"isTrue"}, pause=2
    )
    served = ("get", "--raw", f"/apis/kubeflow.org/{version_of_mpi_job}")
    eventually(lambda: b"MPIJob" in kubectl(*served, check=False))
    kubectl("api-resources", check=False)  # which renews kubectl's own cache of the kinds
