"""Paging through several logs at once, and searching them."""

import random
import re

import pytest

from jobtape_archive.format.logs import pages
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs import search
from jobtape_reader.query.logs.listing import logs_of_pods
from jobtape_reader.query.logs.paging import MergedLogs
from jobtape_reader.query.logs.places import LineId, cut_as_text, parse_cut
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.logs.search import Pattern
from tests.support.long_runs import Objects
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, at


def awkward_run(store, rng):
    """Stamps repeat and step back, segments end within lines, and some logs end in a gap."""
    objects, expected = Objects(), {}
    for name in ("a", "b", "c", "empty"):
        pod, second = RecordedPod(objects, name, name), rng.randrange(50)
        log, expected[name] = pod.log(), []
        for file in range(0 if name == "empty" else 3):
            data = b""
            for number in range(25):
                second += rng.choice([0, 0, 1, 1, -1]) if number else 30
                expected[name].append(b"%d.%d %s" % (file, number, b"x" * rng.choice([0, 0, 300])))
                data += stamped([expected[name][-1]], NOON + second)
            ends = [found.end() for found in re.finditer(b"\n", data[:-1])]
            cuts = sorted(end + rng.choice([0, 33]) for end in rng.sample(ends, 4))
            for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
                log.add(data[start:end])
            if rng.random() < 0.7:
                log.gap()
                expected[name].append("gap")
        log.end()
        pod.save()
    objects.write_files(store.url)
    return expected


def by_pod(lines):
    said = {name: [] for name in ("a", "b", "c", "empty")}
    for origin, line in lines:
        said[origin.label] += [x.kind for x in line.problems] + [line.data[31:-1]] * bool(line.data)
    return said


@pytest.mark.parametrize("seed", range(8))
def test_from_any_place_the_pages_on_both_sides_give_each_line_and_gap_once(
    store, seed, monkeypatch
):
    monkeypatch.setattr(pages, "PAGE_BYTES", 1500)
    rng = random.Random(seed)
    expected = awkward_run(store, rng)
    run = find_run(store, "train")

    def merged():
        return MergedLogs(logs_of_pods(run, run.pods, Query()), rng.randint(5, 30))

    a_line = LineId.parse(str(rng.choice(merged().around(at(70)).lines).id))
    first = last = merged().around([None, at(rng.randrange(150)), a_line][seed % 3])
    lines = first.lines
    while first.has_earlier:
        first = merged().before(parse_cut(cut_as_text(first.start)))
        lines = first.lines + lines
    while last.has_later:
        last = merged().after(parse_cut(cut_as_text(last.end)))
        lines += last.lines

    assert by_pod(lines) == expected


@pytest.mark.parametrize(("seconds", "most_hits"), [(0, 100), (60, 1), (60, 100)])
def test_the_steps_of_a_search_find_each_match_once(store, seconds, most_hits):
    expected = awkward_run(store, random.Random(0))
    run, pattern = find_run(store, "train"), Pattern(r"^\d\.1\d X", is_regex=True)

    hits, searched, start = [], 0, {}
    while start is not None:
        step = search.search(run, run.pods, pattern, start, seconds=seconds, most_hits=most_hits)
        hits, searched, start = hits + step.hits, searched + step.searched_bytes, step.goes_on

    wanted = [x for lines in expected.values() for x in lines if re.match(r"b'\d\.1\d x", str(x))]
    assert [hit.line.line.data[31:-1] for hit in hits] == wanted != []
    assert searched == search.stored_bytes(run.pods)


@pytest.mark.parametrize(
    ("typed", "is_regex", "found"),
    [
        ("error: é", False, [1]),
        ("12:00", False, [2]),
        ("a.c", False, [3]),
        ("a.c", True, [3, 4]),
        ("abc$", True, [4]),
        ("^$", True, [0]),
        (r"c\s+\d", True, []),
        ("(x+x+)+y", True, []),
    ],
)
def test_a_pattern_sees_a_line_as_the_page_shows_it(typed, is_regex, found):
    lines = [
        b"",
        "\x1b[31mERROR\x1b[0m: É".encode(),
        b"at 12:00",
        b"\xffa.c",
        b"abc\r",
        b"x" * 5000,
    ]
    data = stamped(lines)

    matches = Pattern(typed, is_regex=is_regex).matches(data)

    assert [data.count(b"\n", 0, match.start) for match in matches] == found
