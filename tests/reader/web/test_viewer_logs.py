"""The viewer's log, in Chromium."""

import re
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from jobtape_reader.query.logs import follow
from jobtape_reader.web.viewer import cache, logs
from tests.support.browser import expect_in_view, tab_to, visible_log
from tests.support.long_runs import Objects, wide_run
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod
from tests.support.showcase import BREAKOUT, LONG_LINES, MIDDLE_ERROR


def numbers(page):
    return [int(text.split()[1]) for text in visible_log(page)]


def scroll(page, side):
    """To one edge of what is loaded, and wait for more."""
    edge = page.locator(".log p[data-line]").nth(0 if side == "up" else -1)
    line = edge.get_attribute("data-line")
    page.locator(".log").evaluate(f"(log) => log.scrollTop = {0 if side == 'up' else 10**7}")
    expect(edge).not_to_have_attribute("data-line", line)
    return page.locator(f".log [data-line='{line}']")


def test_scrolling_either_way_gives_each_line_once_in_a_page_of_bounded_size(visit):
    page = visit("ml/long@1/logs?at=2026-01-01T14:00:00Z")
    expect_in_view(page, "line 7200", "here")

    for side in ["down"] * 12 + ["up"] * 14:
        expect(scroll(page, side)).to_be_in_viewport()
        shown = numbers(page)
        assert shown == list(range(shown[0], shown[-1] + 1))
        assert len(shown) <= 11 * logs.LINES_ON_A_PAGE

    assert shown[0] < 7000


@pytest.mark.parametrize(
    ("typed", "line"),
    [
        ("13:00 UTC", 3600),
        (" 01:00:05.5", 46_806),
        ("01-02 01:00:05.000", 46_805),
        ("2026-01-01 15:00+02:00", 3600),
        ("10m", 49_400),
    ],
)
def test_a_time_is_in_utc_and_within_the_run(visit, typed, line):
    page = visit("ml/long@1/logs", timezone_id="Asia/Tokyo")

    page.fill("[name=at]", typed)
    page.keyboard.press("Enter")

    expect_in_view(page, f"line {line}", "here")
    page.reload()
    expect_in_view(page, f"line {line}", "here")


def test_the_chosen_line_stays_in_view_through_a_search_a_filter_a_reload_and_back(visit):
    page = visit("ml/long@1/logs")
    page.keyboard.press("/")
    page.keyboard.type("LINE 3000")
    page.keyboard.press("Enter")
    expect_in_view(page, "line 3000")
    expect(page.locator("#found output")).to_have_text("11 matching lines.")

    page.locator(".results a").last.click()
    expect_in_view(page, "line 30009")
    page.select_option("#filter select", "worker-1")
    expect(page.locator(".results a")).to_have_count(5)
    expect(page.locator(".log .who", has_text="worker-0")).to_have_count(0)
    expect_in_view(page, "line 30009")
    page.reload()
    expect_in_view(page, "line 30009")
    page.select_option("#filter select", "worker-0")
    expect_in_view(page, "line 30010", "here")

    page.go_back()
    expect_in_view(page, "line 30009")
    page.go_back()
    expect(page.locator("#filter select")).to_have_value("")
    expect(page.locator(".log >> text=line 30008")).to_be_visible()
    page.go_back()
    expect_in_view(page, "line 3000")


@pytest.mark.parametrize("chooses_a_line", [False, True])
def test_a_filter_keeps_the_place_that_the_reader_has_scrolled_to(visit, chooses_a_line):
    page = visit("ml/long@1/logs?at=14:00")
    if chooses_a_line:
        page.click(".here a")
    scroll(page, "down")

    page.select_option("#filter select", "worker-0")

    expect_in_view(page, re.compile(r"^line 72[6-9]\d$"), "here")


def test_a_reload_keeps_the_place_that_the_reader_has_scrolled_to(visit):
    page = visit("ml/long@1/logs?at=start")
    scroll(page, "down")
    expect(page).to_have_url(re.compile("at=2026"))

    page.reload()

    expect_in_view(page, re.compile(r"^line [6-9]\d$"), "here")


