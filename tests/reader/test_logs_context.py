"""The lines around a match: `-A`, `-B` and `-C`."""

import json
import random
import re
import shutil
import subprocess
import tracemalloc
from functools import partial
from io import BytesIO
from itertools import pairwise

import pytest

from jobtape import Archive
from jobtape_archive.errors import UsageError
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs import instance, items
from jobtape_reader.query.logs.formats import TextFormat
from jobtape_reader.query.logs.query import make_query
from jobtape_reader.query.logs.reader import RunLogReader
from jobtape_reader.terminal.logs import print_logs
from tests.support.environment import unavailable
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests, at


@pytest.fixture
def alphabet(store):
    RecordedPod(store).printed(*(letter.encode() for letter in "abcdefghijkl")).save()


def texts(lines):
    return [re.sub(r"^main (\| |\* (?=--$))", "", line) for line in lines]


def use_splitter(monkeypatch, **sizes):
    monkeypatch.setattr(instance, "LineSplitter", partial(items.LineSplitter, **sizes))


def follower(store, **filters):
    """A function that reads one more round, as `-f` does, and returns its text."""
    reader = RunLogReader(make_query(**filters))
    text = TextFormat(["main"], timestamps=False, colour=False)

    def read(last=False):
        logs = reader.read(find_run(store, "train"), last=last)
        return texts(b"".join(text(logs)).decode().splitlines())

    return read


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("--grep [ci]", "c i"),
        ("--grep [ci] -A 1", "c d -- i j"),
        ("--grep [ci] -B 1", "b c -- h i"),
        ("--grep [ci] -C1", "b c d -- h i j"),
        ("--grep [cdi] -C 0", "c d -- i"),
        ("--grep [cf] --context 1", "b c d e f g"),
        ("--grep [cd] -C 2", "a b c d e f"),
        ("--grep f --after-context 0 -C 2", "d e f"),
        ("--grep f -C 2 --before-context 1", "e f g h"),
        (f"--grep f -C {10**30}", "a b c d e f g h i j k l"),
        ("--grep z -C 2", ""),
        ("--grep f -C 3 --since 2026-01-01T12:00:05Z --until 2026-01-01T12:00:07Z", "e f g"),
        ("--grep d -A 3 --since 2026-01-01T12:00:05Z", ""),
        ("--grep [ci] -C 1 --tail 4", "d -- h i j"),
        ("--grep [ci] -C 1 --tail 3", "h i j"),
    ],
)
def test_context_is_as_in_grep(cli, alphabet, flags, shown):
    assert texts(cli("logs", "train", *flags.split()).lines) == shown.split()


def test_each_replica_gives_its_own_context_and_separators(cli, store):
    RecordedPod(store, "train-0", "worker-0").printed(b"x1", b"a", b"b", b"x2", step=2).save()
    RecordedPod(store, "train-1", "worker-1").printed(b"c", b"x3", b"d", start=2, step=2).save()
    RecordedPod(store, "train-2", "worker-2").printed(b"e", b"f", b"g", b"h").save()

    assert cli("logs", "train", "--grep", "x", "-A", 1).lines == [
        "worker-0 | x1",
        "worker-0 | a",
        "worker-1 | x3",
        "worker-1 | d",
        "worker-0 * --",
        "worker-0 | x2",
    ]


def test_context_does_not_reach_into_another_restart(cli, store):
    pod = RecordedPod(store).printed(b"a", b"x1")
    pod.printed(b"b", b"c", b"x2", start=5, instance=1).save()

    shown = cli("logs", "train", "--grep", "x", "-C", 1).lines

    assert texts(shown) == ["a", "x1", "main * restart 1", "c", "x2"]


@pytest.mark.parametrize(("hole", "shown"), [("gap", "x1 a d x2"), ("seam", "x1 a b c d x2")])
def test_context_stops_at_a_gap_but_not_at_a_seam(cli, store, hole, shown):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"x1", b"a"]))
    getattr(log, hole)().add(stamped([b"b", b"c"], NOON + 10))
    getattr(log, hole)().add(stamped([b"d", b"x2"], NOON + 20)).end()
    pod.save()

    outcome = cli("logs", "train", "--grep", "x", "-C", 2, "-o", "raw")

    assert outcome.lines == shown.split()
    assert outcome.err.count(f"{hole} (rotated)") == 2


def test_only_text_has_separators(cli, store, alphabet):
    ask = partial(cli, "logs", "train", "--grep", "[ci]", "-C", 1, "-A", 0, "-o")
    lines = Archive(store.url).run("train").logs(grep="[ci]", context=1, after=0)

    assert ask("raw").out == b"b\nc\nh\ni\n"
    assert [json.loads(line)["value"] for line in ask("jsonl").lines] == list("bchi")
    assert [line.value for line in lines] == list("bchi")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-A 1", "Give one with --grep"),
        ("-C 0", "Give one with --grep"),
        ("--grep a -B -1", "cannot be -1 lines. Give 0 or more."),
        ("--grep a -A 1 -B 1 -C -2", "cannot be -2 lines. Give 0 or more."),
    ],
)
def test_a_wrong_context_is_refused_with_the_remedy(cli, alphabet, flags, message):
    outcome = cli("logs", "train", *flags.split(), code=2)

    assert message in outcome.err
    assert (outcome.out, outcome.err.count("\n")) == (b"", 0)


