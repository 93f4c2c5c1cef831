"""Paging through a log from a bookmark, in both directions."""

import random

import pytest

from jobtape import Archive, UsageError
from jobtape_archive.format.logs.pages import LOG_END, LONGEST_LINE, Bookmark, LogPages
from jobtape_archive.store.blocking import wait
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs.listing import logs_of
from tests.support.long_runs import Objects, line, long_pod
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests, at


def pages(store):
    """Made anew for each page, as by a server that keeps nothing."""
    [pod] = find_run(store, "ml/train").pods
    [log] = wait(logs_of(store, pod))
    return LogPages(log, pod.links("main", 0), recording=pod.recording)


def said(rows):
    return [x for row in rows for x in (*(p.kind for p in row.problems), row.data[31:].rstrip())]


def bookmark(row):
    return Bookmark.parse(str(row.bookmark))


def awkward_log(store, rng):
    """Two writers cut one log at different places. Its stamps repeat and step back."""
    pod, expected, second = RecordedPod(store), [], 0
    logs = [pod.log(writer=name) for name in ("one", "two")]
    for file in range(4):
        data = b""
        for number in range(30):
            second += rng.choice([0, 0, 1, -1, 400]) if number else 500
            expected.append(b"%d.%d" % (file, number))
            data += stamped([expected[-1]], NOON + second)
        for log in logs:
            ends = [at for at in range(len(data)) if data[at - 1 : at] == b"\n"]
            cuts = sorted(at + rng.choice([0, 33]) for at in rng.sample(ends, 6))
            for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
                log.add(data[start:end])
            log.gap() if file < 3 else log.end()
        expected += ["gap"] * (file < 3)
    pod.save(writer="one").save(writer="two")
    return expected


@pytest.mark.parametrize("seed", range(4))
def test_pages_in_either_direction_give_each_line_and_gap_once(store, seed):
    rng = random.Random(seed)
    expected = awkward_log(store, rng)

    forwards, backwards = pages(store).after(None, 7), pages(store).up_to(LOG_END, 7)
    if seed % 2:
        Archive(store.url).compact()  # a bookmark outlasts packing
    while page := pages(store).after(bookmark(forwards[-1]), rng.randint(1, 15)):
        forwards += page
    while page := pages(store).up_to(bookmark(backwards[0]).just_before(), rng.randint(1, 15)):
        backwards[:0] = page

    assert said(forwards) == said(backwards) == expected
    assert forwards == backwards


def test_a_page_deep_in_a_long_log_takes_a_few_requests(store, monkeypatch):
    objects = Objects()
    long_pod(objects, 6)
    objects.write_files(store.url)
    requests = Requests(monkeypatch)

    page = pages(store).after(at(3 * 3600), 10)
    earlier = pages(store).up_to(bookmark(page[0]).just_before(), 10)

    assert said(earlier + page) == [line(number) for number in range(2150, 2170)]
    assert len(requests.keys) <= 32


def test_a_page_from_a_time_leaves_out_the_gaps_before_it(store):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"a"])).gap().add(stamped([b"b", b"c"], NOON + 10))
    log.gap().add(stamped([b"d"], NOON + 20)).end()
    pod.save()

    page = pages(store).after(at(11), 5)

    assert said(page) == [b"c", "gap", b"d"]


def test_a_line_that_is_still_being_written_has_no_bookmark_yet(store):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"x" * 2 * LONGEST_LINE, b"half"])[:-1])
    pod.save("running")
    [first] = pages(store).after(None, 5)

    log.add(b" and the rest\n")

    assert len(first.data) == LONGEST_LINE
    assert said(pages(store).after(bookmark(first), 5)) == [b"half and the rest"]


@pytest.mark.parametrize("text", ["", "x", "2026-01-01T12:00:00.000000000Z_5_" + "9" * 29 + "Z"])
def test_a_bookmark_that_is_none_is_refused(text):
    with pytest.raises(UsageError, match="is not a valid position"):
        Bookmark.parse(text)
