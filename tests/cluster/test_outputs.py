import os
import re
import subprocess

import pytest

from tests.support import output_cases
from tests.support.cluster import job, kubectl
from tests.support.output_cases import CHECKPOINTS, Workloads
from tests.support.outputs import tree
from tests.support.processes import eventually, jobtape
from tests.support.recorded import Recorded

# Each step hashes the state, and saves it in two files. With WAITS set, three lives stop at a
# known place for their pod to be deleted, the second in the middle of a save.
TRAINER = """
set -e; trap 'exit 143' TERM; cd "${OUT:-/out}"; me=${JOB_COMPLETION_INDEX:-0}
wait_here() { [ -z "$WAITS" ] || { echo waiting; while sleep 0.2; do :; done; }; }
start=$(ls | sed -n 's/^step-//p' | sort -n | tail -1); state=seed-$me
if [ -n "$start" ]; then
  for shard in $SHARDS; do cmp step-$start/model-$shard step-$start/optimizer-$shard; done
  state=$(cat step-$start/model-$me)
fi
echo "resumed from ${start:=0}"
for step in $(seq $((start + 1)) 10); do
  state=$(echo "$state $step" | md5sum); [ -z "$WAITS" ] || sleep 1
  mkdir step-$step; echo "$state" > step-$step/model-$me
  if [ $start-$step = 3-6 ]; then wait_here; fi
  echo "$state" > step-$step/optimizer-$me; touch step-$step/DONE; rm -rf step-$((step - 2))
  case $start-$step in 0-3 | 5-8) wait_here;; esac
done
echo "$state" > result
"""


@pytest.fixture
def work(namespace, minio):
    yield Workloads(namespace, minio)
    namespace.show_pods()


def undisturbed(folder, index):
    folder.mkdir()
    env = {**os.environ, "OUT": str(folder), "JOB_COMPLETION_INDEX": str(index)}
    subprocess.run(["sh", "-c", TRAINER], env=env, check=True)
    return (folder / "result").read_bytes()


@pytest.mark.takes(seconds=150)
@pytest.mark.parametrize("replicas", [1, 2])
def test_a_job_whose_pods_are_deleted_three_times_resumes_to_the_same_result(
    work, tmp_path, replicas
):
    script = f"WAITS=yes SHARDS='{' '.join(map(str, range(replicas)))}'\n{TRAINER}"
    indexed = {"completionMode": "Indexed", "completions": 2, "parallelism": 2}
    spec = {**indexed, "backoffLimitPerIndex": 5} if replicas > 1 else {}
    flags = (*CHECKPOINTS, "--restore", "--keep-checkpoints=2", "--checkpoint-writers=all")
    work.start(job("train", script, backoffLimit=20, **spec), *flags)

    def all_waiting():
        live = [p["metadata"] for p in work.pods() if "deletionTimestamp" not in p["metadata"]]
        names = [each["name"] for each in live]
        return len(names) == replicas and all("waiting" in work.log(n) for n in names) and names

    for _ in range(3):
        work.namespace.kubectl("delete", "pod", *eventually(all_waiting, 120, pause=2))
    work.wait_for_job("train")

    starts = re.findall(r"resumed from (\d+)", work.record.ask("logs", "train").stdout.decode())
    assert starts == [start for start in "0358" for _ in range(replicas)]
    work.record.ask("pull", "train", tmp_path / "all")
    for index in range(replicas):
        result = tmp_path / "all" / (f"main-{index}" if replicas > 1 else "") / "result"
        assert result.read_bytes() == undisturbed(tmp_path / f"plain-{index}", index)
    work.record.ask("pull", "train", tmp_path / "latest", "--checkpoint", "latest")
    assert len(tree(tmp_path / "latest/step-10")) == 2 * replicas + 1
    assert b"step-10" in work.record.ask("ls", "train").stdout


# It finds its save through a pointer, as DeepSpeed does, and saves again on SIGTERM.
POINTING_TRAINER = """
cd /out; step=$(cat $(cat latest)/mp_rank_00_model_states.pt || echo 0); echo "resumed from $step"
save() { mkdir tag$step; echo $step >tag$step/mp_rank_00_model_states.pt; printf tag$step >latest;}
train() { step=$((step + 1)); echo $step >> loss-$HOSTNAME.csv; }
trap 'train; save; exit 143' TERM
train; save
if [ $step = 1 ]; then echo waiting; while sleep 0.2; do :; done; fi
"""


