"""The readers, on a real job of three replicas that fails."""

import json

import pytest
from playwright.sync_api import expect

from jobtape import Archive
from tests.support.browser import chromium, is_wider_than_the_window, opened
from tests.support.cluster import IMAGE, Namespace, job
from tests.support.processes import eventually, jobtape, jobtape_in_process
from tests.support.runs import Requests
from tests.support.showcase import MARKUP

TRAINER = f"""
rank=$JOB_COMPLETION_INDEX
echo "rank $rank of 3: loading shard $rank"
echo '{MARKUP}</span></p></script>'
echo "rank $rank" > '/outputs/{MARKUP}.txt'
for step in $(seq 100 100 1600); do
  echo "step=$step loss=1.$((1000 + 800000 / (step + 7 * rank))) lr=3.0e-04"
  echo "$step" >> /outputs/metrics.csv
  if [ $rank = 0 ] && [ $((step % 500)) = 0 ]; then
    mkdir /outputs/step-$step && head -c 2000000 /dev/zero > /outputs/step-$step/model.pt
    touch /outputs/step-$step/DONE && echo "saved step-$step"
  fi
  sleep 0.7
done
if [ $rank = 1 ]; then echo "loading the evaluation set"; touch /peers/lost; exec tail /dev/zero; fi
until [ -e /peers/lost ]; do sleep 0.2; done; sleep $((4 + rank))
echo "RuntimeError: Connection closed by peer: rank 1"; exit 1
"""


@pytest.fixture(scope="module")
def failed_run(minio, tmp_path_factory):
    """Its name, the environment that reads it, and what `logs -f` showed. The Job is gone."""
    indexed = {"completions": 3, "parallelism": 3, "completionMode": "Indexed"}
    manifest = job("train", TRAINER, backoffLimit=None, backoffLimitPerIndex=0, **indexed)
    template = manifest["spec"]["template"]
    template["metadata"] = {"annotations": {"note": f"{MARKUP}</pre>"}}
    peers = {"path": str(tmp_path_factory.mktemp("peers")), "type": "DirectoryOrCreate"}
    template["spec"]["volumes"] = [{"name": "peers", "hostPath": peers}]
    template["spec"]["containers"][0] |= {
        "resources": {"limits": {"memory": "32Mi"}},
        "volumeMounts": [{"name": "peers", "mountPath": "/peers"}],
    }
    env = {**minio.env, "JOBTAPE_STORE": minio.url}
    with Namespace() as namespace:
        flags = ["--image", IMAGE, "--store-secret", namespace.store_secret(minio)]
        flags += ["--outputs=/outputs", "--checkpoints=step-*", "--checkpoint-marker=DONE"]
        flags += ["--sync-interval=2"]
        namespace.submit([manifest], *flags, env=env)
        run = f"{namespace.name}/train"

        def pods():
            listed = jobtape_in_process("ls", run, "-ojson", env=env, check=False)
            return json.loads(listed.stdout or "[]")

        eventually(lambda: len(pods()) == 3, pause=2)
        followed = jobtape("logs", run, "-f", env=env).stdout
        eventually(lambda: namespace.get("job", "train")["status"].get("failed") == 3, pause=1)
    return run, env, followed.decode().splitlines()


@pytest.mark.takes(seconds=60)
def test_a_failed_run_of_three_replicas_reads_well_everywhere(failed_run, tmp_path, monkeypatch):
    run, env, followed = failed_run
    check_the_commands(run, env, followed)
    check_the_export(run, env, tmp_path)
    check_the_report(run, env, tmp_path / "report.html")
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    check_the_api(Archive().run(run), tmp_path / "pulled")
    check_what_questions_cost(run, Requests(monkeypatch))


def check_the_commands(run, env, followed):
    [listed] = json.loads(jobtape("ls", "-n", run.partition("/")[0], "-ojson", env=env).stdout)
    facts = [listed[key] for key in ("status", "replicas", "completeness", "last_checkpoint")]
    assert facts == ["failed", 3, "complete", "step-1500"]
    lines = jobtape("logs", run, env=env).stdout.decode().splitlines()
    assert sum("step=" in line for line in lines) == 3 * 16
    assert lines[-1].endswith("| RuntimeError: Connection closed by peer: rank 1")
    assert sorted(followed) == sorted(lines)


def check_the_export(run, env, folder):
    jobtape("export", run, folder, "--format", "polyaxon", env=env)
    spec = json.loads((folder / "train/outputs/spec.json").read_bytes())
    assert sorted(path.stem for path in (folder / "train/plxlogs").iterdir()) == list(spec["pods"])
    assert all("Started" in str(pod["events"]) for pod in spec["pods"].values())
    assert (folder / f"train/outputs/main-2/{MARKUP}.txt").read_text() == "rank 2\n"


def check_the_report(run, env, path):
    jobtape("report", run, "-o", path, env=env)
    with chromium() as browser, opened(browser, path) as page:
        verdict = page.locator("section").first.inner_text()
        assert all(fact in verdict for fact in ("oom-killed", "main-1", "137", "32Mi"))
        assert page.locator(".lane.pod").count() == page.locator(".track .end.failed").count() == 3
        assert page.locator(".lane.pod").first.locator(".tick.checkpoint").count() == 3
        for section in ("#logs", "#specs", "#files"):
            assert MARKUP in page.locator(section).text_content()
        page.fill("[name=q]", "closed BY peer")
        page.keyboard.press("Enter")
        expect(page.locator(".results .who")).to_have_text(["main-0", "main-2"])
        page.set_viewport_size({"width": 360, "height": 700})
        assert not is_wider_than_the_window(page)


def check_the_api(run, dest):
    assert (run.why().cause, [pod.exit_code for pod in run.pods]) == ("oom-killed", [1, 137, 1])
    assert [x.value for x in run.logs(replica="main-1", tail=1)] == ["loading the evaluation set"]
    assert "Started" in [event.reason for event in run.events()]
    assert "model.pt" in [path.name for path in run.pull(dest, checkpoint="latest")]


def check_what_questions_cost(run, requests):
    def segments_read_by(*words):
        requests.keys.clear()
        jobtape_in_process(*words)
        return {key for key in requests.segments if "/logs/" in key}

    of_one_replica = segments_read_by("logs", run, "--replica=main-1")
    assert all("/pods/train-1-" in key for key in of_one_replica)
    assert set() < segments_read_by("logs", run, "--replica=main-1", "--tail=1") < of_one_replica
    assert segments_read_by("ls", run) == set()
