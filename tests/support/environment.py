"""Keeps tests away from the user's cluster and from every cloud."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("CLUSTER_TOOLS", "/var/tmp/cluster-tools"))
ON_CLUSTER = os.environ.get("JOBTAPE_TEST_CLUSTER") == "1"

NO_CLOUD = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "MINIO_UPDATE": "off",
    "NO_GCE_CHECK": "true",
    "GCSFS_NO_TELEMETRY": "1",
    "GCSFS_EXPERIMENTAL_ZB_HNS_SUPPORT": "false",
}


def isolate():
    theirs = ("AWS_", "AZURE_", "GOOGLE_", "KUBERNETES_", "FSSPEC_", "JOBTAPE_")
    for name in list(os.environ):
        if name.startswith(theirs) and name != "JOBTAPE_TEST_CLUSTER":
            del os.environ[name]
    os.environ.update(NO_CLOUD, AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull)
    os.environ["JOBTAPE_CONFIG"] = os.devnull
    if not ON_CLUSTER:
        os.environ["KUBECONFIG"] = os.devnull


def unavailable(reason):
    """Skip on a laptop. CI has everything, so there it is a failure."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    path = shutil.which(name, path=f"{TOOLS}/conda/bin:{ROOT}/.tools/bin:{os.environ['PATH']}")
    return path or unavailable(f"{name} is not installed; see tools/install-test-servers")
