import json
from pathlib import Path

import pytest

from jobtape_archive.model.pods import ContainerState
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests


@pytest.fixture
def two_workers(store):
    RecordedPod(store, "train-0", "worker-0").printed(b"a1", b"a3", b"a5", step=2).save()
    RecordedPod(store, "train-1", "worker-1").printed(b"b2", b"b4", start=2, step=2).save()


def texts(outcome):
    return [line.partition(" | ")[2] for line in outcome.lines]


def test_text_merges_replicas_by_time_with_prefixes(cli, two_workers):
    assert cli("logs", "train").lines == [
        "worker-0 | a1",
        "worker-1 | b2",
        "worker-0 | a3",
        "worker-1 | b4",
        "worker-0 | a5",
    ]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--pod train-1", "b2 b4"),
        ("--pod train-1 --pod train-0", "a1 b2 a3 b4 a5"),
        ("--replica *-0", "a1 a3 a5"),
        ("-c main --grep [34]$", "a3 b4"),
        ("--grep (?i)^A", "a1 a3 a5"),
        ("--grep 2026", ""),
        ("--since 2026-01-01T12:00:03Z", "a3 b4 a5"),
        ("--since 2026-01-01T12:00:03.000000001Z", "b4 a5"),
        ("--until 2026-01-01T13:00:02+01:00", "a1 b2"),
        ("--since 10m", ""),
        ("--tail 1", "b4 a5"),
        ("--tail 0", ""),
        ("--tail -1", "a1 b2 a3 b4 a5"),
        ("--tail 1 --grep [123]", "b2 a3"),
        ("--tail 1 --until 2026-01-01T12:00:03Z", "b2 a3"),
    ],
)
def test_filters(cli, two_workers, flags, kept):
    assert texts(cli("logs", "train", *flags.split())) == kept.split()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--pod trian-1", "Did you mean train-1"),
        ("--replica zzz", "names are: worker-0, worker-1."),
        ("-c mian", "No recorded container matches 'mian'. Did you mean main?"),
        ("--grep (", "is not a regular expression"),
        ("--since soon", "'soon' is not a time"),
        ("--since 1m --until 2m", "Swap them"),
        ("--tail -2", "Give 0 or more"),
    ],
)
def test_a_wrong_filter_is_refused_with_the_remedy(cli, two_workers, flags, message):
    outcome = cli("logs", "train", *flags.split(), code=2)

    assert message in outcome.err
    assert outcome.out == b""


def test_timestamps_are_shown_as_stored(cli, two_workers):
    line = "2026-01-01T12:00:01.000000000Z a1"
    assert cli("logs", "train", "--timestamps").lines[0] == f"worker-0 | {line}"
    assert cli("logs", "train", "--timestamps", "-o", "raw").lines[0] == line


def test_jsonl_has_one_object_for_each_line(cli, store):
    RecordedPod(store).printed(b' "a"\x1b[0m\r\xff ', b"").save()

    first, second = map(json.loads, cli("logs", "train", "-o", "jsonl").lines)

    assert first == {
        "timestamp": "2026-01-01T12:00:01.000000000Z",
        "node": "node-1",
        "pod": "train-0",
        "container": "main",
        "value": ' "a"\x1b[0m\r\ufffd ',
    }
    assert second["value"] == ""


def test_raw_is_the_containers_bytes_and_nothing_else(cli, store):
    lines = [b"", b" \xff\x96\xe2\x82", b"1%\r2%\x1b[2J\0", b"2026-01-01T12:00:00.000000000Z x"]
    pod = RecordedPod(store)
    pod.log().add(stamped([*lines, b"no newline"])[:-1]).end()
    pod.save()

    assert cli("logs", "train", "-o", "raw") == (0, b"\n".join([*lines, b"no newline"]), "")


def test_raw_gives_several_logs_in_turn_and_never_joins_their_lines(cli, store):
    for index in (10, 2):
        pod = RecordedPod(store, f"train-{index}", f"worker-{index}")
        pod.log("setup").add(stamped([b"setup %d" % index])[:-1]).end()
        pod.printed(b"first %d" % index).printed(b"second %d" % index, instance=1, start=5)
        pod.save(containers=[ContainerState(name="setup"), ContainerState(name="main")])

    assert cli("logs", "train", "-o", "raw").lines == [
        f"{step} {index}" for index in (2, 10) for step in ("setup", "first", "second")
    ]


def test_jobtapes_own_containers_are_left_out_unless_named(cli, store):
    RecordedPod(store).printed(b"job").printed(b"own", container="jobtape").save()

    assert cli("logs", "train").lines == cli("logs", "train", "-c", "*").lines == ["main | job"]
    assert cli("logs", "train", "-c", "jobtape", "-o", "raw").lines == ["own"]


