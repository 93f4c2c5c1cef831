"""The offline report, in Chromium."""

import filecmp
from contextlib import ExitStack
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jobtape_reader.query.catalog import find_run
from jobtape_reader.web.report import report
from tests.support.browser import (
    PHONE,
    expect_in_view,
    faint_text,
    is_wider_than_the_window,
    opened,
    printed_commands,
    run_printed,
    show_everything,
    tab_to,
    visible_log,
)
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod
from tests.support.showcase import BREAKOUT, LONG_LINES, MARKUP, MIDDLE_ERROR, TORCHRUN

KEY_LINE = "[rank1]: ValueError: could not convert string to float: 'N/A'"


@pytest.fixture
def report_of(browser, archive, tmp_path):
    with ExitStack() as stack:

        def new_page(run, **settings):
            path = tmp_path / "report.html"
            path.write_text(report(find_run(archive, run))[0], encoding="utf-8")
            return stack.enter_context(opened(browser, path, **settings))

        yield new_page


@pytest.mark.parametrize("run", sorted(path.name for path in TORCHRUN.iterdir()))
def test_a_real_failure_has_its_diagnosis_first_and_commands_that_work(report_of, run, tmp_path):
    page = report_of(run)

    assert page.locator("section").first.get_attribute("id") == "verdict"
    assert f"pod {run}-" not in page.inner_text("#verdict h2").lower()
    assert page.locator(".lane.pod").count() == 3
    assert "torchrun --nnodes 3" in page.inner_text("#containers")
    assert page.locator("[data-line=key]").count() == page.locator("#key-line").count()
    for command in printed_commands(page):
        run_printed(command, tmp_path)


def test_the_verdict_names_the_replica_as_the_filter_does_and_leads_to_the_key_line(report_of):
    page = report_of("exception-all")
    assert "of replica main-1 exited" in page.inner_text("#verdict h2")
    assert "main-1" in page.locator("#filter option").all_text_contents()

    page.click("#key-line a")

    expect_in_view(page, KEY_LINE)


def test_the_log_opens_on_the_key_line_and_not_on_a_victims_last_words(report_of):
    page = report_of("exception-all")

    page.click("nav a[href='#logs']")

    expect_in_view(page, KEY_LINE, "here")


def test_printed_commands_read_their_own_attempt_after_the_name_was_used_again(
    report_of, first_outputs, tmp_path
):
    page = report_of("saver@1")
    [newest, older, everything] = printed_commands(page)

    run_printed(older, tmp_path, in_a_shell=True)
    assert [path.name for path in (tmp_path / "saver-1").iterdir()] == ["step-200"]
    for command in (newest, everything):
        run_printed(command, tmp_path)

    for path in ("step-200/model.pt", "step-1000/model.pt", f"{MARKUP}.txt"):
        assert filecmp.cmp(first_outputs / path, tmp_path / "saver-1" / path, shallow=False)


def test_files_are_in_natural_order_and_a_local_run_shows_its_command(report_of):
    page = report_of("saver@1")

    paths = page.locator("#outputs td:first-child").all_text_contents()

    assert paths.index("plot-200.html") < paths.index("plot-1000.html")
    assert paths.index("step-200/model.pt") < paths.index("step-1000/model.pt")
    assert "train.py --lr=0.1 --password '[redacted]'" in page.inner_text("#containers")


def test_the_containers_are_the_jobs_own_with_their_image_and_limit(report_of):
    summary = report_of("memory-all").inner_text("#containers")

    assert all(fact in summary for fact in ("trainer", "localhost/trainer:latest", "memory 1Gi"))
    assert "jobtape" not in summary


def test_a_lane_shows_its_times_phases_restarts_events_and_gaps(report_of):
    page = report_of("ml/train")
    failed, other = (page.locator(".lane.pod", has_text=x) for x in ("exit code 3", "stopped"))

    for shape in (".phase.running", ".tick.restart", ".tick.Warning", ".end.failed"):
        assert failed.locator(shape).count() == 1
    assert other.locator(".hole.gap").get_attribute("style") == "left:12.0%;width:24.0%"
    assert other.locator("small").inner_text().endswith("for 25s")


def test_a_mark_gives_its_details_by_touch_and_none_hides_another(report_of):
    page = report_of("exception-all", **PHONE)

    for mark in page.locator(".marks, .ending").all():
        mark.tap()  # which fails if something else would get the tap
        expect(page.locator(":popover-open li").first).to_contain_text("2026-12-29 03:2")
        page.locator(":popover-open button").tap()


def test_a_mark_and_a_chart_lead_to_the_log_by_keyboard(report_of):
    page = report_of("gpus")
    tab_to(page, ".lane button")
    page.keyboard.press("Enter")
    expect(page.locator(":popover-open")).to_contain_text("running for 10m")
    page.keyboard.press("Escape")

    tab_to(page, "[role=slider]")
    for key in ("Home", "PageUp", "PageUp", "ArrowRight"):
        page.keyboard.press(key)
    expect(page.locator(".readout")).to_have_text("2026-01-01 12:02:06 main: 4.25Gi")
    page.keyboard.press("Enter")

    expect_in_view(page, "step 126", "here")


