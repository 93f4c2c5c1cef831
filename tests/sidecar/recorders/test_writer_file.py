from datetime import UTC, datetime

from msgspec.structs import replace

from jobtape.recorders.identity import own_pod
from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.format import layout
from jobtape_archive.format.documents import load
from jobtape_archive.format.writers import load_writers
from jobtape_archive.model.pods import PodInfo, PodState
from jobtape_archive.store.client import open_store

NAMES = {"namespace": "ml", "name": "p", "uid": "u", "run": "r", "replica": "main"}
POD = PodInfo(**NAMES, submission="s", created=datetime(2026, 1, 1, tzinfo=UTC))


async def test_two_writers_keep_their_own_files_and_the_first_pod_json(tmp_path):
    store = open_store(str(tmp_path))

    await WriterFile(store, POD, "sidecar", 10).write(None, problems=["x", "x"])
    await WriterFile(store, replace(POD, gpus=1), "collector", 60).write(
        PodState(status="failed"), closed=True
    )

    sidecar, collector = (await load_writers(store, POD.folder)).found
    assert (sidecar.alive(datetime.now(UTC)), sidecar.problems) == (True, ["x"])
    assert (collector.closed, collector.state.status) == (True, "failed")
    assert await load(store, layout.pod_key(POD.folder), PodInfo) == POD


def test_a_pod_knows_its_labels_and_annotations_from_the_downward_api(tmp_path, monkeypatch):
    monkeypatch.setenv("JOBTAPE_POD_UID", "u")
    (tmp_path / "annotations").write_text('a="x=\\"größe\\"\\n\\u00a0"\nb/c=""', encoding="utf-8")

    metadata = own_pod(tmp_path)["metadata"]

    assert metadata["annotations"] == {"a": 'x="größe"\n\u00a0', "b/c": ""}
    assert (metadata["uid"], metadata["labels"]) == ("u", {})
