"""Manifests for the injector's tests, and ways to look at the results."""

import json
import subprocess

import pytest

from jobtape.injection.fields import Notices
from jobtape.injection.stream import File, inject_files
from jobtape.settings import SidecarConfig
from tests.support.environment import ROOT, program

SHARED = ROOT.parent / "shared"
PUBLIC = sorted(path for path in SHARED.glob("manifests/*") if path.suffix != ".tsv")
DECLINED = ("argo-workflow-", "trainjob-no-template", "rayjob-cluster-selector")
needs_public_files = pytest.mark.skipif(not PUBLIC, reason="the public manifests are not here")

JOB = """\
# Trains the model.
apiVersion: batch/v1
kind: Job
metadata:
  name: train  # the run's name
spec:
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: main
          image: 'trainer:1'
          command: ["python", "train.py"]
"""


def config(**settings):
    return SidecarConfig(**{"store": "s3://runs", "image": "jobtape:1", **settings})


def template(*names, **spec):
    return {"spec": {"containers": [{"name": n, "image": "x"} for n in names or ["main"]], **spec}}


def workload(api_version, kind, spec, **metadata):
    metadata = {"name": "train", **metadata}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}


def pod(annotations=None, main=None, **spec):
    spec = {"containers": [{"name": "main", "image": "x", **(main or {})}], **spec}
    return workload("v1", "Pod", spec, **({"annotations": annotations} if annotations else {}))


def listing(*items):
    return {"apiVersion": "v1", "kind": "List", "items": list(items)}


def inject_text(text, **settings):
    """The output, and the notices as one string."""
    notices = Notices()
    data = text.encode() if isinstance(text, str) else text
    return inject_files([File("job.yaml", data)], config(**settings), notices), "\n".join(notices)


def pod_specs(value):
    """Every mapping with a list of containers, found without the injector's table."""
    if isinstance(value, dict) and isinstance(value.get("containers"), list):
        return [value]
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else []
    return [spec for each in inner for spec in pod_specs(each)]


def sidecars(value, name="jobtape"):
    return [
        container
        for spec in pod_specs(value)
        for container in spec["containers"] + (spec.get("initContainers") or [])
        if container["name"] == name
    ]


def flag(container, name):
    values = [arg.partition("=")[2] for arg in container["args"] if arg.split("=")[0] == name]
    return ",".join(values) if values else None


def as_kubectl_reads(text):
    """The objects in a manifest, by kubectl's own parser. It contacts no server."""
    command = [program("kubectl"), "patch", "--local", "--type=merge", "-p={}", "-o=json", "-f-"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    objects, rest = [], result.stdout
    while rest := rest.lstrip():
        value, end = json.JSONDecoder().raw_decode(rest)
        objects.append(value)
        rest = rest[end:]
    return objects