def test_an_error_in_the_middle_of_a_long_log_is_kept_and_the_rest_is_counted(report_of):
    page = report_of("long")
    page.select_option("#filter select", "worker-1")

    lines = visible_log(page)

    at = lines.index(MIDDLE_ERROR)
    assert lines[at - 5 : at] == [f"line {number}" for number in range(24_991, 25_001, 2)]
    assert lines[at + 5] == "line 25011"
    assert lines[at - 6] == "12,095 lines are left out here."
    assert page.inner_text("#count") == f"4,000 lines, and {LONG_LINES - 4000:,} left out"


def test_the_chosen_line_stays_in_view_through_a_search_a_filter_and_back(report_of):
    page = report_of("long")
    page.keyboard.press("/")
    page.keyboard.type("LINE 4900")
    page.keyboard.press("Enter")
    expect_in_view(page, "line 49000")
    expect(page.locator("#found output")).to_have_text("10 matching lines.")

    page.locator(".results a").last.click()
    expect_in_view(page, "line 49009")
    page.select_option("#filter select", "worker-1")
    expect(page.locator(".results a")).to_have_count(5)
    expect_in_view(page, "line 49009")
    page.reload()
    expect_in_view(page, "line 49009")

    page.go_back()
    expect(page.locator("#filter select")).to_have_value("")
    assert "line 49008" in visible_log(page)
    page.go_back()
    expect_in_view(page, "line 49000")


def test_markup_stays_text(report_of):
    page = report_of("ml/train")

    for part in ("#verdict", "#timeline", "#events", "#logs"):
        assert BREAKOUT in page.locator(part).text_content()
    for part in ("#specs", "#containers", "#filter"):
        assert MARKUP in page.locator(part).text_content()
    page.fill("[name=q]", "<b id")
    page.keyboard.press("Enter")
    expect(page.locator(".results mark")).to_have_text(["<b id"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
@pytest.mark.parametrize("run", ["ml/train", "saver"])
def test_it_fits_a_phone_and_can_be_read_in_either_scheme(report_of, run, scheme):
    page = report_of(run, **PHONE, color_scheme=scheme)
    show_everything(page)

    assert not is_wider_than_the_window(page)
    assert faint_text(page) == []


def test_a_huge_run_gives_a_small_page_that_says_what_it_left_out(cli, store):
    for index in range(40):
        pod = RecordedPod(store, f"train-{index}", f"worker-{index}")
        log = pod.log()
        for part in range(30 if index == 39 else 1):
            lines = [b"part %d line %d" % (part, line) for line in range(200)]
            log.add(stamped([*lines, b"<" * 5000], NOON + part, step=0.001))
        log.end()
        pod.save("failed" if index == 39 else "stopped")

    html = cli("report", "train", "-o", "-").out.decode()

    assert len(html) < 1_500_000
    assert [f"part {part} line 0<" in html for part in (0, 15)] == [True, False]
    assert "part 29 line 199<" in html
    for told in ("32 of 40 pods", "5,905 lines are left out here", "cut after 1,000 characters"):
        assert told in html


def test_a_damaged_object_is_named_in_the_page_and_the_rest_is_shown(cli, store, tmp_path):
    pod = RecordedPod(store)
    pod.log().add(stamped([b"first"])).add(stamped([b"second"])).end()
    pod.save()
    [segment] = Path(store.url).rglob("00000000-*.zst")
    segment.write_bytes(b"junk")

    outcome = cli("report", "train", "-o", tmp_path / "new/page.html", code=1)

    html = (tmp_path / "new/page.html").read_text(encoding="utf-8")
    assert all(f"{segment.name} is damaged" in text for text in (html, outcome.err))
    assert "second" in html


def test_a_pod_of_which_nothing_is_known_has_a_report(cli, store, tmp_path, monkeypatch):
    RecordedPod(store)
    monkeypatch.chdir(tmp_path)

    cli("report", "train")

    assert "No line was recorded." in Path("train.html").read_text(encoding="utf-8")
    assert "Cannot write" in cli("report", "train", "-o", "train.html/x", code=1).err


def test_back_to_a_section_brings_back_the_filter_that_the_log_had_then(report_of):
    page = report_of("exception-all")
    page.click("nav >> text=Logs")
    page.select_option("#filter select", "main-0")
    page.click("nav >> text=Files")
    expect(page.locator("#filter select")).to_have_value("main-0")

    page.go_back()
    page.go_back()

    expect(page.locator("#filter select")).to_have_value("")
    assert page.locator(".log p[hidden]").count() == 0
