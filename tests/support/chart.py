"""The Helm chart, rendered or installed."""

import json
import subprocess
from contextlib import contextmanager

import yaml

from tests.support.environment import ROOT, program

CHART = ROOT / "deploy/jobtape"


def rendered(values):
    """Its objects. It raises CalledProcessError, with Helm's words, for values that it refuses."""
    command = [program("helm"), "template", "tape", CHART, "-n", "home", "-f", "-"]
    result = subprocess.run(
        command, input=json.dumps(values), capture_output=True, text=True, check=True
    )
    return [each for each in yaml.safe_load_all(result.stdout) if each]


def install(namespace, values, verb="install"):
    command = [program("helm"), "-n", namespace.name, verb, "tape", CHART, "-f", "-"]
    subprocess.run(
        [*command, "--wait", "--timeout=2m"], input=json.dumps(values).encode(), check=True
    )


@contextmanager
def installed(namespace, values):
    """Its pods' own output is shown on a failure."""
    try:
        install(namespace, values)
        yield
    finally:
        selector = "--selector=app.kubernetes.io/instance=tape"
        print(namespace.kubectl("logs", selector, "--tail=100", check=False).decode())
        subprocess.run([program("helm"), "-n", namespace.name, "uninstall", "tape"], check=False)
