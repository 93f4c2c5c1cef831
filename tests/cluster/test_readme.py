"""The README's commands run as they are written, but for the installs and the image's build."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cluster import IMAGE, job, kubectl, pod
from tests.support.environment import ROOT
from tests.support.processes import JOBTAPE

TRAINING = "cd /outputs; mkdir step-1; echo weights >step-1/model; touch step-1/done; echo trained"


@pytest.mark.takes(seconds=30)
def test_the_three_uses_and_the_readers(namespace, minio, tmp_path):
    blocks = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "README.md").read_text())
    _, local, setup, sidecar, collector, dump, readers = blocks
    config = shutil.copy(os.environ["KUBECONFIG"], tmp_path)
    kubectl(
        "config", "set-context", "--current", "--namespace", namespace.name, "--kubeconfig", config
    )
    env = os.environ | minio.env | {"PATH": f"{Path(JOBTAPE).parent}:{os.environ['PATH']}"}
    env |= {"KUBECONFIG": config, "JOBTAPE_IMAGE": IMAGE}
    env |= {"JOBTAPE_STORE": f"{minio.url}/readme-{namespace.name}"}
    (tmp_path / "keys.env").write_text("".join(f"{k}={v}\n" for k, v in minio.env.items()))
    (tmp_path / "job.yaml").write_text(json.dumps(job("train", TRAINING)))
    agent = pod("agent-0", "echo serving; sleep 600")
    agent["metadata"]["labels"] = {"app": "agent"}
    namespace.apply(agent)

    def run(block, options="-e"):
        script = re.sub(r"(?m)^(pip|export|docker) .*", "", block)
        command = ["bash", options, "-o", "pipefail", "-c", script]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True)

    assert "code 3" in run(local, "+e")
    assert "main | trained" in run(setup + sidecar)
    namespace.wait_for_phase("agent-0", "Running")
    printed = run(collector + dump + readers)

    for words in ("/agent ", "/agent-0 ", "succeeded", "| trained", "train is whole"):
        assert words in printed
    assert (tmp_path / "out/step-1/model").read_text() == "weights\n"
    assert "trained" in (tmp_path / "train.html").read_text()