@pytest.mark.parametrize("wrong", [{"before": 1}, {"grep": "a", "after": "2"}])
def test_python_refuses_a_wrong_context_at_the_call(store, alphabet, wrong):
    with pytest.raises(UsageError, match="Give"):
        Archive(store.url).run("train").logs(**wrong)


@pytest.mark.parametrize("tail", [None, 0])
def test_following_takes_context_from_earlier_and_later_rounds(store, tail):
    pod, read = RecordedPod(store), follower(store, grep="x", context=2, tail=tail)
    log, rounds = pod.log(), []
    log.add(stamped([b"a", b"b"]))
    for number, lines in enumerate(["c", "x1", "d", "e f g", "h x2"], 1):
        log.add(stamped(lines.encode().split(), NOON + 10 * number))
        pod.save("running")
        rounds.append(" ".join(read()))

    assert rounds == ["", "b c x1", "d", "e", "-- g h x2"]


def test_a_tail_with_context_fetches_only_the_last_segments(cli, store, monkeypatch):
    pod = RecordedPod(store)
    log = pod.log()
    for number in range(50):
        log.add(stamped([b"a", b"b", b"x", b"c", b"d"] * 4, NOON + 20 * number))
    log.end()
    pod.save()
    requests = Requests(monkeypatch)

    shown = cli("logs", "train", "--grep", "x", "-C", 1, "--tail", 3).lines

    assert texts(shown) == ["b", "x", "c"]
    assert len(requests.segments) < 5


def test_the_parts_of_a_long_line_are_joined_again_as_context(cli, store, monkeypatch):
    use_splitter(monkeypatch, longest_line=40, batch=16)
    RecordedPod(store).printed(b"a", b"l" * 100, b"x", b"m" * 100, b"b").save()

    shown = cli("logs", "train", "--grep", "x", "-C", 3, "-o", "raw").out

    assert shown == b"l" * 100 + b"\nx\n" + b"m" * 100 + b"\n"


def test_memory_does_not_grow_with_the_lines_before_a_match(store):
    pod, out = RecordedPod(store), BytesIO()
    log = pod.log()
    for _ in range(100):
        log.add(stamped([b"a" * 1000] * 500, step=0))
    log.add(stamped([b"x"])).end()
    pod.save()
    tracemalloc.start()

    print_logs(find_run(store, "train"), make_query(grep="x", before=700), out, "raw")

    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert out.getvalue().count(b"\n") == 701
    assert peak < 20e6  # the log has 50 MB


def real_grep(lines, before, after):
    program = shutil.which("grep") or unavailable("grep is not installed")
    # Not every grep prints separators for a context of 0, so they come from the line numbers.
    words = [program, "-n", f"-B{before}", f"-A{after}", "x"]
    found = subprocess.run(words, input=b"".join(x + b"\n" for x in lines), capture_output=True)
    return [(int(n), text) for n, text in re.findall(r"(?m)^(\d+)[:-](.*)", found.stdout.decode())]


def with_separators(numbered):
    shown = [text for _, text in numbered[:1]]
    for (previous, _), (number, text) in pairwise(numbered):
        shown += ["--"] * (number > previous + 1) + [text]
    return shown


@pytest.mark.parametrize("seed", range(60))
def test_it_agrees_with_grep_wherever_batches_segments_and_rounds_end(store, monkeypatch, seed):
    rng = random.Random(seed)
    use_splitter(monkeypatch, batch=rng.choice([7, 50, 200, 2**16]))
    share, before, after = rng.choice([0.03, 0.1, 0.4]), *rng.choices([0, 1, 2, 5, 12], k=2)
    lines = [
        b"x%d" % n if rng.random() < share else rng.choice([b"%d" % n, b""]) for n in range(80)
    ]
    first, last = rng.choice([(0, 79), sorted(rng.sample(range(80), 2))])
    tail = rng.choice([None, 1, 4, 15])
    filters = {"grep": "x", "before": before, "after": after}
    if (first, last) != (0, 79):
        filters |= {"since": at(first), "until": at(last)}
    pod, follow, followed = RecordedPod(store), follower(store, **filters), []
    log, data = pod.log(), stamped(lines)
    places = [line.end() - rng.randint(0, 2) for line in re.finditer(rb"Z .+\n", data)]
    for start, end in pairwise(sorted({0, *rng.sample(places, 12), len(data)})):
        log.add(data[start:end])
        if rng.random() < 0.3:
            pod.save("running")
            followed += follow()
    log.end()
    pod.save()

    expected = real_grep(lines[first : last + 1], before, after)

    assert followed + follow(last=True) == with_separators(expected)
    at_once = follower(store, **filters, tail=tail)(last=True)
    assert at_once == with_separators(expected[-tail:] if tail else expected)
