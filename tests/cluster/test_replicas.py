"""Retries and an owner's verdict, as the real Job controller brings them about."""

import json

from tests.support.cluster import job
from tests.support.processes import eventually, jobtape
from tests.support.why import collecting, inject


def has_condition(namespace, name, kind):
    conditions = namespace.get("job", name)["status"].get("conditions", [])
    return any((each["type"], each["status"]) == (kind, "True") for each in conditions)


def pods_of(namespace, name):
    return namespace.get("pods", "-l", f"job-name={name}")["items"]


def test_a_pod_that_replaces_one_which_is_still_ending_is_a_retry(namespace, minio, tmp_path):
    script = """
        trap 'sleep 20; exit 143' TERM
        hostname >/out/who; echo started
        until [ -e /tmp/end ]; do sleep 0.2; done
    """
    record = inject(namespace, minio, job("train", script, backoffLimit=1), "--outputs", "/out")

    def pod_other_than(known):
        names = {pod["metadata"]["name"] for pod in pods_of(namespace, "train")}
        return next(iter(names - {known}), None)

    first = eventually(lambda: pod_other_than(None))
    eventually(lambda: namespace.kubectl("logs", first, "-c", "main", check=False))
    namespace.kubectl("delete", "pod", first, "--wait=false")
    second = eventually(lambda: pod_other_than(first))
    namespace.wait_for_phase(second, "Running")
    namespace.kubectl("exec", second, "-c", "main", "--", "touch", "/tmp/end")
    eventually(lambda: has_condition(namespace, "train", "Complete"))
    eventually(lambda: not namespace.get("pod", first))

    old, new = record.json("ls", "train")
    assert new["created"] < old["finished"], "the two pods did not overlap"
    listed = jobtape("ls", "-n", namespace.name, "-o", "json", "--store", minio.url, env=minio.env)
    assert [(run["status"], run["replicas"]) for run in json.loads(listed.stdout)] == [
        ("succeeded", 1)
    ]
    record.ask("pull", "train", tmp_path / "out")
    assert (tmp_path / "out/who").read_text() == f"{second}\n"
    assert [each["pod"] for each in record.json("why", "train")["retried"]] == [first]


def test_a_job_that_meets_its_success_policy_has_succeeded(namespace, minio, tmp_path):
    def indexed(name):
        script = 'trap "exit 143" TERM; until [ -e /tmp/end ]; do sleep 0.2; done'
        policy = {"rules": [{"succeededIndexes": "0"}]}
        counts = {"completions": 2, "parallelism": 2, "completionMode": "Indexed"}
        return job(name, script, successPolicy=policy, **counts)

    with collecting(namespace, tmp_path) as collected:
        namespace.apply(indexed("plain"))
        by_sidecars = inject(namespace, minio, indexed("injected"))
        for name in ("plain", "injected"):
            eventually(lambda name=name: namespace.get("job", name)["status"].get("ready") == 2)
            leader = min(pod["metadata"]["name"] for pod in pods_of(namespace, name))
            namespace.kubectl("exec", leader, "-c", "main", "--", "touch", "/tmp/end")
            eventually(lambda name=name: has_condition(namespace, name, "Complete"))
        collected.wait_until_closed(4)

    for record, name in ((collected, "plain"), (by_sidecars, "injected")):
        why = record.json("why", name)
        assert (why["status"], why["cause"]) == ("succeeded", "none"), why
        assert [pod["status"] for pod in record.json("ls", name)] == ["succeeded", "stopped"]


def test_a_sidecar_alone_sees_that_its_job_passed_its_deadline(namespace, minio):
    forms = ("native", "classic")
    for form in forms:
        manifest = job(form, "trap 'exit 143' TERM; echo started; sleep 600 & wait")
        record = inject(namespace, minio, manifest, "--sidecar", form)
    for form in forms:  # only now, so that a slow start cannot use the deadline up
        eventually(lambda form=form: record.log(form), pause=2)
        namespace.kubectl("patch", "job", form, "-p", '{"spec": {"activeDeadlineSeconds": 1}}')

    for form in forms:
        eventually(lambda form=form: not pods_of(namespace, form))
        why = record.json("why", form)
        assert (why["status"], why["cause"]) == ("failed", "deadline-exceeded"), why
        stored = record.json("spec", form)["owners"][f"Job/{form}"]
        assert stored["spec"]["activeDeadlineSeconds"] == 1
