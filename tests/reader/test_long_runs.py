"""A question about a long run costs what it does about a short one, packed or not."""

import random
import shutil
import subprocess
from pathlib import Path

import pytest

from jobtape import Archive
from jobtape_archive.format.logs import links, packs
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.logs.reader import RunLogReader
from tests.support.environment import program
from tests.support.faulty_s3 import FaultyS3
from tests.support.long_runs import LAST_WORDS, Objects, add_samples, line, long_pod
from tests.support.processes import jobtape
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests, at

HOURS = 8
LINES = HOURS * 720


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    objects, folder = Objects(), tmp_path_factory.mktemp("long")
    for run, hours in (("hour", 1), ("long", HOURS)):
        add_samples(objects, long_pod(objects, hours, run=run), hours)
    objects.write_files(folder)
    return folder


@pytest.fixture
def runs(two_runs, store):
    shutil.copytree(two_runs, store.url, copy_function=lambda old, new: Path(new).hardlink_to(old))


@pytest.fixture(params=["as recorded", "packed"])
def both_ways(request, runs, cli):
    if request.param == "packed":
        cli("compact")


def texts(numbers):
    return [line(number).decode() for number in numbers]


@pytest.mark.parametrize("command", ["logs --tail 20", "why", "logs --since 2026-01-01T{}:59:00Z"])
def test_the_end_of_a_long_run_takes_the_requests_of_a_short_one(
    both_ways, cli, monkeypatch, command
):
    requests, costs = Requests(monkeypatch), []
    for run, last_hour in (("hour", 12), ("long", 11 + HOURS)):
        requests.clear()
        outcome = cli(*command.format(last_hour).split(), f"ml/{run}")
        assert LAST_WORDS in outcome.out
        costs.append((len(requests.keys), requests.listed))

    assert costs[1][0] <= costs[0][0] + 1 <= 40
    assert costs[1][1] <= max(1.5 * costs[0][1], 20)


def test_any_stretch_of_time_is_found_without_listing_the_rest(both_ways, cli, monkeypatch):
    requests = Requests(monkeypatch)
    flags = ["-o", "raw", "--until", "2026-01-01T15:00:05Z"]

    between = cli("logs", "ml/long", *flags, "--since", "2026-01-01T14:59:50Z")
    before = cli("logs", "ml/long", *flags, "--tail", "4")

    assert between.lines == before.lines == texts(range(2158, 2162))
    assert len(requests.keys) <= 28


def test_a_tail_goes_back_through_the_hours(both_ways, cli):
    outcome = cli("logs", "ml/long", "-o", "raw", "--tail", "2000")

    assert outcome.lines[:-1] == texts(range(LINES - 2000, LINES - 1))


def test_a_round_of_following_lists_only_what_is_new(store, monkeypatch):
    objects = Objects()
    pod = long_pod(objects, 3, status="running")
    objects.write_files(store.url).clear()
    reader = RunLogReader(Query(tail=1))

    def next_round():
        logs = reader.read(find_run(store, "ml/train"), last=False)
        return b"".join(item.data for items in logs for item in items)

    next_round()
    pod.last_log.add(new := stamped([b"new"], NOON + 3 * 3600))  # and no heartbeat since
    objects.write_files(store.url)
    requests = Requests(monkeypatch)

    assert next_round() == new
    assert (len(requests.keys), requests.listed) == (8, 202)


@pytest.mark.parametrize(
    ("command", "most"),
    [("logs ml/long --grep Error", 5 + HOURS), ("verify ml/long", 20 + 2 * HOURS)],
)
def test_reading_all_of_a_packed_run_takes_a_request_an_hour(runs, cli, monkeypatch, command, most):
    before = cli(*command.split())
    cli("compact")
    requests = Requests(monkeypatch)

    assert cli(*command.split()) == before
    assert len(requests.keys) <= most


def test_packed_samples_are_the_same_and_take_a_request_an_hour(runs, store, cli, monkeypatch):
    before = Archive(store.url).run("ml/long").samples(), cli("top", "ml/long")
    cli("compact")
    run, requests = Archive(store.url).run("ml/long"), Requests(monkeypatch)

    assert (run.samples(), len(requests.keys)) == (before[0], HOURS)
    assert cli("top", "ml/long") == before[1]


def test_zstd_reads_packs_in_order_beside_the_segments_that_follow(store, cli):
    objects = Objects()
    pod = long_pod(objects, 2.5, every=100, status="running").save("succeeded")
    add_samples(objects, pod, 2)
    objects.write_files(store.url).clear()
    cli("compact")
    pod.last_log.add(stamped([b"in the same hour"], NOON + 9000))
    objects.write_files(store.url)

    def shell(script):
        folder, zstd = Path(store.url, pod.info.folder), program("zstd")
        return subprocess.check_output(
            ["bash", "-c", f"{zstd} -dc {script}"], cwd=folder, text=True
        )

    assert len(list(Path(store.url).glob("**/logs/**/*.zst"))) == 4
    printed = shell("logs/main/0/test/*/*.zst | cut -b32-").splitlines()
    assert printed == [*texts(range(180)), "in the same hour"]
    assert shell("samples/*/*.json.zst").count('"container"') == 720


