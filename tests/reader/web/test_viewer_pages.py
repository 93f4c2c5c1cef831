"""The viewer's lists and a run's page, in Chromium."""

import filecmp
import json
import re
import tarfile
from datetime import datetime
from pathlib import Path

import pytest
from playwright.sync_api import expect

from jobtape import Archive
from jobtape_reader.web.viewer import archive as viewed
from jobtape_reader.web.viewer.cache import Cache, T
from tests.support.browser import (
    PHONE,
    assert_that_markup_is_text,
    expect_in_view,
    faint_text,
    is_wider_than_the_window,
    printed_commands,
    run_printed,
    show_everything,
    tab_to,
)
from tests.support.long_runs import Objects, short_run, wide_run
from tests.support.processes import eventually, jobtape_in_process
from tests.support.runs import RecordedPod
from tests.support.showcase import BREAKOUT, MARKUP, TORCHRUN

VIEWS = [
    *("", "-/stats", "-/diff?run=_local/saver@1&run=ml/train@1", "?status=lost"),
    *("ml/train@1", "ml/stalled@1", "ml/gpus@1", "_local/saver@1", "ml/train@1/logs?q=a"),
]


class NeverForgets(Cache[T]):
    """As with a slow store, whose answers are kept for long."""

    def __init__(self, *given, **options):
        super().__init__(*given, **options | {"reuse": 10**6})


def listed(page):
    return page.locator("td.run").all_text_contents()


def downloaded(page, link):
    with page.expect_download() as download:
        page.click(link)
    return download.value


@pytest.mark.parametrize("run", sorted(path.name for path in TORCHRUN.iterdir()))
def test_a_real_failure_is_shown_as_why_tells_it(visit, archive, run, tmp_path):
    why = Archive(archive.url).run(run).why()
    page = visit(f"ml/{run}")
    show_everything(page)

    assert page.url.endswith(f"/ml/{run}@1")
    sections = [each.get_attribute("id") for each in page.locator("section").all()]
    assert sections == ["verdict", "timeline", "containers", "specs", "events", "stacks", "files"]
    assert why.category in page.inner_text("#verdict .facts")
    assert page.locator("#blamed").all_text_contents() == [why.replica] * bool(why.replica)
    for command in printed_commands(page):
        run_printed(command, tmp_path)
    if why.key_line:
        page.click("#key-line a")
        expect_in_view(page, re.compile(re.escape(why.key_line[:200])))


def test_the_list_has_each_failures_diagnosis_and_the_filters_of_ls(visit, archive):
    page = visit("")
    show_everything(page)
    assert "bad-data" in page.locator("tr", has_text="ml/exception-all").inner_text()

    def same_as_ls(*flags):
        page.click("text=Filter")
        said = jobtape_in_process("ls", *flags, "--store", archive.url).stdout.decode()
        names = [line.split()[0] for line in said.splitlines()[:0:-1]]
        expect(page.locator("td.run")).to_have_text(names)
        assert names

    page.check("[name=attempts]")
    same_as_ls("--attempts")
    page.select_option("[name=category]", "hang")
    same_as_ls("--category=hang")
    page.select_option("[name=status]", "failed")
    page.fill("[name=since]", "2026-12-01")
    page.fill("[name=labels]", "job-name=timeout-all")
    same_as_ls("--category=hang", "--status=failed", "--since=2026-12-01", "-ljob-name=timeout-all")
    page.goto("?name=memory&namespace=ml")
    same_as_ls("ml/*memory*")
    page.fill("[name=namespace]", "")
    page.fill("[name=name]", "ml/rank")
    same_as_ls("ml/*rank*")
    page.go_back()
    expect(page.locator("[name=name]")).to_have_value("memory")


def test_a_long_list_comes_in_pages_the_newest_first(visit, store, own_viewer):
    objects = Objects()
    for number in range(60):
        short_run(objects, f"run-{number}", created=number)
    objects.write_files(store.url)
    page = visit("?status=succeeded", own_viewer)
    expect(page.locator("td.run")).to_have_count(50)
    first = listed(page)

    page.click("text=Older")

    expect(page.locator("td.run")).to_have_count(10)
    assert first + listed(page) == [f"ml/run-{number}" for number in reversed(range(60))]
    assert page.input_value("[name=status]") == "succeeded"