def test_the_keyboard_chooses_lines_and_results_and_goes_to_either_end(visit):
    page = visit("ml/long@1/logs?q=line+4999")
    expect(page.locator(".results a")).to_have_count(11)
    tab_to(page, ".results a")
    page.keyboard.press("ArrowDown")
    expect_in_view(page, "line 49990")

    tab_to(page, ".log")
    page.keyboard.press("ArrowUp")
    expect_in_view(page, "line 49989")
    page.reload()
    expect_in_view(page, "line 49989")

    page.focus(".log")
    page.keyboard.press("Home")
    expect(page.locator("text=The start of the log.")).to_be_in_viewport()
    assert numbers(page)[0] == 0
    page.keyboard.press("End")
    expect(page.locator("text=The end of the log.")).to_be_in_viewport()
    assert numbers(page)[-1] == LONG_LINES - 1


def test_a_search_shows_its_progress_and_can_be_cancelled_and_continued(visit, monkeypatch):
    monkeypatch.setattr(logs, "SEARCH_SECONDS", 0)
    page, held = visit("ml/long@1/logs"), []
    page.route("**/search?*after=*", held.append)
    page.fill("[name=q]", r"^os\w+: shard \d")
    page.check("[name=regex]")
    page.click("text=Find")
    expect(page.locator("#found output")).to_have_text(re.compile("Searching at [12]%"))

    page.click("text=Cancel")

    expect(page.locator("#found output")).to_contain_text("Cancelled at")
    assert len(held) <= 1
    page.unroute("**/search?*after=*")
    page.click("text=Continue search")
    expect(page.locator("#found output")).to_have_text("1 matching line.")
    expect_in_view(page, MIDDLE_ERROR)


def test_a_search_with_very_many_matches_pauses(visit):
    page = visit("ml/long@1/logs?q=line")

    expect(page.locator("#found output")).to_have_text("Paused at 0%. 200 matching lines so far.")


def test_a_bad_time_pattern_or_link_is_explained_and_the_log_stays(visit):
    page = visit("ml/long@1/logs?q=(&regex=on", failures=["400"])
    expect(page.locator("#found output")).to_contain_text("not a regular expression")

    page.fill("[name=at]", "teatime")
    page.keyboard.press("Enter")

    expect(page.locator("#log-status")).to_contain_text("'teatime' is not a time")
    assert numbers(page)[-1] == LONG_LINES - 1
    assert "teatime" not in page.url
    page.goto("ml/long@1/logs?line=cut-sho")
    expect(page.get_by_role("alert")).to_contain_text("Copy the whole link")


def test_colours_stay_gaps_show_where_they_fall_and_markup_is_text(visit):
    page = visit("ml/train@1/logs?q=<b+id")

    expect_in_view(page, f"KeyError: {BREAKOUT}")
    expect(page.locator(".results mark")).to_have_text(["<b id"])
    shown = visible_log(page)
    assert shown[shown.index("A (B)") + 1].startswith("gap (rotated): lines may be missing")
    inks = {x.evaluate("(x) => getComputedStyle(x).color") for x in page.locator(".ink").all()}
    assert len(inks) >= 12
    assert "main, restart 1" in page.inner_text(".log .chosen")


def test_following_gives_late_lines_and_new_pods_once_and_stops_at_the_end(
    visit, store, own_viewer
):
    quick, slow = (RecordedPod(store, f"train-{x}", f"worker-{x}") for x in range(2))
    quick.log().add(stamped([b"line %d" % x for x in range(70)], NOON + 10))
    slow.log()
    for pod in (quick, slow):
        pod.save("running")
    page = visit("ml/train@1/logs", own_viewer)
    expect(page.locator("#follow")).to_be_checked()

    slow.last_log.add(stamped([b"stored late"], NOON + 1))
    expect(page.locator(".log >> text=stored late")).to_be_in_viewport()
    page.hover(".log")
    page.mouse.wheel(0, -600)
    expect(page.locator("#follow")).not_to_be_checked()
    page.check("#follow")
    expect(page.locator("text=Waiting for more lines")).to_be_in_viewport()
    RecordedPod(store, "train-2", "worker-2", created=5).printed(b"a new pod", start=6).save()
    for pod in (quick, slow):
        pod.last_log.end()
        pod.save()

    expect(page.locator("text=The end of the log.")).to_be_in_viewport()
    shown = visible_log(page)
    assert sorted(shown) == sorted(["stored late", "a new pod", *(f"line {x}" for x in range(70))])
    expect(page.locator("header .pill")).to_have_text("succeeded")
    expect(page.locator("#log-status")).to_contain_text("No more lines will be recorded")
    expect(page.locator("#follow")).to_be_hidden()
    expect(page.locator("#filter option").last).to_have_text("worker-2")


