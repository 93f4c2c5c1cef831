"""What the viewer says when it has nothing to show, or cannot show it yet."""

import asyncio
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jobtape_archive.store.client import open_store
from jobtape_reader.web.viewer import archive as viewed
from jobtape_reader.web.viewer import cache
from tests.support.browser import printed_commands, run_printed, show_everything, visible_log
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod


def test_an_empty_store_run_and_log_each_say_so(visit, store, own_viewer):
    page = visit("", own_viewer, failures=["404"])
    expect(page.locator(".empty")).to_contain_text(f"There is no run in {store.url} yet")
    page.goto("-/stats")
    expect(page.locator(".empty")).to_contain_text("no attempt to count")
    page.goto("ml/train")
    expect(page.get_by_role("alert")).to_contain_text("There is no run ml/train")

    RecordedPod(store).save()

    page.reload()
    show_everything(page)
    for what in ("No use of memory", "No spec", "No event", "No stack", "No file"):
        assert what in page.inner_text("main")
    page.click("nav >> text=Logs")
    expect(page.locator(".log")).to_have_text("No line was recorded.")
    page.goto("?name=other")
    expect(page.locator(".empty")).to_contain_text("No run matches")
    page.goto("ml/train@2")
    expect(page.get_by_role("alert")).to_contain_text("train has no attempt 2")


def test_a_slow_page_says_that_it_is_loading(visit, store, own_viewer, monkeypatch):
    RecordedPod(store).printed(b"KeyError: 'x'").save("failed")
    may_answer, why = threading.Event(), viewed.why
    monkeypatch.setattr(viewed, "why", lambda *given: may_answer.wait(60) and why(*given))
    page = visit("", own_viewer)
    expect(page.locator("td.wide")).to_contain_text("Loading the diagnosis")

    page.goto("ml/train@1", wait_until="commit")

    expect(page.locator("#slow")).to_be_visible()
    may_answer.set()
    expect(page.locator("#key-line")).to_contain_text("KeyError")
    expect(page.locator("#slow")).to_be_hidden()
    expect(page.locator(".lane.pod")).to_be_visible()
    expect(page).to_have_title("ml/train: failed · jobtape")


@pytest.mark.parametrize("is_in_use", [False, True])
def test_a_stale_list_comes_at_once_says_so_and_is_brought_up_to_date(
    visit, store, serve, monkeypatch, is_in_use
):
    monkeypatch.setattr(cache, "_LONGEST_FRESH", 0)
    RecordedPod(store, run="old").save()
    page = visit("", serve(store.url))
    may_list, find_attempts = threading.Event(), viewed.find_attempts

    async def slowly(*given, **how):
        await asyncio.to_thread(may_list.wait, 60)
        return await find_attempts(*given, **how)

    RecordedPod(store, run="new", created=9).printed(b"MemoryError").save("failed")
    monkeypatch.setattr(viewed, "find_attempts", slowly)
    page.reload()
    expect(page.get_by_role("status").first).to_contain_text("Reading the store for changes")
    expect(page.locator("td.run")).to_have_text(["ml/old"])
    if is_in_use:
        page.check("[name=run]")

    monkeypatch.setattr(cache, "_REFRESH_TIMEOUT", 60)
    may_list.set()

    if is_in_use:
        page.click("text=Show the changes")
    expect(page.locator("td.run")).to_have_text(["ml/new", "ml/old"])
    expect(page.locator("td.wide").first).to_contain_text("out-of-memory")


def test_damage_is_named_where_it_lies_and_the_rest_is_shown(visit, store, own_viewer, tmp_path):
    pod = RecordedPod(store)
    log = pod.log()
    for second, text in enumerate([b"first", b"second", b"third"]):
        log.add(stamped([text], NOON + second))
    log.end()
    pod.save()
    [segment] = Path(store.url).rglob("00000001-*.zst")
    segment.write_bytes(b"junk")
    (segment.parents[5] / "writers/other.json").write_text("{")

    page = visit("ml/train@1/logs?q=d", own_viewer)

    first, damage, last = visible_log(page)
    assert (first, last) == ("first", "third")
    assert f"{segment.name} is damaged" in damage
    expect(page.locator("#found output")).to_contain_text("1 damaged part could not be searched")
    for view in ("ml/train@1", "?name=train"):
        page.goto(view)
        expect(page.locator(".damaged")).to_contain_text("other.json is damaged")
    page.go_back()
    with pytest.raises(AssertionError, match=segment.name):  # `verify` finds it, and exits 1
        run_printed(*printed_commands(page), tmp_path)


def test_a_store_that_is_down_is_told_of_and_the_viewer_recovers(
    own_minio, monkeypatch, visit, serve
):
    monkeypatch.setattr(cache, "_LONGEST_FRESH", 0)  # on a busy machine, reads are kept longer
    for name, value in own_minio.env.items():
        monkeypatch.setenv(name, value)
    store = open_store(own_minio.url)
    RecordedPod(store).printed(*(b"line %d" % number for number in range(1000))).save("failed")
    viewer = serve(own_minio.url)
    log = visit("ml/train@1/logs?at=start", viewer, failures=["503"])
    own_minio.stop()

    log.click("[data-at=end]")
    expect(log.locator("#log-status")).to_contain_text("Cannot reach the store s3://runs")
    other = visit("ml/other", viewer, failures=["503"])
    expect(other.get_by_role("alert")).to_contain_text("The store cannot be read")

    own_minio.start()
    log.click("text=Try again")
    expect(log.locator(".log >> text=line 999")).to_be_in_viewport()


def test_a_viewer_that_has_stopped_is_told_of(visit, store, own_viewer):
    RecordedPod(store).printed(b"hello").save()
    page = visit("ml/train@1/logs", own_viewer, failures=["ERR_CONNECTION"])

    own_viewer.close()
    page.click("[data-at=start]")

    expect(page.locator("#log-status")).to_contain_text("The viewer does not answer")