def test_the_failures_are_those_of_stats_and_each_category_leads_to_its_runs(visit, archive):
    stats = Archive(archive.url).stats()
    page = visit("-/stats")

    expect(page.locator("#total")).to_contain_text(f"{stats.failures} of {stats.attempts} attempts")
    shown = page.locator("#categories td:first-child").all_text_contents()
    assert shown == [group["category"] for group in stats.categories]
    assert BREAKOUT in page.text_content("#fingerprints")
    page.click("#categories >> text=bad-data")
    expect(page.locator("td.run")).to_have_text(["ml/exception-rank0", "ml/exception-all"])


def test_two_attempts_are_picked_and_compared_by_keyboard(visit, tmp_path):
    page = visit("?name=*-all")
    for run in ("memory-all", "exception-all"):
        tab_to(page, f"[value='ml/{run}@1']")
        page.keyboard.press("Space")
    tab_to(page, ".bar button")

    page.keyboard.press("Enter")

    expect(page.locator(".pair a")).to_have_text(["ml/exception-all", "ml/memory-all"])
    row = page.locator("#changes tr", has_text="outcome category")
    assert row.locator("del, ins").all_text_contents() == ["bad-data", "out-of-memory"]
    [command] = printed_commands(page)
    changes = json.loads(run_printed(command, tmp_path))
    assert len(changes) == page.locator("#changes del").count()


def test_two_attempts_of_a_local_run_differ_in_their_command(visit):
    page = visit("_local/saver")

    page.click("text=What changed")

    expect(page.locator("#changes tr", has_text="command").locator("ins")).to_contain_text("0.01")


def test_runs_are_compared_by_their_bare_names(visit):
    page = visit("-/diff?run=saver@1&run=saver")

    expect(page.locator(".pair a")).to_have_text(["_local/saver@1", "_local/saver@2"])


def test_a_reload_keeps_the_place_in_sections_that_load_late(visit):
    page = visit("ml/stalled@1")
    show_everything(page)
    page.mouse.wheel(0, 1100)
    eventually(lambda: page.evaluate("history.state?.top") == 1100, pause=0.1)

    page.reload()

    eventually(lambda: page.evaluate("scrollY") == 1100, timeout=30, pause=0.1)


def test_an_address_and_a_notifications_link_outlast_a_new_submission(
    visit, store, serve, monkeypatch
):
    monkeypatch.setattr(viewed, "Cache", NeverForgets)
    own_viewer = serve(store.url)
    first = RecordedPod(store).printed(b"the first").save("failed")
    page = visit("ml/train/logs", own_viewer)
    page.click(".log p a")
    address = page.url

    RecordedPod(store, created=100, submission="second").printed(b"the second").save()

    page.goto("ml/train")
    assert page.url.endswith("/ml/train@2")
    page.go_back()
    page.reload()
    assert page.url == address
    expect_in_view(page, "the first")
    page.goto(f"ml/train?pod={first.info.uid}")
    assert page.url.endswith("/ml/train@1")


def test_the_charts_share_the_timelines_axis_and_a_click_goes_to_that_moment(visit):
    page = visit("ml/gpus@1#timeline")
    expect(page.locator(".chart b")).to_have_text(["Memory", "CPU", "GPU use", "GPU memory"])
    assert page.locator(".limit").all_text_contents()[::3] == ["limit 8Gi", "limit 80Gi"]
    boxes = [track.bounding_box() for track in page.locator(".track").all()]
    assert len({(box["x"], box["width"]) for box in boxes}) == 1

    for track in (".chart .track", ".pod .track"):
        page.locator(track).first.click(position={"x": boxes[0]["width"] / 2, "y": 35})
        expect_in_view(page, re.compile("^step (299|300|301)$"), "here")
        page.go_back()


