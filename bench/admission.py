"""The chart's webhook answers quickly, does not grow, and refuses an oversized request at once."""

import base64
import http.client
import json
import socket
import ssl
import statistics
import time
from itertools import cycle, islice

from bench.process import find, peak_mib
from bench.table import Row
from tests.support.chart import installed
from tests.support.cluster import IMAGE, Namespace, api_access, container, job, kubectl
from tests.support.manifests import workload
from tests.support.processes import eventually

NEEDS = "image"
ANNOTATIONS = {"jobtape/outputs": "/outputs", "jobtape/trainer": "deepspeed"}


def plain_job(variables=40):
    env = [{"name": f"SETTING_{number}", "value": "x" * 30} for number in range(variables)]
    made = job("train", "", {"containers": [container("torchrun train.py", env=env)]})
    made["metadata"]["annotations"] = ANNOTATIONS
    return made


def torch_job():
    pods = plain_job()["spec"]["template"]
    specs = {"Master": {"template": pods}, "Worker": {"replicas": 255, "template": pods}}
    return workload(
        "kubeflow.org/v1", "PyTorchJob", {"pytorchReplicaSpecs": specs}, annotations=ANNOTATIONS
    )


def review(manifest, namespace):
    request = {"uid": "1", "operation": "CREATE", "namespace": namespace.name, "object": manifest}
    return json.dumps({"request": request}).encode()


def post_each(connection, path, bodies, count, expected, headers=()):
    """The milliseconds that each took, one after another on one connection."""
    taken = []
    for body in islice(cycle(bodies), count):
        began = time.perf_counter()
        connection.request(
            "POST", path, body, {"Content-Type": "application/json", **dict(headers)}
        )
        answer = connection.getresponse().read()
        taken.append((time.perf_counter() - began) * 1000)
        assert expected in answer, answer[:500]
    return taken


def p99(taken):
    return statistics.quantiles(taken, n=100)[98]


def refusal_ms(address, trust, size):
    """From the request's first byte to the reply's, with 1 MiB of the body on its way."""
    with trust.wrap_socket(socket.create_connection(address, timeout=10)) as link:
        began = time.perf_counter()
        link.sendall(b"POST /mutate HTTP/1.1\r\nHost: a\r\nContent-Length: %d\r\n\r\n" % size)
        link.sendall(bytes(1 << 20))
        assert link.recv(100).startswith(b"HTTP/1.1 413")
        return (time.perf_counter() - began) * 1000


def memory(count, peak, after_100):
    figures = f"{peak:.1f} MiB", f"after 100: {after_100:.1f} MiB", f"{peak / after_100:.3f}"
    return Row(f"Peak memory after {count}", *figures, "at most 1.05", peak / after_100 <= 1.05)


def directly(home, namespace):
    [pod] = home.get("pods")["items"]
    authority = base64.b64decode(home.get("secret", "tape-injector")["data"]["ca.crt"]).decode()
    trust, address = ssl.create_default_context(cadata=authority), (pod["status"]["podIP"], 8443)
    trust.check_hostname = False  # the certificate names the Service
    connection = http.client.HTTPSConnection(*address, context=trust, timeout=10)
    bodies, pid = (
        [review(x, namespace) for x in (plain_job(), torch_job())],
        find(b"webhook\0--config"),
    )

    def admit(count, bodies=bodies):
        return post_each(connection, "/mutate", bodies, count, b'"patch"')

    taken, after_100 = admit(100), peak_mib(pid)
    taken, after_1000 = taken + admit(900), peak_mib(pid)
    _, after_10000 = admit(9000), peak_mib(pid)
    refused = statistics.median(refusal_ms(address, trust, 1 << 30) for _ in range(5))
    largest = statistics.median(admit(3, [review(plain_job(40_000), namespace)]))
    return [
        Row(
            "1,000 admissions: the median and the 99th percentile",
            f"{statistics.median(taken):.1f} ms, {p99(taken):.1f} ms",
            target="under 50 ms",
            met=p99(taken) < 50,
        ),
        memory("1,000", after_1000, after_100),
        memory("10,000", after_10000, after_100),
        Row(
            "Refuse a request of 1 GiB", f"{refused:.1f} ms", target="under 50 ms", met=refused < 50
        ),
        Row("Admit a Job of 2.7 MiB", f"{largest:.0f} ms, {peak_mib(pid):.0f} MiB"),
    ]


def through_the_api_server(namespace, home):
    server, headers, trust = api_access()
    connection = http.client.HTTPSConnection(server.removeprefix("https://"), context=trust)

    def dry_runs(where, expected):
        path = f"/apis/batch/v1/namespaces/{where.name}/jobs?dryRun=All"
        return p99(post_each(connection, path, [json.dumps(plain_job())], 1000, expected, headers))

    ours, plain = dry_runs(namespace, b"JOBTAPE_INJECTED"), dry_runs(home, b'"uid"')
    return Row(
        "1,000 Jobs through the API server: the 99th percentile",
        f"{ours:.1f} ms",
        f"with no webhook: {plain:.1f} ms",
        f"{ours / plain:.1f}",
        "under 50 ms",
        ours < 50,
    )


def measure():
    values = {"image": IMAGE, "store": "s3://runs", "collector": {"enabled": False}}
    values["injector"] = {"enabled": True, "replicas": 1}
    with Namespace() as home, Namespace() as namespace, installed(home, values):
        kubectl("label", "namespace", namespace.name, "jobtape/inject=true")
        rules = {"type": "Container", "default": {"memory": "64Mi"}}
        namespace.apply(workload("v1", "LimitRange", {"limits": [rules]}))
        probe, body = (
            ("create", "--dry-run=server", "-o=json", "-f-"),
            json.dumps(plain_job()).encode(),
        )
        eventually(lambda: b"JOBTAPE_INJECTED" in namespace.kubectl(*probe, input=body))
        return [*directly(home, namespace), through_the_api_server(namespace, home)]
