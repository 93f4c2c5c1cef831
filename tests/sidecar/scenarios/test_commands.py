"""The recorders as processes: their flags, their exit codes and a real SIGTERM."""

import asyncio

import pytest

from jobtape_archive.common import clock
from jobtape_archive.format.logs.stamps import stamp_at
from tests.support.processes import background
from tests.support.recorders import until


@pytest.mark.parametrize(
    ("flags", "folders"),
    [
        (["--monitor-logs"], {"logs"}),
        (["--monitor-logs", "--log-source=files"], {"logs"}),
        (["--monitor-spec"], {"objects"}),
        ([], set()),
    ],
    ids=["logs", "logs-from-files", "spec", "neither"],
)
async def test_each_monitor_flag_switches_only_its_own_monitor(
    api_server, recorders, record, tmp_path, flags, folders
):
    pod = api_server.create_pod("train").start().print("hello").exit()
    (on_node := tmp_path / f"pods/ml_train_{pod.uid}/main").mkdir(parents=True)
    (on_node / "0.log").write_text(f"{stamp_at(clock.timestamp_ns())} stdout F hello\n")

    await recorders.command("sidecar", "--pod=train", "--log-dir", tmp_path / "pods", *flags)

    stored = {path.name for path in record.paths("train/pods/*/*")}
    assert stored == {"pod.json", "writers", *folders}
    [writer] = record.writers()
    assert (writer["closed"], writer["state"]["status"]) == (True, "succeeded")
    assert [log["lines"] for log in writer["logs"]] == [1] * ("logs" in folders)


async def test_a_pod_that_does_not_exist_is_an_error(recorders):
    result = await recorders.command("sidecar", "--pod=train", check=False)

    assert (result.returncode, b'"train" not found' in result.stderr) == (1, True)


@pytest.mark.parametrize(
    "words",
    [
        ("sidecar", "--pod=train", "--monitor-logs", "--sync-interval=1"),
        ("collect", "--sync-interval=1"),
        ("dump", "--run=train", "--every=1h"),
    ],
    ids=lambda words: words[0],
)
async def test_sigterm_outside_the_pod_does_not_mean_that_the_job_ended(
    api_server, recorders, record, words
):
    api_server.create_pod("train").start().print("hello")
    with background(*recorders.command_line(*words)) as process:
        await until(lambda: record.paths("train/pods/*/logs/**/*.zst"), pause=0.1)
        process.terminate()
        assert await asyncio.to_thread(process.wait, 60) == 0

    assert [(w["closed"], w["state"]["status"]) for w in record.writers()] == [(True, "running")]
    assert record.log("train") == "hello\n"
    assert not record.is_whole("train")
