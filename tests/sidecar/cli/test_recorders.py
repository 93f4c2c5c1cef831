import json
import socket

import pytest

from tests.support.processes import free_port, jobtape
from tests.support.scripted_api import kubeconfig


@pytest.fixture
def no_cluster(tmp_path):
    config = kubeconfig(f"http://127.0.0.1:{free_port()}", {})
    (tmp_path / "config").write_text(json.dumps(config))
    return {"KUBECONFIG": str(tmp_path / "config"), "JOBTAPE_STORE": str(tmp_path / "store")}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("sidecar", "Give --pod"),
        ("sidecar --pod=../secrets", "cannot be the name of a pod"),
        ("collect --shard=2/2", "from 0 to N-1"),
        ("collect --node=a,spec.x=y", "cannot be the name of a node"),
        ("collect --sync-interval=-1", "--sync-interval is '-1'"),
        ("collect --notify=hooks", "--notify is not a URL"),
        ("collect --log-source=files --log-dir=/no/such", "no folder /no/such"),
        ("collect --context=other", "no context 'other'"),
        ("dump --run=a/b", "--run is 'a/b'"),
        ("dump --run=a --every=0", "--every is '0'"),
    ],
)
def test_a_wrong_call_gets_one_message(no_cluster, command, message):
    result = jobtape(*command.split(), env=no_cluster, check=False)

    assert result.returncode == 2
    [line] = result.stderr.decode().splitlines()
    assert message in line


@pytest.mark.parametrize("command", ["sidecar --pod=p --max-retries=1", "collect", "dump --run=a"])
def test_a_cluster_that_cannot_be_reached_is_named(no_cluster, command):
    result = jobtape(*command.split(), env=no_cluster, check=False)

    assert result.returncode == 1
    assert b"Cannot reach the API server at http://127.0.0.1" in result.stderr


def test_a_metrics_port_that_is_taken_is_named(no_cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = jobtape("collect", "--metrics-port", port, env=no_cluster, check=False)

    assert (result.returncode, f"port {port}".encode() in result.stderr) == (1, True)


def test_recording_loads_no_part_of_the_diagnosis(tmp_path):
    profiled = {"PYTHONPROFILEIMPORTTIME": "1"}

    result = jobtape(
        "run", "--run=a", "--store", tmp_path, "--", "false", env=profiled, check=False
    )

    assert b"jobtape.recorders.pod" in result.stderr
    assert b"diagnosis" not in result.stderr
