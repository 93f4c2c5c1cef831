from jobtape import SidecarConfig
from jobtape.recorders.monitors import monitors_for
from jobtape.recorders.pod import PodRecorder, Recording
from jobtape_archive.format.writers import load_writers
from jobtape_archive.store.client import open_store
from tests.support.pod_objects import api_pod, exited, identify


async def test_a_monitor_that_crashes_is_a_problem_in_a_record_that_is_still_written(
    api, kube, tmp_path
):
    store, pod = open_store(str(tmp_path / "store")), api_pod(exited(3))
    parts = {"store": store, "monitors": monitors_for(SidecarConfig(monitor_logs=False), kube)}
    recorder = PodRecorder(Recording(kind="sidecar", interval=10, **parts), identify(pod))
    api.replies.append({"items": ["not an object"]})

    recorder.update(pod)
    assert await recorder.flush(closed=True)

    [writer] = (await load_writers(store, recorder.info.folder)).found
    assert (writer.closed, writer.state.exit_code) == (True, 3)
    assert writer.problems == ["jobtape failed while storing the objects: TypeError."]
