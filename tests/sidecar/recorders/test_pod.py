from jobtape.recorders.pod import PodRecorder, Recording
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.identity import identify
from jobtape_archive.store.client import open_store
from jobtape_monitors.objects.related import RelatedObjectCache
from tests.support.pod_objects import api_pod, exited


async def test_a_monitor_that_crashes_is_a_problem_in_a_record_that_is_still_written(
    api, kube, tmp_path
):
    store, pod = open_store(str(tmp_path / "store")), api_pod(exited(3))
    parts = {"store": store, "kube": kube, "logs": None, "related": RelatedObjectCache(kube)}
    recorder = PodRecorder(Recording(kind="sidecar", interval=10, **parts), identify(pod))
    api.replies.append({"items": ["not an object"]})

    recorder.update(pod)
    assert await recorder.flush(closed=True)

    [writer] = (await load_writers(store, recorder.info.folder)).found
    assert (writer.closed, writer.state.exit_code) == (True, 3)
    assert writer.problems == ["jobtape failed while storing the objects: TypeError."]