def test_a_real_run_has_its_charts_and_stacks(visit):
    page = visit("ml/stalled@1")
    show_everything(page)

    assert page.locator(".chart").first.locator("path").count() == 3
    assert page.inner_text("#stacks summary").startswith("The odd one out: rank 1")


def test_a_phone_reaches_a_marks_details_and_the_log_by_touch(visit):
    page = visit("?name=exception-all", **PHONE)
    page.tap("td.run a")
    page.tap("nav >> text=Timeline")

    page.locator(".pod .ending").nth(1).tap()
    page.locator(":popover-open li a").last.tap()

    expect(page.locator("#filter select")).to_have_value("main-1")
    page.locator(".log p[data-line] a").last.tap()
    expect_in_view(page, re.compile("====="))


def test_files_checkpoints_specs_events_and_stacks_are_downloaded(visit, first_outputs, tmp_path):
    page = visit("_local/saver@1#files")

    plot = downloaded(page, "[aria-label='Download plot-200.html']")
    odd = downloaded(page, "#outputs tr:has-text('.txt') a")
    checkpoint = downloaded(page, "[aria-label='Download step-200']")

    assert plot.suggested_filename == "plot-200.html"
    assert filecmp.cmp(plot.path(), first_outputs / "plot-200.html", shallow=False)
    assert Path(odd.path()).read_text() == "odd"
    with tarfile.open(checkpoint.path()) as tar:
        assert sorted(tar.getnames()) == ["step-200/done", "step-200/model.pt"]
        model = tar.extractfile("step-200/model.pt").read()
    assert model == (first_outputs / "step-200/model.pt").read_bytes()
    for command in printed_commands(page):
        run_printed(command, tmp_path)
    assert (tmp_path / "saver-1/step-1000/model.pt").exists()


@pytest.mark.parametrize(
    ("section", "command"), [("specs", "spec"), ("events",) * 2, ("stacks",) * 2]
)
def test_a_sections_download_is_the_json_of_its_command(visit, archive, section, command):
    page = visit(f"ml/stalled@1#{section}")

    file = downloaded(page, f"#{section} [download]")

    said = jobtape_in_process(command, "stalled", "-ojson", "--store", archive.url).stdout
    assert json.loads(Path(file.path()).read_bytes()) == json.loads(said)


def test_a_wide_run_shows_the_pod_to_blame_and_any_other_on_request(visit, store, own_viewer):
    wide_run(objects := Objects(), 40)
    objects.write_files(store.url)
    page = visit("ml/wide@1#timeline", own_viewer)
    expect(page.locator(".lane.pod")).to_have_count(32)
    assert "32 of 40 pods" in page.inner_text("#timeline")
    assert run_printed(printed_commands(page)[0], store.url).count(b"wide-") == 40

    page.select_option("select", "worker-39")
    page.click("text=Show this replica")

    expect(page.locator(".lane .who")).to_have_text(["worker-39"])


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_every_view_fits_a_phone_can_be_read_and_keeps_markup_as_text(visit, scheme):
    page = visit("", **PHONE, color_scheme=scheme, failures=["400"])
    for view in VIEWS:
        page.goto(view or ".")
        show_everything(page)
        expect(page.locator("#cancel:visible")).to_have_count(0)

        assert (view, is_wider_than_the_window(page), faint_text(page)) == (view, False, [])
        assert_that_markup_is_text(page)
        assert "train@1" not in view or MARKUP in page.text_content("main")


@pytest.mark.parametrize("run", ["exception-all", "memory-all", "timeout-rank0"])
def test_why_says_who_printed_the_key_line_and_when(archive, run):
    why = json.loads(jobtape_in_process("why", run, "-ojson", "--store", archive.url).stdout)

    pod, time = (
        why["key_line_source"]["pod"],
        datetime.fromisoformat(why["key_line_source"]["time"]),
    )

    lines = Archive(archive.url).run(run).logs()
    then = [line for line in lines if abs((line.timestamp - time).total_seconds()) < 1e-5]
    assert pod in [line.pod for line in then if why["key_line"][:60] in line.value]
