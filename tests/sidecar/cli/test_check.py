from jobtape_archive.store.client import open_store
from tests.support.outputs import tree
from tests.support.processes import jobtape
from tests.support.runs import command_line


def test_check_tries_each_operation_and_leaves_nothing(tmp_path, monkeypatch, capsysbinary, caplog):
    cli = command_line(open_store(str(tmp_path)), monkeypatch, capsysbinary, caplog)
    lines = cli("check", "-n", "ml").out.decode().splitlines()

    verbs = ("write", "list", "read", "delete")
    assert lines[:4] == [f"ok      store: {verb} in {tmp_path}/ml" for verb in verbs]
    assert lines[4].startswith("skipped cluster")
    assert tree(tmp_path) == {}


def test_check_names_a_wrong_bucket_once_with_the_remedy(minio):
    checked = jobtape("check", "--store", "s3://nothing-here", env=minio.env, check=False)

    assert checked.returncode == 1
    assert checked.stdout.count(b"does not exist. Create it, or correct --store.") == 1
