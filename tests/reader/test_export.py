import json

from tests.support import pod_objects as api
from tests.support.processes import jobtape
from tests.support.records import stamped
from tests.support.runs import RecordedPod


def values(path):
    return [json.loads(line)["value"] for line in path.read_bytes().splitlines()]


def test_logs_and_specs_are_written_in_polyaxons_layout(cli, store, tmp_path):
    pod = api.api_pod(api.exited(0), phase="Succeeded", labels={"app": "a"})
    around = [api.api_service("front", {"app": "a"}), api.api_event(pod, "Pulled", "It is here")]
    api.record(store, pod, around=around, logs=[api.printed("hello")])

    outcome = cli("export", "train", tmp_path / "out", "--format", "polyaxon")

    run = tmp_path / "out/train"
    assert outcome.lines == [str(run)]
    assert json.loads((run / "plxlogs/train.jsonl").read_bytes()) == {
        "timestamp": "2026-01-02T03:00:02.000000000Z",
        "node": "n1",
        "pod": "train",
        "container": "main",
        "value": "hello",
    }
    spec = json.loads((run / "outputs/spec.json").read_bytes())
    assert {key: list(named) for key, named in spec.items()} == {
        "pods": ["train"],
        "services": ["front"],
    }
    assert spec["pods"]["train"]["events"] == [
        {
            "reason": "Pulled",
            "message": "It is here",
            "first_timestamp": api.stamp(5),
            "last_timestamp": api.stamp(5),
            "count": 1,
            "type": "Warning",
        }
    ]


def test_pods_of_one_name_share_a_file_and_a_gap_is_told(cli, store, tmp_path):
    first = RecordedPod(store, "db-0")
    first.log().add(stamped([b"first"])).gap("pod-gone").end()
    first.save("stopped")
    RecordedPod(store, "db-0", created=70).printed(b"second", start=71).save()

    outcome = cli("export", "train", tmp_path)

    assert values(tmp_path / "train/plxlogs/db-0.jsonl") == ["first", "second"]
    assert "gap (pod-gone)" in outcome.err


def test_the_longest_pod_name_fits_a_file(cli, store, tmp_path):
    RecordedPod(store, "p" * 253, uid="1").printed(b"a").save()

    cli("export", "train", tmp_path)

    assert [values(path) for path in (tmp_path / "train/plxlogs").iterdir()] == [["a"]]


def test_the_jobs_files_are_kept_even_a_spec_json_and_a_second_export_is_the_same(
    cli, store, tmp_path
):
    script = "mkdir -p out/sub; echo mine > out/spec.json; echo 1 > out/sub/a"
    flags = ["--store", store.url, "--run", "local", "--outputs", "out"]
    jobtape("run", *flags, "--", "sh", "-c", script, cwd=tmp_path)
    outputs = tmp_path / "local/outputs"

    for _ in range(2):
        cli("export", "local", tmp_path)

        assert (outputs / "sub/a").read_text() == "1\n"
        assert (outputs / "spec.json.from-the-job").read_text() == "mine\n"
        assert json.loads((outputs / "spec.json").read_bytes()) == {"pods": {}, "services": {}}


def test_a_wrong_destination_or_format_is_refused(cli, store, tmp_path):
    RecordedPod(store).save()
    (tmp_path / "file").touch()

    assert "local folder" in cli("export", "train", "s3://bucket", code=2).err
    assert "polyaxon" in cli("export", "train", tmp_path, "--format", "mlflow", code=2).err
    assert "Choose another DEST" in cli("export", "train", tmp_path / "file", code=1).err


def test_a_damaged_manifest_is_named_even_if_it_leaves_no_file_to_export(cli, store, tmp_path):
    flags = ["--store", store.url, "--run", "local", "--outputs", "out"]
    jobtape("run", *flags, "--", "sh", "-c", "mkdir -p out; echo a | tee out/a", cwd=tmp_path)
    [manifest] = tmp_path.rglob("outputs.json")
    manifest.write_bytes(b"junk")
    (manifest.parent.parent / "outputs/a").unlink()

    assert "outputs.json is damaged" in cli("export", "local", tmp_path, code=1).err
    assert values(tmp_path / "local/plxlogs/local.jsonl") == ["a"]
