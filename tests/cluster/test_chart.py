import json
import subprocess
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, expect_in_view, watched
from tests.support.chart import installed
from tests.support.cluster import IMAGE, Namespace, job
from tests.support.processes import eventually, free_port
from tests.support.receiver import Receiver
from tests.support.recorded import Recorded


@contextmanager
def forwarded(namespace, service, port):
    command = ["kubectl", "-n", namespace.name, "port-forward", service, f"{port}:80"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as kubectl:
        try:
            assert b"Forwarding from" in kubectl.stdout.readline()
            yield
        finally:
            kubectl.kill()


@pytest.mark.parametrize("shape", ["statefulset", "daemonset"])
def test_the_chart_records_a_job_under_its_own_account(namespace, minio, shape):
    record = Recorded(namespace.name, minio.url, minio.env)
    with Namespace() as home:
        values = {"image": IMAGE, "store": minio.url, "storeSecret": home.store_secret(minio)}
        if shape == "statefulset":
            home.kubectl("label", "ns", home.name, "pod-security.kubernetes.io/enforce=restricted")
            values |= {"shards": 2, "namespaces": [namespace.name]}
        else:
            values |= {"shape": shape, "selector": "job-name=charted"}
        with installed(home, values):
            name = "charted" if shape == "daemonset" else "sharded"
            namespace.apply(job(name, "seq 3", completions=2, parallelism=2))
            namespace.kubectl("wait", "job", name, "--for=condition=Complete", "--timeout=120s")
            eventually(lambda: record.log(name).count("3") == 2 and record.is_whole(name), pause=2)
            said = home.kubectl("logs", "-l", "app.kubernetes.io/instance=tape", "--tail=50")
            account = f"--as=system:serviceaccount:{home.name}:tape-collector"
            for right in (("get", "secrets"), ("delete", "pods"), ("get", "nodes/proxy")):
                assert namespace.kubectl("auth", "can-i", *right, account, check=False) == b"no\n"

    assert b"permission is missing" not in said
    assert record.statuses() == {name: "succeeded"}
    pods = json.loads(record.ask("spec", name).stdout)["pods"]
    assert [bool(each["events"]) for each in pods.values()] == [True, True]


@pytest.mark.takes(seconds=40)
def test_the_daemonset_reads_the_nodes_cgroups(namespace, minio):
    record = Recorded(namespace.name, minio.url, minio.env)
    values = {"image": IMAGE, "store": minio.url, "storeSecret": namespace.store_secret(minio)}
    values |= {"shape": "daemonset", "selector": "job-name=sampled", "syncInterval": 2}
    script = "head -c 30000000 /dev/zero >/dev/shm/x; echo ready; sleep 200"

    def sampled():
        rows = record.json("top", "sampled") if record.log("sampled") else []
        return [row for row in rows if (row["memory_bytes"] or 0) > 30e6]

    with installed(namespace, values):
        namespace.apply(job("sampled", script))
        [row] = eventually(sampled, pause=2)

    assert (row["source"], row["memory_bytes"]) == ("cgroup", pytest.approx(30e6, rel=0.1))


@pytest.mark.takes(seconds=45)
def test_a_notification_has_a_teams_rule_and_links_to_the_charts_viewer(namespace, minio):
    rule = "- {pattern: table is locked, category: rate-limit, remedy: Ask the data team.}"
    namespace.kubectl("create", "configmap", "rules", f"--from-literal=rules.yaml={rule}")
    values = {"image": IMAGE, "store": minio.url, "storeSecret": namespace.store_secret(minio)}
    values |= {"namespaces": [namespace.name], "selector": "job-name=train"}
    values |= {"notifySecret": "hook", "rulesConfigMap": "rules"}
    port, token = free_port(), "a-made-up-token-for-tests"
    values["baseUrl"] = f"http://localhost:{port}/tapes"
    values["viewer"] = {"enabled": True, "tokenSecret": "viewer", "pathPrefix": "/tapes"}
    namespace.kubectl("create", "secret", "generic", "viewer", f"--from-literal=token={token}\n")
    with Receiver(host="10.96.0.1") as receiver:
        namespace.kubectl(
            "create", "secret", "generic", "hook", f"--from-literal=url={receiver.url}"
        )
        with installed(namespace, values):
            namespace.apply(job("train", "echo the table is locked; exit 1"))
            eventually(lambda: "failed" in receiver.told("train"), timeout=120)
            told = receiver.bodies[-1]
            with (
                forwarded(namespace, "service/tape-viewer", port),
                chromium() as browser,
                watched(browser, values["baseUrl"], failures=["401"]) as page,
            ):
                page.goto(told["link"])
                page.fill("[name=token]", token)
                page.keyboard.press("Enter")
                expect(page.locator("#verdict")).to_contain_text("Ask the data team.")
                page.click("#key-line a")
                expect_in_view(page, "the table is locked")

    assert (told["category"], told["key_line"]) == ("rate-limit", "the table is locked")
    assert "\nAsk the data team.\n" in told["text"]


@pytest.mark.takes(seconds=45)
def test_the_charts_collector_tells_of_a_stall_and_asks_the_kubelet(namespace, minio):
    record = Recorded(namespace.name, minio.url, minio.env)
    values = {"image": IMAGE, "store": minio.url, "storeSecret": namespace.store_secret(minio)}
    values |= {"namespaces": [namespace.name], "selector": "job-name=train", "syncInterval": 2}
    values |= {"notifySecret": "hook", "notifyOn": ["problems", "resumed"], "stallAfter": "20s"}
    values |= {"baseUrl": "https://tapes.example", "kubeletStats": True, "kubeletInsecureTls": True}
    with Receiver(host="10.96.0.1") as receiver:
        namespace.kubectl(
            "create", "secret", "generic", "hook", f"--from-literal=url={receiver.url}"
        )
        with installed(namespace, values):
            namespace.apply(job("train", "echo step 1; sleep 300"))
            [told] = eventually(lambda: receiver.bodies, timeout=120)
            eventually(lambda: record.json("top", "train")[0]["source"] == "kubelet", pause=2)

    assert told["status"] == "stalled"
    assert told["link"].startswith(f"https://tapes.example/{namespace.name}/train?pod=")
