"""Records a job that dies, removes every trace of the job, and prints the record.

With Linux, root and micromamba the job is a Job on a throwaway Kubernetes. Elsewhere, or with
--local, it is a local process. The user's kube context and cloud credentials are never used.
"""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT))

from tests.support.cluster import IMAGE, job, kubectl  # noqa: E402
from tests.support.environment import ON_CLUSTER, isolate  # noqa: E402
from tests.support.minio import Minio  # noqa: E402
from tests.support.processes import JOBTAPE, eventually  # noqa: E402

ARCHIVE = Path(".jobtape")
TRAINING = ROOT / "tools/demo_train.py"
OUTPUT_FLAGS = ["--outputs=outputs", "--checkpoints=step-*", "--checkpoint-marker=done"]


def say(words):
    print(f"\n# {words}", flush=True)


def show(*command, expect=0, **options):
    print(f"\n$ {shlex.join(command)}", flush=True)
    program = JOBTAPE if command[0] == "jobtape" else command[0]
    result = subprocess.run([program, *command[1:]], **options)
    if result.returncode != expect:
        sys.exit(f"demo: that command exited with {result.returncode}")
    return result.stdout


def training_job():
    """It borrows jobtape's image, which is the only one here with a Python."""
    main = {"name": "main", "image": IMAGE, "imagePullPolicy": "Never", "workingDir": "/"}
    main["command"] = ["python", "/app/train.py"]
    main["volumeMounts"] = [{"name": "code", "mountPath": "/app"}]
    volumes = [{"name": "code", "configMap": {"name": "code"}}]
    user = {"runAsUser": 1000}
    return job("train", "", {"containers": [main], "volumes": volumes, "securityContext": user})


def on_the_cluster(scratch):
    with Minio(scratch / "minio") as minio:
        os.environ.update(minio.env, JOBTAPE_STORE=minio.url, JOBTAPE_IMAGE=IMAGE)
        keys = (f"--from-literal={name}={value}" for name, value in minio.env.items())
        kubectl("create", "secret", "generic", "store", *keys)
        kubectl("create", "configmap", "code", f"--from-file=train.py={TRAINING}")
        (scratch / "job.json").write_text(json.dumps(training_job()))

        say(f"Add the sidecar to a Job, and submit it. The store is a MinIO bucket, {minio.url}.")
        inject = ["jobtape", "inject", "job.json", "--store-secret=store", *OUTPUT_FLAGS]
        injected = show(*inject, cwd=scratch, stdout=subprocess.PIPE)
        show("kubectl", "apply", "-f", "-", input=injected)
        say("It trains for a few seconds and dies. Then it is deleted, with its pod.")
        show("kubectl", "wait", "--for=condition=Failed", "--timeout=180s", "job/train")
        show("kubectl", "delete", "job/train")
        eventually(lambda: not kubectl("get", "pods", "-o", "name"))
        show("kubectl", "get", "pods")

        print_the_record("default/train", scratch)
        show("jobtape", "events", "default/train")
        spec = json.loads(show("jobtape", "spec", "default/train", stdout=subprocess.PIPE))
        for name, pod in spec["pods"].items():
            print(f"(JSON: the pod {name}, with its {len(pod['events'])} events)")
        keep_a_copy(minio.url)
    return "default/train"


def in_a_local_process(scratch):
    say("No cluster is used: it needs Linux, root and micromamba. This records a local process.")
    os.environ["JOBTAPE_STORE"] = str(ARCHIVE.resolve())
    (scratch / "job/outputs").mkdir(parents=True)
    shutil.copy(TRAINING, scratch / "job/train.py")
    run = ["jobtape", "run", "--run=train", *OUTPUT_FLAGS, "--", "python3", "train.py"]
    show(*run, cwd=scratch / "job", expect=1)
    say("It has died. Its files are deleted too.")
    show("rm", "-r", "job", cwd=scratch)
    print_the_record("_local/train", scratch)
    return "_local/train"


def print_the_record(run, scratch):
    say("The record is still there.")
    show("jobtape", "ls")
    for command in ("why", "logs", "verify"):
        show("jobtape", command, run)
    show("jobtape", "pull", run, "pulled", cwd=scratch)
    show("find", "pulled", "-type", "f", cwd=scratch)


def keep_a_copy(url):
    import fsspec

    bucket, path = fsspec.url_to_fs(url)
    bucket.get(f"{path}/", str(ARCHIVE), recursive=True)


def main():
    with_cluster = ROOT / "tools/with-cluster"
    is_local = "--local" in sys.argv or subprocess.run([with_cluster, "--possible"]).returncode
    if not is_local and not ON_CLUSTER:
        say("Starting a throwaway Kubernetes and building the image. The first time takes minutes.")
        os.execv(with_cluster, [with_cluster, "--image", sys.executable, __file__])
    isolate()
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)
    with tempfile.TemporaryDirectory(prefix="jobtape-demo-") as scratch:
        run = (in_a_local_process if is_local else on_the_cluster)(Path(scratch))
    say(f"The archive is in ./{ARCHIVE}. To look at it in the viewer, run this:")
    print(f"\n    .venv/bin/jobtape serve --store {ARCHIVE}")
    say(f"Then open http://127.0.0.1:8080/{run}")


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
