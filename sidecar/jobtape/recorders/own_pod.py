"""What a container knows of its own pod with no rights at all: the downward API."""

import ast
import os
from pathlib import Path
from typing import Any

POD_FILES = Path("/var/run/jobtape/pod")


def own_pod(folder: Path = POD_FILES) -> dict[str, Any]:
    """A bare pod. Its name, namespace and UID are empty where the environment lacks them."""
    return {
        "metadata": {
            "name": os.environ.get("JOBTAPE_POD", ""),
            "namespace": os.environ.get("JOBTAPE_NAMESPACE", ""),
            "uid": os.environ.get("JOBTAPE_POD_UID", ""),
            "labels": _pairs(folder / "labels"),
            "annotations": _pairs(folder / "annotations"),
        },
    }


def _pairs(file: Path) -> dict[str, str]:
    """The kubelet writes lines of key="value", with Go's escapes, all of which Python shares."""
    try:
        lines = file.read_text(encoding="utf-8", errors="replace").split("\n")
    except OSError:
        return {}
    pairs = (line.partition("=") for line in lines if line)
    return {key: ast.literal_eval(quoted) for key, _, quoted in pairs}
