"""Which lines of a long log a report keeps."""

import random

import pytest

from jobtape_archive.format.logs.pages import Line
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs.listing import logs_of_pods
from jobtape_reader.query.logs.paging import pages_of
from jobtape_reader.query.logs.query import Query
from jobtape_reader.web.excerpt import Allowance, LogExcerpt, Omission
from tests.support.long_runs import Objects
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests, at

EVERYTHING = 2**40


def stored(store, lines, in_a_segment, gap_before=None):
    pod = RecordedPod(objects := Objects())
    log = pod.log()
    for first in range(0, len(lines), in_a_segment):
        log = log.gap() if first == gap_before else log
        log.add(stamped(lines[first : first + in_a_segment], NOON + first))
    log.end()
    pod.save()
    objects.write_files(store.url)
    run = find_run(store, "train")
    [log] = logs_of_pods(run, run.pods, Query())
    return pages_of(*log)


def numbers_in(excerpt):
    """The number of each line that is kept, as the omissions count it."""
    number, kept = 0, {}
    for part in excerpt.parts:
        if isinstance(part, Line):
            kept[number] = part.data[31:-1]
        number += part.lines if isinstance(part, Omission) else 1
    return kept, number


@pytest.mark.parametrize("seed", range(12))
def test_each_line_is_shown_once_or_counted(store, seed):
    rng = random.Random(seed)
    count, width = rng.choice([39, 40, 41, 600]), rng.choice([1, 240, 900])
    words = [b"fine"] * 30 + [b"KeyError: x", b"fatal: y", b"error_rate=1"]
    lines = [(b"%d %s" % (number, rng.choice(words))).ljust(width) for number in range(count)]
    pages = stored(store, lines, rng.choice([1, 7, 200]))

    kept, total = numbers_in(LogExcerpt(pages, Allowance(40, EVERYTHING), None, count))

    assert total == count
    assert kept == {number: lines[number] for number in kept}
    assert {0, count - 1} <= kept.keys()
    assert len(kept) == count if count <= 40 and width < 250 else len(kept) <= 40


def test_a_repeated_error_leaves_room_for_a_gap_and_for_a_new_one(store):
    lines = [b"RetryError: try %d failed" % number for number in range(3000)]
    lines[2000] = b"\x1b[31mOS\x1b[0mError: the disk is full"
    pages = stored(store, lines, 100, gap_before=1000)

    excerpt = LogExcerpt(pages, Allowance(100, EVERYTHING), None, 3000)

    assert {*range(995, 1006), *range(1995, 2006)} <= numbers_in(excerpt)[0].keys()
    assert not excerpt.has_unshown_findings


def test_it_says_when_there_are_more_kinds_of_error_than_room(store):
    lines = [b"fine"] * 2000
    lines[100:1700:20] = [b"KeyError: " + b"x" * length for length in range(80)]

    excerpt = LogExcerpt(stored(store, lines, 100), Allowance(100, EVERYTHING), None, 2000)

    assert excerpt.has_unshown_findings


def test_past_its_allowance_it_skips_to_the_key_line_and_the_end(store, monkeypatch):
    lines = [b"line %d" % number for number in range(10_000)]
    pages = stored(store, lines, 20)
    [key_line] = pages.after(at(9800), 1)
    requests = Requests(monkeypatch)

    excerpt = LogExcerpt(pages, Allowance(50, 2**20), key_line.bookmark, 10_000)

    kept, total = numbers_in(excerpt)
    assert (total, kept[9800], kept[9795], kept[9999]) == (10_000, *lines[9800:9794:-5], lines[-1])
    assert [x.is_searched for x in excerpt.parts if isinstance(x, Omission)] == [False, True]
    assert len(requests.segments) < 50
