"""Whatever real containers print, each source stores the same bytes and calls them complete."""

from contextlib import ExitStack

import pytest

from tests.support.cluster import container, job, pod
from tests.support.outside import Outside
from tests.support.processes import eventually

SOURCES = ("api", "poll", "files")
GATED = {"schedulingGates": [{"name": "example.com/test"}]}
BAR = b"".join(b"\r\x1b[32m%d/5000\x1b[0m" % n for n in range(1, 5001))
PRINTS = {
    "long": (
        "echo a; for n in 20000 2000000; do head -c $n /dev/zero | tr '\\0' x; echo; echo b; done",
        b"a\n" + b"x" * 20_000 + b"\nb\n" + b"x" * 2_000_000 + b"\nb\n",
    ),
    "bar": (
        r"for n in $(seq 5000); do printf '\r\033[32m%d/5000\033[0m' $n; done; echo; echo broke",
        BAR + b"\nbroke\n",
    ),
    "invalid": (
        r"echo a; printf '\377 \226 \342\202\n\000\n'; echo b",
        b"a\n\xff \x96 \xe2\x82\n\x00\nb\n",
    ),
    "stamps": (
        "echo '2026-01-02T03:04:05.000000006Z stdout F mine'; echo; printf 'no newline'",
        b"2026-01-02T03:04:05.000000006Z stdout F mine\n\nno newline",
    ),
    "empty": ("true", b""),
    "late": ("sleep 12; echo at last", b"at last\n"),
}


def record_by_every_source(namespace, folder, name):
    """The pod is GATED, and is let go once the recorders are running."""
    records = {source: Outside(namespace, folder / source, source) for source in SOURCES}
    with ExitStack() as stack:
        recorders = [stack.enter_context(record.recording(name)) for record in records.values()]
        eventually(lambda: all(record.writers() for record in records.values()))
        namespace.kubectl("patch", "pod", name, "-p", '{"spec": {"schedulingGates": null}}')
        assert [recorder.wait(200) for recorder in recorders] == [0, 0, 0]
    return records


@pytest.mark.takes(seconds=30)
def test_bytes_stay_as_they_are_and_an_undisturbed_job_is_complete(namespace, tmp_path):
    containers = [container(script, name) for name, (script, _) in PRINTS.items()]
    helper = container("trap exit TERM; echo helping; sleep 600 & wait", "helper")
    init = [{**helper, "restartPolicy": "Always"}, container("echo preparing", "prepare")]
    namespace.apply(pod("prints", "", containers=containers, initContainers=init, **GATED))
    expected = {name: printed for name, (_, printed) in PRINTS.items()}
    expected |= {"helper": b"helping\n", "prepare": b"preparing\n"}

    records = record_by_every_source(namespace, tmp_path, "prints")

    for source, record in records.items():
        verdict = record.verdict("prints")
        assert verdict["ok"], (source, verdict["findings"])
        assert {log["container"] for log in verdict["logs"]} == set(expected)
        for name, printed in expected.items():
            assert record.raw("prints", "-c", name) == printed, (source, name)
    stamped = {record.ask("logs", "prints", "-o", "jsonl").stdout for record in records.values()}
    assert len(stamped) == 1
    bar = records["api"].ask("logs", "prints", "-c", "bar", "-o", "jsonl").stdout
    assert len(bar.splitlines()) == 2


@pytest.mark.takes(seconds=50)
def test_each_attempt_of_a_container_that_restarts_has_its_own_log(namespace, tmp_path):
    state = {"volumeMounts": [{"name": "state", "mountPath": "/state"}]}
    script = 'echo >>/state/tries; echo "attempt $(wc -l </state/tries)"; sleep 2; exit 1'
    spec = {
        "restartPolicy": "OnFailure",
        "containers": [container(script, **state)],
        "volumes": [{"name": "state", "emptyDir": {}}],
    }
    namespace.apply(job("crashes", "", spec | GATED, backoffLimit=3))
    name = eventually(lambda: namespace.get("pods")["items"])[0]["metadata"]["name"]

    records = record_by_every_source(namespace, tmp_path, name)

    for record in records.values():
        verdict = record.verdict("crashes")
        lines = record.log("crashes").splitlines()
        declared = {finding["instance"] for finding in verdict["findings"]}
        instances = [log["instance"] for log in verdict["logs"]]
        assert instances[:3] == [0, 1, 2]
        assert declared <= {3}  # the controller deletes the pod as soon as that one starts
        assert lines[:3] == ["attempt 1", "attempt 2", "attempt 3"]
        assert lines[3:] == ["attempt 4"] or (not lines[3:] and 3 not in {*instances} - declared)
        [writer] = record.writers()
        exits = writer["state"]["containers"][0]["exits"]
        assert [(ending["instance"], ending["code"]) for ending in exits[:3]] == [
            (number, 1) for number in range(3)
        ]