def test_stamps_that_step_back_change_no_containers_order(cli, store):
    pod = RecordedPod(store, "train-0", "worker-0")
    late, early = stamped([b"z"], NOON + 5), stamped([b"y", b"x"], NOON + 1, step=0)
    pod.log().add(late + early).add(stamped([b"w"], NOON)).end()
    pod.save()
    RecordedPod(store, "train-1", "worker-1").printed(b"1", b"9", start=3, step=6).save()

    assert texts(cli("logs", "train")) == ["1", "z", "y", "x", "w", "9"]


def test_pods_that_ran_together_under_one_replica_name_go_by_their_own_names(cli, store):
    RecordedPod(store, "web-a").printed(b"a").save()
    RecordedPod(store, "web-b", created=5).printed(b"b", start=6).save()

    assert cli("logs", "train").lines == ["web-a | a", "web-b | b"]


def test_restarts_and_retries_are_announced_and_a_tail_counts_back_through_restarts(cli, store):
    RecordedPod(store, "one").printed(b"a", b"b").printed(b"c", instance=1, start=9).save("failed")
    RecordedPod(store, "two", created=70).printed(b"d", start=71).save()

    assert cli("logs", "train", "--tail", "2").lines == [
        "main | b",
        "main * restart 1",
        "main | c",
        "main * next pod: two",
        "main | d",
    ]


def test_a_gap_and_a_seam_are_shown_where_they_fall(cli, store):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"a"])).gap().add(stamped([b"b"], NOON + 9))
    log.seam().add(stamped([b"c"], NOON + 10)).gap("pod-gone").end()
    pod.save()
    gap = (
        "gap (rotated): lines may be missing "
        "from 2026-01-01T12:00:00.000000000Z to 2026-01-01T12:00:09.000000000Z"
    )

    text, raw = cli("logs", "train").lines, cli("logs", "train", "-o", "raw")

    assert text[::2] == ["main | a", "main | b", "main | c"]
    assert text[1] == f"main * {gap}"
    assert text[3].startswith("main * seam")
    assert text[5].startswith("main * gap (pod-gone)")
    assert raw.out == b"a\nb\nc\n"
    assert f"train-0/main: {gap}" in raw.err
    assert gap in cli("logs", "train", "-o", "jsonl").err
    assert "gap (rotated)" not in cli("logs", "train", "--tail", "1").out.decode()


def test_a_log_that_is_still_being_recorded_has_no_gap_at_its_end(cli, store):
    pod = RecordedPod(store)
    pod.log().add(stamped([b"a"]))
    pod.save("running")
    assert cli("logs", "train").lines == ["main | a"]

    pod.save("running", silent=3600)
    assert "gap (recorder-stopped)" in cli("logs", "train").lines[1]


def test_a_run_with_no_logs_says_so(cli, store):
    RecordedPod(store).save("failed")

    assert cli("logs", "train") == (
        0,
        b"",
        "No log of ml/train was recorded. `jobtape why` may show the reason.",
    )


@pytest.mark.parametrize("output", ["text", "raw", "jsonl"])
def test_a_damaged_segment_is_named_and_the_rest_is_shown(cli, store, output):
    pod = RecordedPod(store)
    pod.log().add(stamped([b"first"])).add(stamped([b"lost"])).add(stamped([b"third"])).end()
    pod.save()
    [segment] = Path(store.url).rglob("00000001-*.zst")
    segment.write_bytes(segment.read_bytes()[:-3])

    outcome = cli("logs", "train", "-o", output, code=1)

    assert f"{segment.name} is damaged" in outcome.err
    assert [word in outcome.out for word in (b"first", b"lost", b"third")] == [True, False, True]


@pytest.fixture
def hundred_segments(store):
    pod = RecordedPod(store)
    log = pod.log()
    for first in range(0, 6000, 60):
        log.add(stamped([b"%d" % n for n in range(first, first + 60)], NOON + first))
    log.end()
    pod.save()


@pytest.mark.parametrize(
    ("flags", "numbers", "segments"),
    [
        ("--tail 100", range(5900, 6000), 3),  # the last one only marks the end
        ("--since 2026-01-01T13:38:00Z", range(5880, 6000), 3),
        ("--since 2026-01-01T12:10:00Z --until 2026-01-01T12:10:09Z", range(600, 610), 1),
        ("--tail 5 --until 2026-01-01T12:10:01Z", range(597, 602), 2),
        ("--tail 2 --grep 0$", [5980, 5990], 2),
    ],
)
def test_only_the_segments_that_are_needed_are_read(
    cli, hundred_segments, monkeypatch, flags, numbers, segments
):
    requests = Requests(monkeypatch)

    outcome = cli("logs", "train", "-o", "raw", *flags.split())

    assert (outcome.lines, outcome.err) == ([str(number) for number in numbers], "")
    assert len(requests.segments) == segments
    assert len(requests.keys) <= segments + 6


def test_a_tail_reaches_back_as_far_as_its_grep_needs(cli, hundred_segments):
    assert cli("logs", "train", "-o", "raw", "--tail", "2", "--grep", "^1.$").lines == ["18", "19"]
