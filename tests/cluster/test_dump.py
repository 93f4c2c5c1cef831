import json

from tests.support.cluster import pod
from tests.support.processes import eventually, jobtape
from tests.support.recorded import Recorded


def start_agent(namespace, script, last_line):
    manifest = pod("agent-1", script)
    manifest["metadata"]["labels"] = {"app": "agent"}
    namespace.apply(manifest, pod("other", "true"))
    eventually(lambda: last_line in namespace.kubectl("logs", "agent-1", check=False).split())


def dump(record, *flags):
    where = ("-n", record.namespace, "-l", "app=agent", "--store", record.store)
    return ("dump", "--run=diagnostics", *where, *flags)


def test_a_dump_holds_the_last_lines_the_spec_and_the_events_and_a_second_doubles_nothing(
    namespace, tmp_path
):
    record = Recorded(namespace.name, tmp_path)
    start_agent(namespace, "seq 7000; sleep 600", b"7000")

    jobtape(*dump(record))
    jobtape(*dump(record))

    assert record.log("diagnostics").split() == [str(n) for n in range(1001, 7001)]
    assert b"tail" in record.ask("verify", "diagnostics", check=False).stdout
    pods = json.loads(record.ask("spec", "diagnostics").stdout)["pods"]
    assert list(pods) == ["agent-1"]
    assert [event["reason"] for event in pods["agent-1"]["events"]].count("Started") == 1
    assert record.statuses() == {"diagnostics": "running"}
