import json
import socket
import subprocess
import urllib.request
from contextlib import contextmanager

import pytest

from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from tests.support.cluster import IMAGE, NODE_LOGS, Namespace, job, kubectl, pod
from tests.support.manifests import listing
from tests.support.processes import background, eventually, free_port, jobtape
from tests.support.receiver import Receiver
from tests.support.recorded import Recorded


@pytest.fixture
def record(namespace, tmp_path):
    return Recorded(namespace.name, tmp_path / "store")


def collect(record, *flags):
    return ("collect", "-n", record.namespace, "--store", record.store, *flags)


@contextmanager
def collector(record, *flags):
    """A collector that is watching, and that must then exit 0 on SIGTERM."""
    with background(*collect(record, *flags), env=record.env, stderr=subprocess.PIPE) as process:
        assert b"Recording to" in process.stderr.readline()
        try:
            yield process
        finally:
            process.terminate()
            print(said := process.communicate(timeout=60)[1].decode())
        assert (process.returncode, "Traceback" in said) == (0, False)


def labelled(manifest, labels):
    manifest["metadata"]["labels"] = labels
    return manifest


def closed(record, run="*"):
    return [writer for writer in record.writers(run) if writer["closed"]]


def test_pods_that_are_deleted_as_soon_as_they_end_have_their_line_or_a_gap(namespace, record):
    left = {f"p{n}" for n in range(20)}
    run = {"jobtape/run": "brief"}

    def delete_the_ended():
        ended = namespace.kubectl("get", "pods", "--field-selector=status.phase=Failed", "-o=name")
        if names := {line.removeprefix("pod/") for line in ended.decode().split()} & left:
            namespace.kubectl("delete", "pods", *names, "--wait=false")
        left.difference_update(names)
        return not left

    with collector(record):
        namespace.apply(listing(*(labelled(pod(n, f"echo {n}; exit 1"), run) for n in left)))
        eventually(delete_the_ended, 150, pause=0.1)
        eventually(lambda: len(closed(record)) == 20)

    lines = record.log("brief").split()
    specs = json.loads(record.ask("spec", "brief").stdout)["pods"]
    for each in find_run(open_store(str(record.store)), "brief").pods:
        assert (each.status, each.state.exit_code) == ("failed", 1)
        assert specs[each.info.name]["status"]["phase"] == "Failed"
        verdict = each.verdicts()["main", 0]
        assert each.info.name in lines or verdict.state == "gaps"
    print(len(lines), "of 20 lines")
    assert len(set(lines)) == len(lines) > 0


def test_a_sidecar_and_a_collector_of_one_pod_give_each_line_once(namespace, minio):
    record = Recorded(namespace.name, minio.url, minio.env)
    script = "for i in $(seq 100); do echo $i; echo same; sleep 0.05; done"
    store = ("--store", minio.url, "--store-secret", namespace.store_secret(minio))

    with collector(record, "--sync-interval=2"):
        namespace.submit([pod("train", script)], "--image", IMAGE, *store, "--sync-interval=1")
        namespace.wait_for_phase("train", "Succeeded")

    assert record.log("train") == "".join(f"{i}\nsame\n" for i in range(1, 101))
    assert record.is_whole("train")


def test_two_shards_record_every_pod_once_and_not_again(namespace, record):
    namespace.apply(job("train", "echo hello", completions=6, parallelism=6))
    namespace.kubectl("wait", "job/train", "--for=condition=Complete", "--timeout=150s")

    for shard in ("0/2", "1/2"):
        jobtape(*collect(record, "--once", "--shard", shard))
    stored = record.paths("**/*")
    jobtape(*collect(record, "--once"))

    uids = sorted(each["metadata"]["uid"] for each in namespace.get("pods")["items"])
    assert sorted(writer["pod"]["uid"] for writer in record.writers()) == uids
    assert record.log("train") == "hello\n" * 6
    assert record.paths("**/*") == stored


