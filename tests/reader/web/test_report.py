from pathlib import Path

import pytest

from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.web import excerpt
from jobtape_reader.web.page import report
from tests.support import pod_objects as api
from tests.support.browser import MARKUP, is_wider_than_the_window, opened, visible_log
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, Requests

BREAKOUT = f"</span></pre></title></script>\"'>{MARKUP}"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """A pod that restarted and failed, with markup everywhere, and one with a gap."""
    folder = tmp_path_factory.mktemp("report")
    store = open_store(str(folder))
    before = api.exited(1, finished=5, message=BREAKOUT)
    status = api.container_status(api.exited(3, 20, started=8), restarts=1, last=before)
    pod = api.api_pod(status, phase="Failed")
    pod["metadata"]["annotations"] = {BREAKOUT: BREAKOUT}
    logs = [api.printed("a (b) c", BREAKOUT), api.printed("x" * 5000, BREAKOUT, second=19)]
    api.record(store, pod, around=[api.api_event(pod, BREAKOUT, BREAKOUT)], logs=logs)
    start = api.T0.timestamp()
    other = RecordedPod(store, "other", "worker-0", start - NOON, submission="")
    other.log().add(stamped([b"A (B)"], start + 3)).gap().add(stamped([b"z"], start + 9)).end()
    other.save("stopped", lasted=25)
    (folder / "report.html").write_text(report(find_run(store, "train"))[0], encoding="utf-8")
    with opened(folder / "report.html") as opened_page:
        yield opened_page


def test_the_verdict_comes_first(page):
    assert page.locator("section").first.get_attribute("id") == "verdict"
    assert "code 3" in page.locator("#verdict h2").inner_text()


def test_a_lane_shows_phases_restarts_events_and_gaps(page):
    failed, other = page.locator(".lane.pod").all()

    for shape in (".phase.running", ".restart", ".Warning", ".end.failed"):
        assert failed.locator(shape).count() == 1
    assert failed.locator(".restart").bounding_box()["width"] == 3
    assert other.locator(".hole.gap").get_attribute("style") == "left:12.0%;width:24.0%"


def test_markup_stays_text(page):
    for part in ("#verdict", "#timeline table", "#logs"):
        assert BREAKOUT in page.locator(part).text_content()
    assert MARKUP in page.locator("#specs").text_content()
    assert BREAKOUT in page.locator(".track .Warning").get_attribute("title")
    page.fill("#search", "<b id")
    assert visible_log(page) == [BREAKOUT] * 2
    assert page.locator("img, #injected").count() == 0


def test_search_finds_literal_text_in_any_case_and_a_click_shows_its_neighbours(page):
    page.fill("#search", "a (b")
    assert page.locator("mark").all_text_contents() == ["a (b", "A (B"]
    assert page.inner_text("#count") == "2 of 6 lines"

    page.select_option("#source", "worker-0")
    assert visible_log(page) == ["A (B)"]

    page.click("mark")
    found, gap, after = visible_log(page)
    assert (found, gap[:13], after) == ("A (B)", "gap (rotated)", "z")
    page.select_option("#source", "")


def test_it_fits_a_phone_and_follows_the_colour_scheme(page):
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
    page.set_viewport_size({"width": 340, "height": 700})
    assert not is_wider_than_the_window(page)

    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_a_huge_run_gives_a_small_page_that_says_what_it_left_out(cli, store, monkeypatch):
    for index in range(40):
        pod = RecordedPod(store, f"train-{index}", f"worker-{index}")
        log = pod.log()
        for part in range(30 if index == 39 else 1):
            lines = [b"part %d line %d" % (part, line) for line in range(200)]
            log.add(stamped([*lines, b"<" * 5000], NOON + part, step=0.001))
        log.end()
        pod.save("failed" if index == 39 else "stopped")
    requests = Requests(monkeypatch)

    html = cli("report", "train", "-o", "-").out.decode()

    assert len(html) < 1_500_000
    assert sum("train-39" in key for key in requests.segments) < 15
    assert [f"part {part} line 0<" in html for part in (0, 15)] == [True, False]
    assert "part 29 line 199<" in html
    for told in ("32 of 40 pods", "The middle of 32 long logs", "cut after 1,000 characters"):
        assert told in html


@pytest.mark.parametrize("count", [9, 10, 11, 12])
@pytest.mark.parametrize("width", [1, 250, 280, 900])
def test_an_excerpt_repeats_no_line_and_says_whether_it_left_any_out(store, count, width):
    lines = [str(number).ljust(width, ".") for number in range(count)]
    RecordedPod(store).printed(*map(str.encode, lines)).save()

    chosen = excerpt.Excerpt(find_run(store, "train"), most_lines=10)

    shown = [row.text for row in chosen.rows if row.is_line]
    assert shown == [line for line in lines if line in shown]
    assert shown[-1] == lines[-1]
    assert chosen.cut_logs == (shown != lines)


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