@pytest.mark.takes(seconds=45)
def test_one_flag_resumes_a_save_on_sigterm_and_the_record_has_both_lives(work, tmp_path):
    flags = ("--trainer=deepspeed", "--restore", "--keep-checkpoints=1")
    work.start(job("train", POINTING_TRAINER, backoffLimit=5), *flags)
    first = eventually(work.pods)[0]["metadata"]["name"]
    eventually(lambda: "waiting" in work.log(first))
    work.namespace.kubectl("delete", "pod", first)
    work.wait_for_job("train")

    assert b"resumed from 2" in work.record.ask("logs", "train").stdout
    work.record.ask("pull", "train", tmp_path)
    files = tree(tmp_path)
    assert sorted(files.pop(name) for name in list(files) if "loss" in name) == [b"1\n2\n", b"3\n"]
    assert files == {"latest": b"tag3", "tag3/mp_rank_00_model_states.pt": b"3\n"}
    for command in ("events", "why"):
        assert b"Restored tag2" in work.record.ask(command, "train").stdout


@pytest.mark.takes(seconds=40)
def test_a_pod_deleted_during_a_slow_upload_still_stores_its_last_checkpoint(work, tmp_path):
    assert not output_cases.deleted_during_a_slow_upload(work, tmp_path, megabytes=100)


@pytest.mark.takes(seconds=30)
def test_a_large_file_and_many_small_ones_pass_within_the_default_memory_limit(work, tmp_path):
    output_cases.large_and_many(work, tmp_path, megabytes=300, count=700)


PRIVATE = "umask 077; echo secret > /out/private; umask 022; echo open > /out/public"


def test_a_private_file_is_stored_when_the_sidecar_runs_as_the_jobs_user(work, tmp_path):
    work.start(job("same", PRIVATE, {"securityContext": {"runAsUser": 1000}}))
    work.wait_for_job("same")

    assert work.record.files("same", tmp_path) == {"private": "secret\n", "public": "open\n"}
    assert work.record.is_whole("same")


def test_a_file_that_another_user_cannot_read_is_named_with_the_fix(work, tmp_path):
    work.start(
        job("other", PRIVATE, {"securityContext": {"runAsUser": 1000}}), "--run-as-user=2000"
    )
    [sidecar] = work.wait_for_job("other")

    assert work.record.files("other", tmp_path) == {"public": "open\n"}
    verified = work.record.ask("verify", "other", check=False)
    assert verified.returncode == 1
    for words in (verified.stdout.decode(), sidecar["state"]["terminated"]["message"]):
        assert re.search(r"private is not stored: it is unreadable.*--run-as-user 1000", words)


def test_a_claim_can_be_the_store_and_a_later_run_restores_from_it(work, namespace, tmp_path):
    (folder := tmp_path / "volume").mkdir()
    namespace.claim(namespace.name, folder)
    work.store = ("--store", f"pvc://{namespace.name}/archive")
    work.start(
        job("first", "mkdir /out/step-1; cd /out/step-1; echo 1 > a; touch DONE"), *CHECKPOINTS
    )
    work.wait_for_job("first")
    work.start(job("second", "cat /out/step-1/a"), *CHECKPOINTS, "--restore-from=first")
    work.wait_for_job("second")

    assert Recorded(namespace.name, folder / "archive").log("second") == "1\n"
    kubectl("delete", "pv", namespace.name, "--wait=false")


def test_check_names_the_rights_that_an_account_lacks(namespace, tmp_path):
    assert jobtape("check", "--store", tmp_path / "store", "-n", namespace.name).returncode == 0

    namespace.kubectl("create", "role", "some", "--verb=get,list,watch", "--resource=pods,services")
    account = f"--serviceaccount={namespace.name}:default"
    namespace.kubectl("create", "rolebinding", "some", "--role=some", account)
    (config := tmp_path / "kubeconfig").write_bytes(kubectl("config", "view", "--raw", "--flatten"))
    token = namespace.kubectl("create", "token", "default").decode()
    kubectl("--kubeconfig", config, "config", "set-credentials", "limited", "--token", token)
    kubectl("--kubeconfig", config, "config", "set-context", "--current", "--user=limited")
    flags = ("--store", tmp_path / "store", "-n", namespace.name, "--kubeconfig", config)

    def failed():
        checked = jobtape("check", *flags, check=False)
        assert checked.returncode == 1
        return re.findall(r"FAILED +cluster: [a-z, ]+ (\S+) in", checked.stdout.decode())

    eventually(lambda: failed() == ["pods/log", "events"], 20)