def test_an_end_is_stored_at_once_and_told_once_with_its_cause(namespace, record):
    port = free_port()
    with Receiver() as receiver:
        flags = ("--sync-interval=600", "--notify", receiver.url, "--metrics-port", port)
        with collector(record, *flags):
            namespace.apply(job("train", "echo hello; sleep 3; exit 3"))
            eventually(lambda: closed(record) and "failed" in receiver.told("train"))
            metrics = urllib.request.urlopen(f"http://127.0.0.1:{port}/metrics").read()
            assert urllib.request.urlopen(f"http://127.0.0.1:{port}/healthz").status == 200
        jobtape(*collect(record, "--once", "--notify", receiver.url))

    told, last = receiver.told("train"), receiver.bodies[-1]
    assert told[-2:] == ["running", "failed"]
    assert len(set(told)) == len(told)
    assert (last["cause"], last["exit_code"], last["container"]) == ("error", 3, "main")
    assert f"{namespace.name}/train: failed" in last["text"]
    assert b"\njobtape_log_lines_total 1.0\n" in metrics


def test_sigterm_flushes_and_a_later_collector_closes_the_record_of_a_pod_that_went(
    namespace, record
):
    namespace.apply(pod("train", "echo hello; sleep 600", terminationGracePeriodSeconds=1))
    eventually(lambda: namespace.kubectl("logs", "train", check=False))
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with collector(record, "--sync-interval=600", "--notify", url):
            pass
    assert record.log("train") == "hello\n"
    namespace.kubectl("delete", "pod", "train")

    with Receiver() as receiver:
        jobtape(*collect(record, "--once", "--notify", receiver.url))

    assert record.statuses() == {"train": "stopped"}
    assert receiver.told("train") == ["stopped"]


def test_a_pod_that_loses_its_label_is_not_taken_for_gone(namespace, record):
    namespace.apply(labelled(pod("in", "sleep 600"), {"team": "a"}), pod("out", "true"))
    namespace.wait_for_phase("in", "Running")

    with collector(record, "-l", "team in (a, b)"):
        namespace.kubectl("label", "pod", "in", "team-")
        [writer] = eventually(lambda: closed(record))

    assert (writer["pod"]["name"], writer["state"]["status"]) == ("in", "running")
    assert record.writers("out") == []


def test_all_namespaces_can_be_narrowed_by_label_and_node(namespace, record):
    namespace.apply(labelled(pod("train", "echo hello"), {"test": namespace.name}))
    namespace.wait_for_phase("train", "Succeeded")
    command = ("collect", "--once", "-A", "-l", f"test={namespace.name}", "--store", record.store)

    jobtape(*command, "--node=other")
    assert record.writers() == []
    jobtape(*command, "--node=node", "--log-source=files", "--log-dir", NODE_LOGS)

    assert record.log("train") == "hello\n"
    assert jobtape(*command, "-l", "a==(", check=False).returncode == 2


def as_reader(namespace, folder, resources):
    """Flags for an account that may read only these resources, in this namespace."""
    namespace.kubectl("create", "role", "read", "--verb=get,list,watch", f"--resource={resources}")
    account = f"--serviceaccount={namespace.name}:default"
    namespace.kubectl("create", "rolebinding", "read", "--role=read", account)
    config = json.loads(kubectl("config", "view", "--flatten", "-o=json"))
    config["users"][0]["user"] = {"token": namespace.kubectl("create", "token", "default").decode()}
    (folder / "config").write_text(json.dumps(config))
    return "--kubeconfig", folder / "config", "--context=test"


def test_a_log_that_could_not_be_read_at_the_pods_end_is_tried_again(namespace, record, tmp_path):
    with collector(record, *as_reader(namespace, tmp_path, "pods")):
        namespace.apply(pod("train", "echo hello"))
        eventually(lambda: closed(record))
        assert not record.is_whole("train")
        rule = {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]}
        patch = json.dumps([{"op": "add", "path": "/rules/-", "value": rule}])
        namespace.kubectl("patch", "role", "read", "--type=json", "-p", patch)
        eventually(lambda: len(closed(record)) == 2)

    assert record.log("train") == "hello\n"
    assert record.is_whole("train")


def test_a_forbidden_namespace_does_not_stop_the_rest(namespace, record, tmp_path):
    namespace.apply(pod("train", "echo hello"))
    reader = as_reader(namespace, tmp_path, "pods,pods/log")
    namespace.wait_for_phase("train", "Succeeded")

    with Namespace() as other:
        result = jobtape(*collect(record, "-n", other.name, "--once", *reader), check=False)

    assert result.returncode == 1
    assert f'cannot list resource "pods" in API group "" in the namespace "{other.name}"' in (
        result.stderr.decode()
    )
    assert record.log("train") == "hello\n"
