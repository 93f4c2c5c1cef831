"""Lines lost and doubled while the API server, the kubelet, the recorder and the store are killed.

Two pods print 550 lines a second between them. One's log rotates at each of the kubelet's looks,
and the other's never. All tools follow at once, so that they meet the same faults.
"""

import re
import subprocess
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from bench import followers
from bench.table import Row
from tests.support.cluster import Namespace, kubectl, pod, restart
from tests.support.minio import Minio
from tests.support.outside import Outside, numbered
from tests.support.processes import eventually

NEEDS = "cluster"
CLUSTER_SETTINGS = {
    "CLUSTER_LOG_MAX_SIZE": "1Mi",
    # Without this, the test cluster's etcd holds up stern's watch until some pod changes.
    "ETCD_EXPERIMENTAL_WATCH_PROGRESS_NOTIFY_INTERVAL": "200ms",
}
# A restarted kubelet rotates every 10 s. The tools are killed at five even steps of that cycle.
SECONDS_FROM_KUBELET_TO_KILL = (3, 5, 7, 9, 11)
SECONDS = 300
PODS = {"still": (50, 0), "rotating": (500, 200)}  # lines a second, and their width
SOURCES = ("api", "poll", "files")
PEERS = {"kubectl logs -f": followers.kubectl, "stern": followers.stern}


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        Minio(Path(folder, "minio")) as minio,
        Namespace() as namespace,
        ExitStack() as stack,
    ):
        records = {s: Outside(namespace, f"{minio.url}/{s}", s, env=minio.env) for s in SOURCES}
        for name, (rate, width) in PODS.items():
            namespace.apply(pod(name, numbered(rate * SECONDS, rate, width)))
        recorders = start(stack, records)
        for name in PODS:
            namespace.wait_for_phase(name, "Running")
        peers = follow(stack, namespace, Path(folder))

        for seconds in SECONDS_FROM_KUBELET_TO_KILL:
            time.sleep(8)
            restart("apiserver")
            time.sleep(2)
            eventually(lambda: kubectl("get", "--raw", "/readyz", check=False) == b"ok")
            time.sleep(8)
            restart("kubelet")
            time.sleep(seconds)
            for tool in (*recorders, *peers.values()):
                tool.kill()
            recorders = start(stack, records)
            time.sleep(10)
            minio.stop()
            time.sleep(8)
            minio.start()
        assert all(namespace.get("pod", name)["status"]["phase"] == "Running" for name in PODS)
        assert {recorder.wait(SECONDS) for recorder in recorders} == {0}
        time.sleep(10)
        return [row for name in PODS for row in rows(name, records, peers)]


def start(stack, records):
    return [
        stack.enter_context(record.recording(name, stderr=subprocess.DEVNULL))
        for record in records.values()
        for name in PODS
    ]


def follow(stack, namespace, folder):
    """The peers write to a file, so they are spared the store's outages."""
    return {
        (peer, name): stack.enter_context(
            followers.Follower(
                tool, namespace.name, name, folder / f"{peer}-{name}", b"#%d#" % (rate * SECONDS)
            )
        )
        for peer, tool in PEERS.items()
        for name, (rate, _) in PODS.items()
    }


def rows(name, records, peers):
    count = PODS[name][0] * SECONDS
    work = f"{count:,} lines, {'with' if name == 'rotating' else 'no'} rotation"
    for source, record in records.items():
        lost, doubled, undeclared = record.losses(name, count)
        may_lose = name == "rotating" and source != "files"
        yield Row(
            f"{work}, `{source}`",
            f"{lost:,} lost, {undeclared} undeclared, {doubled} doubled",
            target="0 undeclared, 0 doubled" if may_lose else "0 lost, 0 doubled",
            met=not (doubled or undeclared or (lost and not may_lose)),
        )
    for (peer, followed), follower in peers.items():
        if followed == name:
            numbers = re.findall(rb"#(\d+)#", follower.path.read_bytes())
            lost, doubled = count - len(set(numbers)), len(numbers) - len(set(numbers))
            result = f"{lost:,} lost, {doubled:,} doubled, in {follower.restarts} restarts"
            yield Row(work, "", f"`{peer}` {result}")
