"""Finding, comparing and compacting the attempts of a real Job that is submitted twice."""

import json

import pytest

from tests.support.cluster import IMAGE, job
from tests.support.processes import eventually, jobtape, jobtape_in_process

SCRIPT = 'echo "batch of $BATCH"; sleep 2; echo loading; [ $BATCH = 32 ] || exec tail /dev/zero'


@pytest.mark.takes(seconds=40)
def test_a_hidden_failure_is_found_and_differs_from_its_rerun_only_where_it_was_changed(
    namespace, minio
):
    env = {**minio.env, "JOBTAPE_STORE": minio.url}
    flags = ["--image", IMAGE, "--store-secret", namespace.store_secret(minio), "--sync-interval=1"]

    def ask(*words):
        return json.loads(
            jobtape_in_process(*words, "-n", namespace.name, "-o=json", env=env).stdout
        )

    def run_to_its_end(batch, memory):
        manifest = job("train", SCRIPT)
        manifest["metadata"]["labels"] = {"team": "vision"}
        manifest["spec"]["template"]["spec"]["containers"][0] |= {
            "env": [{"name": "BATCH", "value": batch}],
            "resources": {"requests": {"memory": "16Mi"}, "limits": {"memory": memory}},
        }
        namespace.submit([manifest], *flags, env=env)
        eventually(lambda: namespace.get("job", "train")["status"].get("conditions"), 120)
        jobtape("collect", "--once", "-n", namespace.name, env=env)
        namespace.kubectl("delete", "job", "train", "--cascade=foreground")

    def answers():
        return ask("ls", "--status=failed", "-l=team=vision"), ask("diff", "train@1", "train@2")

    run_to_its_end("64", "32Mi")
    run_to_its_end("32", "64Mi")
    [failure], changes = before = answers()

    assert [row["status"] for row in ask("ls")] == ["succeeded"]
    assert (failure["attempt"], failure["category"]) == (1, "out-of-memory")
    assert [
        (x["name"], x["after"]) for x in changes if x["section"] not in ("outcome", "peak")
    ] == [
        ("BATCH", "32"),
        ("limits.memory", "64Mi"),
    ]
    assert ask("compact")["packs"] >= 2
    assert answers() == before
    assert ask("verify", "train")["ok"]
    assert ask("stats")["categories"][0]["category"] == "out-of-memory"