def test_following_waits_for_a_jobs_retry(visit, store, own_viewer, monkeypatch):
    monkeypatch.setattr(follow, "_retry_is_due", lambda run: len(run.pods) == 1)
    RecordedPod(store).printed(b"the first try").save("failed")
    page = visit("ml/train@1/logs?follow=on", own_viewer)
    expect(page.locator("text=Waiting for more lines")).to_be_visible()

    RecordedPod(store, "train-1", created=70).printed(b"the retry", start=71).save()

    expect(page.locator("text=The end of the log.")).to_be_visible()
    assert visible_log(page) == ["the first try", "the retry"]


def test_following_a_wide_run_takes_in_a_pod_that_fails(visit, store, own_viewer):
    pods = [RecordedPod(store, f"train-{x}", f"worker-{x}") for x in range(20)]
    for pod in pods:
        pod.log().add(stamped([b"hello"], NOON + 1))
        pod.save("running")
    page = visit("ml/train@1/logs", own_viewer)
    expect(page.locator("#follow")).to_be_checked()

    pods[-1].last_log.add(stamped([b"its last words"], NOON + 9)).end()
    pods[-1].save("failed", finished=datetime.now(UTC))

    expect(page.locator(".log >> text=its last words")).to_be_in_viewport()


def test_a_live_log_can_be_searched_again(visit, store, own_viewer, monkeypatch):
    monkeypatch.setattr(cache, "_LONGEST_FRESH", 0)  # on a busy machine, reads are kept longer
    pod = RecordedPod(store)
    pod.log().add(stamped([b"WARN 1"], NOON + 1))
    pod.save("running")
    page = visit("ml/train@1/logs?q=warn", own_viewer)
    expect(page.locator("#found output")).to_contain_text("1 matching line as of")

    pod.last_log.add(stamped([b"WARN 2"], NOON + 2))
    page.click("text=Search again")

    expect(page.locator(".results a")).to_have_count(2)


def test_a_search_sees_only_the_state_of_a_progress_bar_that_is_shown(visit, store, own_viewer):
    RecordedPod(store).printed(b"\r10%\r100% done\r", b"10% more").save()

    page = visit("ml/train@1/logs?q=10%25", own_viewer)

    expect(page.locator(".results a > span")).to_have_text(["10% more"])


def test_the_log_of_many_pods_in_turn_leads_on_to_the_later_ones(visit, store, own_viewer):
    for x in range(20):
        pod = RecordedPod(store, f"train-{x}", f"worker-{x}", created=200 * x)
        pod.printed(b"pod %d" % x, start=200 * x + 1).save()
    page = visit("ml/train@1/logs?at=start", own_viewer)
    expect(page.locator(".edge").last).to_contain_text("The end of these pods' logs.")

    page.click("text=Show later pods")

    expect(page.locator(".log >> text=pod 19")).to_be_visible()
    expect(page.locator("text=Show earlier pods")).to_be_visible()


def test_a_wide_run_merges_some_logs_says_so_and_searches_them_all(visit, store, own_viewer):
    wide_run(objects := Objects(), 40)
    objects.write_files(store.url)
    page = visit("ml/wide@1/logs?q=closed+by+peer", own_viewer)

    expect_in_view(page, re.compile("ModuleNotFoundError"))
    expect(page.locator("#log-status")).to_contain_text("16 of 40 pods")
    expect(page.locator(".results a")).to_have_count(39)
    page.click(".results >> text=worker-39")
    expect(page.locator(".log .chosen .who")).to_have_text("worker-39")
