"""What many readers share: the listings of logs, and the viewer's one core."""

import asyncio
import shutil
from pathlib import Path
from typing import TypeVar

import aiohttp
import pytest
from aiohttp.test_utils import make_mocked_request
from markupsafe import Markup

from jobtape import Archive
from jobtape_archive.common import clock
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs.listing import logs_of_pods
from jobtape_reader.query.logs.paging import MergedLogs
from jobtape_reader.query.logs.query import Query
from jobtape_reader.web.commands import Commands
from jobtape_reader.web.links import Site
from jobtape_reader.web.viewer import cache
from jobtape_reader.web.viewer.replies import Page, Replies
from jobtape_reader.web.viewer.store import LogCachingStore
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, at

T = TypeVar("T")


def shown(store, place):
    run = find_run(store, "ml/train")
    page = MergedLogs(logs_of_pods(run, run.pods, Query()), 100).around(place)
    return [(line.data[31:].rstrip(), line.problems) for _, line in page.lines]


@pytest.mark.parametrize("place", [None, at(0), at(5)])
@pytest.mark.parametrize("is_packed", [False, True])
def test_a_kept_listing_hides_no_line_of_a_log_that_has_since_ended(
    store, monkeypatch, place, is_packed
):
    listed, page = [], Store.page

    async def slow_to_list(self, folder, *given):  # so that it is kept for many seconds
        if folder.endswith("/logs") and isinstance(self, LogCachingStore):
            listed.append(folder)
            await asyncio.sleep(0.5)
        return await page(self, folder, *given)

    monkeypatch.setattr(Store, "page", slow_to_list)
    viewed, pod = LogCachingStore(store.url, StoreLimits()), RecordedPod(store)
    log, lines = pod.log(), [b"%d" % second for second in range(8)]
    for second in range(3):
        log.add(stamped([lines[second]], NOON + second))
    pod.save("running")
    assert len(shown(viewed, None)) == 3

    for second in range(3, 8):
        log.add(stamped([lines[second]], NOON + second))
    log.end()
    pod.save()
    if is_packed:
        Archive(store.url).compact()

    assert shown(viewed, place) == [(line, ()) for line in lines]
    assert len(listed) == 1


@pytest.mark.usefixtures("virtual_clock")
@pytest.mark.parametrize(("page_takes", "waits"), [(0, 0), (0.4, 0.3), (60, 0.9)])
async def test_long_work_gives_way_to_a_page_for_its_first_second(store, page_takes, waits):
    async def handler(_):
        await asyncio.sleep(page_takes)
        return Page("Runs", Markup())

    replies = Replies(Site(""), Commands(store))
    reply = asyncio.create_task(replies.page(handler)(make_mocked_request("GET", "/")))
    await asyncio.sleep(0.1)
    began = clock.monotonic()

    await replies.give_way()

    assert clock.monotonic() - began == pytest.approx(waits, abs=0.01)
    assert (await reply).status == 200


@pytest.fixture
def long_cache(monkeypatch):
    """Whatever the viewer reads stays fresh for the whole test."""

    class LongLived(cache.Cache[T]):
        def __init__(self, *given, **how):
            super().__init__(*given, **how | {"reuse": 1e9})

    monkeypatch.setattr(cache, "_LONGEST_FRESH", 3600)
    monkeypatch.setattr("jobtape_reader.web.viewer.archive.Cache", LongLived)


async def fetch(viewer, path):
    async with aiohttp.request("GET", viewer.url + path) as reply:
        return reply.status, await reply.text()


@pytest.mark.usefixtures("long_cache")
async def test_a_section_gives_way_to_pages_only_if_it_has_to_be_made(store, serve, monkeypatch):
    waits = []

    async def give_way(_):
        waits.append(True)

    monkeypatch.setattr(Replies, "give_way", give_way)
    RecordedPod(store).printed(b"hello").save()
    viewer = serve(store.url)

    made = await fetch(viewer, "ml/train@1/parts/timeline")
    cached = await fetch(viewer, "ml/train@1/parts/timeline")

    assert made[0] == 200
    assert cached == made
    assert len(waits) == 1


@pytest.mark.usefixtures("long_cache")
@pytest.mark.parametrize("path", ["logs", "logs/lines?at=start"])
async def test_the_log_of_a_cached_run_that_was_pruned_is_not_shown_as_empty(store, serve, path):
    RecordedPod(store).printed(b"hello").save()
    viewer = serve(store.url)
    assert (await fetch(viewer, "ml/train@1"))[0] == 200
    shutil.rmtree(Path(store.url, "ml"))

    status, text = await fetch(viewer, f"ml/train@1/{path}")

    assert status == 404
    assert "may have been pruned" in text
