import pytest

from jobtape_archive.common.names import close_names, is_foreign, nearest


def test_close_names_are_the_nearest_first_and_a_shared_namespace_breaks_a_tie():
    names = ["dev/train", "ml/train", "ml/trainer", "ml/etl"]

    assert close_names("ml/trian", names) == ["ml/train", "dev/train", "ml/trainer"]
    assert close_names("etl-x7k2p-worker-12", names) == ["ml/etl"]
    assert close_names("zzz", names) == []


def test_there_is_always_a_nearest_name():
    assert nearest("Sync_Intervall", ["sleep-interval", "sync-interval"]) == "sync-interval"
    assert nearest("z" * 10**6, ["store"]) == "store"


@pytest.mark.parametrize("path", ["._a.json", "ml/.DS_Store", "a/__MACOSX/b.json", "lost+found"])
def test_what_other_programs_leave_is_foreign(path):
    assert is_foreign(path)


@pytest.mark.parametrize("path", ["_local", "ml/v1._2/pods/a.b/writers/c.json", "my__MACOSX"])
def test_no_name_of_the_archive_is_foreign(path):
    assert not is_foreign(path)
