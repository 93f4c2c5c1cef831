"""What the resources monitor, with stall detection, adds to a sidecar in a real pod."""

import json
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from s3fs import S3FileSystem

from bench import process
from bench.table import Row
from tests.support.cluster import IMAGE, Namespace, job, kubectl
from tests.support.manifests import workload
from tests.support.minio import PASSWORD, USER, Minio
from tests.support.processes import eventually
from tests.support.recorded import Recorded
from tests.support.scripted_pod import rfc3339

NEEDS = "image"
WARM_UP, WINDOW = 60, 720  # seconds; the window is one whole round of batches and overview
SCRIPT = "for i in $(seq 900); do echo step $i; sleep 1; done"
FLAGS = {
    "off": ("--no-monitor-resources", "--stall-after=off"),
    "metrics": ("--grant-metrics",),
    "inspect": ("--inspect",),
}
SOURCES = {"metrics": "metrics.k8s.io", "inspect": "cgroup"}


class MetricsServer(BaseHTTPRequestHandler):
    """Stands in for metrics-server, behind the real API server and its rights."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        body = {
            "kind": "APIResourceList",
            "groupVersion": "metrics.k8s.io/v1beta1",
            "resources": [],
        }
        if "/pods/" in self.path:
            usage = {"name": "main", "usage": {"cpu": "1200000n", "memory": "900Ki"}}
            body = {"timestamp": rfc3339(), "window": "15s", "containers": [usage]}
        data = json.dumps(body).encode()
        self.send_response(200 if self.path.startswith("/apis/metrics") else 404)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass


@contextmanager
def metrics_api(namespace, folder):
    command = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=metrics -keyout key -out crt"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(folder / "crt", folder / "key")
    with ThreadingHTTPServer(("10.96.0.1", 0), MetricsServer) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        service = {"namespace": namespace.name, "name": "metrics", "port": server.server_port}
        api = {"group": "metrics.k8s.io", "version": "v1beta1", "insecureSkipTLSVerify": True}
        api |= {"service": service, "groupPriorityMinimum": 100, "versionPriority": 100}
        name = "v1beta1.metrics.k8s.io"
        ports = [{"port": server.server_port}]
        # The test cluster has no kube-proxy, so its API server calls a Service's endpoints.
        endpoints = {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": {"name": "metrics", "labels": {"kubernetes.io/service-name": "metrics"}},
            "addressType": "IPv4",
            "endpoints": [{"addresses": ["10.96.0.1"]}],
            "ports": ports,
        }
        namespace.apply(
            workload("v1", "Service", {"ports": ports}, name="metrics"),
            endpoints,
            workload("apiregistration.k8s.io/v1", "APIService", api, name=name),
        )
        kubectl("wait", "apiservice", name, "--for=condition=Available")
        yield
        kubectl("delete", "apiservice", name)
        server.shutdown()


def start(namespace, minio, name):
    """Returns the sidecar's process."""
    store = ("--store", minio.url, "--store-secret", namespace.store_secret(minio))
    namespace.submit([job(name, SCRIPT)], "--image", IMAGE, "--outputs=/out", *store, *FLAGS[name])
    marks = (b"jobtape\0sidecar", namespace.name.encode(), f"POD={name}-".encode())
    return eventually(lambda: process.find(*marks), pause=0.2)


def measure():
    with (
        tempfile.TemporaryDirectory() as folder,
        Minio(Path(folder, "minio")) as minio,
        Namespace() as namespace,
        metrics_api(namespace, Path(folder)),
    ):
        pids = {name: start(namespace, minio, name) for name in FLAGS}
        time.sleep(WARM_UP)
        before = {name: process.cpu_seconds(pid) for name, pid in pids.items()}
        time.sleep(WINDOW)
        cpu = {x: 100 * (process.cpu_seconds(pids[x]) - before[x]) / WINDOW for x in pids}
        peak = {name: process.peak_mib(pid) for name, pid in pids.items()}
        bucket = S3FileSystem(key=USER, secret=PASSWORD, endpoint_url=minio.env["AWS_ENDPOINT_URL"])
        record = Recorded(namespace.name, minio.url, minio.env)
        for name, source in SOURCES.items():
            assert record.json("top", name)[0]["source"] == source
            keys = bucket.find(f"runs/{namespace.name}/{name}")
            writes = sum("/samples/" in key or "/overviews/" in key for key in keys)
            more_memory, more_cpu = peak[name] - peak["off"], cpu[name] - cpu["off"]
            figures = (f"{more_memory:+.1f} MiB", f"{peak['off']:.1f} MiB without", "", "5 MiB")
            yield Row(f"Peak memory, from {source}", *figures, more_memory <= 5)
            figures = (f"{more_cpu:+.3f}% of a core", f"{cpu['off']:.3f}% without", "", "0.2%")
            yield Row(f"CPU, from {source}", *figures, more_cpu <= 0.2)
            hourly = writes * 3600 / WINDOW
            yield Row(
                f"Writes a pod-hour, from {source}", f"{hourly:.0f}", "", "", "30", hourly <= 30
            )
