import json
import subprocess
from contextlib import contextmanager

import pytest

from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from tests.support.cluster import IMAGE, NODE_LOGS, pod
from tests.support.manifests import listing
from tests.support.processes import background, eventually, jobtape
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


def test_pods_that_are_deleted_as_soon_as_they_end_have_their_line_or_a_gap(namespace, record):
    left = {f"p{n}" for n in range(20)}
    run = {"jobtape/run": "brief"}

    def delete_the_ended():
        ended = [p for p in namespace.get("pods")["items"] if p["status"]["phase"] == "Failed"]
        if names := {each["metadata"]["name"] for each in ended} & left:
            namespace.kubectl("delete", "pods", *names, "--wait=false")
        left.difference_update(names)
        return not left

    with collector(record):
        namespace.apply(listing(*(labelled(pod(n, f"echo {n}; exit 1"), run) for n in left)))
        eventually(delete_the_ended, 150, pause=0.1)
        eventually(lambda: len(record.closed_writers()) == 20)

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


def test_all_namespaces_can_be_narrowed_by_label_and_node(namespace, record):
    namespace.apply(labelled(pod("train", "echo hello"), {"test": namespace.name}))
    namespace.wait_for_phase("train", "Succeeded")
    command = ("collect", "--once", "-A", "-l", f"test={namespace.name}", "--store", record.store)

    jobtape(*command, "--node=other")
    assert record.writers() == []
    jobtape(*command, "--node=node", "--log-source=files", "--log-dir", NODE_LOGS)

    assert record.log("train") == "hello\n"
    assert jobtape(*command, "-l", "a==(", check=False).returncode == 2