def test_a_loud_hour_makes_several_packs_whose_end_is_read_alone(store, cli, monkeypatch):
    pod, noise = RecordedPod(store), random.Random(1)
    log = pod.log()
    for second in range(0, 3600, 30):
        log.add(
            stamped([noise.randbytes(1000).hex().encode() for _ in range(100)], NOON + second, 0)
        )
    log.end()
    pod.save()
    queries = [
        [],
        ["--tail", "150"],
        ["--since", "2026-01-01T12:20Z", "--until", "2026-01-01T12:31Z"],
    ]
    before = [cli("logs", "train", "-o", "raw", *flags) for flags in queries]

    cli("compact")

    sizes = [path.stat().st_size for path in Path(store.url).glob("**/logs/**/*.zst")]
    assert len(sizes) == 2
    assert max(sizes) <= packs.LARGEST_PACK + packs.LARGEST_TABLE
    assert [cli("logs", "train", "-o", "raw", *flags) for flags in queries] == before
    requests = Requests(monkeypatch)
    cli("logs", "train", "--tail", "1")
    assert requests.bytes < 2.5 * 2**20


def test_a_line_is_found_after_the_clock_was_set_back_by_hours(store, cli):
    pod = RecordedPod(store)
    log = pod.log()
    for text, hour in ((b"first", 0), (b"ahead", 5), (b"back", 1), (b"last", 6)):
        log.add(stamped([text], NOON + hour * 3600))
    pod.save()

    assert cli("logs", "train", "-o", "raw", "--until", at(7200)).lines == ["first", "back"]


@pytest.mark.parametrize("kind", ["rotations", "restarts"])
def test_twice_the_rotations_or_restarts_take_twice_the_work(tmp_path, monkeypatch, kind):
    comparisons = []

    def counted(method):
        return lambda *pair: comparisons.append(None) or method(*pair)

    def work_for(count):
        objects = Objects()
        pod = RecordedPod(objects)
        log = pod.log()
        for number in range(count):
            if kind == "restarts" and number:
                log.end()
                log = pod.log(instance=number)
            (log.seam() if number % 2 else log.gap()).add(stamped([line(number)], NOON + number))
        pod.save()
        objects.write_files(tmp_path / str(count))
        comparisons.clear()
        run = Archive(tmp_path / str(count)).run("ml/train")
        assert [each.value for each in run.logs()] == texts(range(count))
        assert len(run.gaps()) >= count
        return len(comparisons)

    for name in ("__lt__", "__le__", "__gt__", "__ge__"):
        monkeypatch.setattr(links.Position, name, counted(getattr(tuple, name)), raising=False)

    assert work_for(400) < 2.3 * work_for(200)


@pytest.mark.parametrize("silent", [0, 600])
def test_segments_since_the_last_heartbeat_leave_no_false_gap(store, cli, silent):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"counted"], NOON - 10))
    pod.save("running", silent=silent)
    for number in range(6):
        log.add(stamped([line(number)], NOON + 10 * number))

    outcome = cli("logs", "train", "-o", "raw", "--since", at(35))

    assert outcome.lines == texts([4, 5])
    assert "not-stored" not in outcome.err


def test_a_tail_since_a_time_counts_no_line_from_before_it(store, cli):
    pod = RecordedPod(store)
    log = pod.log()
    for text, second in ((b"a", 600), (b"b", 0), (b"c", 10), (b"d", 20)):
        log.add(stamped([text], NOON + second))
    pod.save()
    cli("compact")

    assert cli("logs", "train", "-o", "raw", "--since", at(300), "--tail", "1").lines == ["a"]


def test_the_loss_of_a_logs_first_segments_is_named(store, cli):
    long_pod(store, 0.01)
    min(Path(store.url).glob("**/logs/**/*.zst")).unlink()

    assert "the segment before it is missing" in cli("logs", "train", code=1).err


def test_a_damaged_pack_is_named_and_the_other_hours_are_read(store, cli):
    long_pod(store, 3, every=1200)
    cli("compact")
    pack = sorted(Path(store.url).glob("**/logs/**/*.zst"))[1]
    pack.write_bytes(pack.read_bytes()[:-20])

    printed, verified = cli("logs", "train", "-o", "raw", code=1), cli("verify", "train", code=1)

    assert printed.lines[:-1] == texts([*range(10), *range(12, 17)])
    assert all("Segment 5 in ml/" in text for text in (printed.err, verified.out.decode()))


def test_an_hour_with_a_damaged_segment_is_left_as_it_is(store, cli):
    long_pod(store, 2, every=1200)
    broken = min(Path(store.url).glob("**/logs/**/*.zst"))
    whole = broken.read_bytes()
    broken.write_bytes(whole[:-1])

    assert f"{broken.name} is damaged" in cli("compact", code=1).err
    assert len(list(broken.parent.iterdir())) == 3

    broken.write_bytes(whole)
    cli("compact")
    assert not broken.parent.exists()
    assert cli("verify", "train").code == 0


def test_prune_deletes_in_batches(minio, monkeypatch):
    with FaultyS3(minio) as proxy:
        for name, value in proxy.env.items():
            monkeypatch.setenv(name, value)
        store, objects, methods = open_store(f"{minio.url}/batches"), Objects(), []
        long_pod(objects, 0.5)
        objects.write_to(store)
        proxy.fault = lambda request: methods.append(request.method)

        jobtape("prune", "--older-than", "0s", "--yes", "--store", store.url, env=proxy.env)

        assert wait(store.walk("ml")) == []
    assert len(methods) <= 16
