"""The throwaway Kubernetes that tools/with-cluster starts."""

import json
import os
import secrets
import ssl
import subprocess
import urllib.error
import urllib.request
from functools import cache
from pathlib import Path
from urllib.parse import quote

import yaml

from tests.support.environment import ROOT
from tests.support.manifests import workload
from tests.support.processes import eventually, jobtape

IMAGE = "localhost/jobtape:latest"
BUSYBOX = {"image": "localhost/busybox:latest", "imagePullPolicy": "Never"}
NODE_LOGS = Path(os.environ.get("CLUSTER_STATE", "/var/tmp/cluster")) / "log/pods"

_ROOTS = {"jobs": "/apis/batch/v1", "cronjobs": "/apis/batch/v1"}
_ROOTS |= dict.fromkeys(("pods", "services", "serviceaccounts", "events"), "/api/v1")


def kubectl(*args, input=None, check=True):
    result = subprocess.run(["kubectl", *args], input=input, capture_output=True, timeout=180)
    assert not check or result.returncode == 0, result.stderr.decode()
    return result.stdout


@cache
def api_access():
    """The API server's URL, the headers to send it, and what trusts it."""
    config = yaml.safe_load(Path(os.environ["KUBECONFIG"]).read_text())
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    trust = ssl.create_default_context(cafile=cluster["certificate-authority"])
    return cluster["server"], {"Authorization": f"Bearer {user['token']}"}, trust


def _get(path):
    """Ask the API server itself. Tests poll, and each kubectl takes CPU time from their pods."""
    server, headers, trust = api_access()
    try:
        request = urllib.request.Request(server + path, headers=headers)
        with urllib.request.urlopen(request, timeout=180, context=trust) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        if error.code != 404:
            raise
        return None


def restart(part):
    """Kill `apiserver` or `kubelet`. It comes back a second later."""
    subprocess.run([ROOT / "tools/cluster", "restart", part], check=True)


def container(script, name="main", **fields):
    return {"name": name, **BUSYBOX, "command": ["sh", "-c", script], **fields}


def python_container(script, **fields):
    """It runs in jobtape's own image, as the user that only the image names."""
    return {**container(""), "image": IMAGE, "command": ["python", "-c", script], **fields}


def pod(name, script, **spec):
    spec = {"restartPolicy": "Never", "containers": [container(script)], **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def job(name, script, pod_spec=None, **spec):
    template = {"spec": pod(name, script, **(pod_spec or {}))["spec"]}
    spec = {"backoffLimit": 0, "template": template, **spec}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec}


class Namespace:
    """A namespace of one test's own."""

    def __init__(self, name=None):
        self.name = name or f"test-{secrets.token_hex(4)}"

    def __enter__(self):
        kubectl("create", "namespace", self.name)
        eventually(lambda: self.get("serviceaccount", "default"), pause=0.1)
        return self

    def __exit__(self, *_):
        self.kubectl("delete", "jobs,pods", "--all", "--wait=false", "--now", check=False)
        kubectl("delete", "namespace", self.name, "--wait=false", check=False)

    def kubectl(self, *args, **options):
        return kubectl("-n", self.name, *args, **options)

    def apply(self, *manifests):
        """Each manifest is a dict, or YAML as bytes."""
        for manifest in manifests:
            text = manifest if isinstance(manifest, bytes) else json.dumps(manifest).encode()
            self.kubectl("apply", "-f", "-", input=text)

    def submit(self, manifests, *flags, env=None):
        """Pass them through `jobtape inject`, and apply the result."""
        text = "\n---\n".join(map(json.dumps, manifests)).encode()
        self.apply(jobtape("inject", *flags, input=text, env=env).stdout)

    def get(self, kind, *args):
        """An object or a list as a dict, or None if there is none. It takes kubectl's words."""
        resource = f"{kind.removesuffix('s')}s"
        path = f"{_ROOTS.get(resource)}/namespaces/{self.name}/{resource}"
        match resource in _ROOTS and args:
            case ():
                return _get(path)
            case (name,):
                return _get(f"{path}/{name}")
            case ("-l", selector):
                return _get(f"{path}?labelSelector={quote(selector)}")
        return json.loads(self.kubectl("get", kind, *args, "-o", "json", check=False) or "null")

    def wait_for_phase(self, name, *phases, timeout=120):
        def reached():
            found = self.get("pod", name)
            return found if found and found["status"]["phase"] in phases else None

        return eventually(reached, timeout)

    def has_failed(self, job):
        conditions = self.get("job", job)["status"].get("conditions", [])
        return any(condition["type"] == "Failed" for condition in conditions)

    def show_pods(self):
        """Print what explains a failure, which pytest shows only then."""
        for each in self.get("pods")["items"]:
            name = each["metadata"]["name"]
            flags = ("--all-containers", "--prefix", "--timestamps", "--tail=50")
            logs = self.kubectl("logs", name, *flags, check=False).decode(errors="replace")
            print(name, json.dumps(each["status"]), logs, sep="\n")

    def claim(self, name, folder):
        """Create a claim whose volume is this folder. The volume has the namespace's name."""
        size, both = {"storage": "1Gi"}, {"accessModes": ["ReadWriteOnce"], "storageClassName": ""}
        volume = {"capacity": size, "hostPath": {"path": str(folder)}, **both}
        claim = {"resources": {"requests": size}, "volumeName": self.name, **both}
        self.apply(
            workload("v1", "PersistentVolume", volume, name=self.name),
            workload("v1", "PersistentVolumeClaim", claim, name=name),
        )

    def store_secret(self, minio, name="store", **changed):
        """Create the Secret that lets pods use this MinIO, and return its name."""
        metadata, data = {"name": name}, minio.env | changed
        self.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})
        return name
