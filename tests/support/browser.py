"""Opens pages in headless Chromium, and notes whatever a page should never do."""

import os
import shlex
import subprocess
from contextlib import chdir, contextmanager
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.support.environment import program
from tests.support.processes import JOBTAPE, jobtape_in_process

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PHONE = {"viewport": {"width": 340, "height": 680}, "has_touch": True, "is_mobile": True}

expect.set_options(timeout=30_000)

# WCAG's ratio for each text that is drawn. A canvas turns any CSS colour into sRGB.
_FAINT_TEXT = """() => {
  const pen = document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1); }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) => byte / 255)
      .map((x) => (x <= 0.04045 ? x / 12.92 : ((x + 0.055) / 1.055) ** 2.4));
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const faint = new Set();
  const nodes = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (nodes.nextNode()) {
    const { data, parentElement } = nodes.currentNode;
    if (!data.trim() || !parentElement.checkVisibility()) continue;
    const layers = [];
    for (let each = parentElement; each; each = each.parentElement)
      layers.unshift(getComputedStyle(each).backgroundColor);
    const pair = [layers, [...layers, getComputedStyle(parentElement).color]].map(luminance);
    const ratio = Math.max(...pair) / Math.min(...pair);
    if (ratio < 4.5) faint.add(`${data.trim().slice(0, 30)}: ${ratio.toFixed(2)}`);
  }
  return [...faint];
}"""
_IS_IN_VIEW = """(row) => {
  const { top, left, height } = row.getBoundingClientRect();
  return row.contains(document.elementFromPoint(left + 20, top + Math.min(height / 2, 8)));
}"""


@contextmanager
def chromium():
    executable = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=QUIET)


@contextmanager
def watched(browser, home, *, failures=(), **settings):
    """A page that may ask only for what is below `home`, and must make no noise and run no markup.

    `failures` are the statuses, or other words, of the failed requests that the test brings about.
    """
    settings = {"viewport": {"width": 1200, "height": 800}, "color_scheme": "light", **settings}
    misdeeds = []
    with browser.new_context(base_url=home, **settings) as context:
        page = context.new_page()
        page.on("request", lambda x: x.url.startswith(home) or misdeeds.append(x.url))
        page.on("console", lambda x: any(f in x.text for f in failures) or misdeeds.append(x.text))
        for event in ("pageerror", "dialog"):
            page.on(event, lambda what: misdeeds.append(str(what)))
        yield page
        assert_that_markup_is_text(page)
    assert not misdeeds, misdeeds


@contextmanager
def opened(browser, path, **settings):
    """A report, with no network."""
    with watched(browser, path.as_uri(), offline=True, **settings) as page:
        page.goto(path.as_uri())
        yield page


def assert_that_markup_is_text(page):
    assert page.locator("img, #injected").count() == 0
    assert page.locator("script").count() <= 1


def show_everything(page):
    """Have every section load, and open all that is folded."""
    page.keyboard.press("Tab")
    expect(page.locator(".later")).to_have_count(0)
    page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")


def visible_log(page):
    return page.locator(".log p:not([hidden]) > span").all_text_contents()


def expect_in_view(page, text, marked="chosen"):
    """The marked row of the log has this text, and the reader can see it."""
    row = page.locator(f".log .{marked}")
    expect(row.locator("> span")).to_have_text(text)
    assert row.evaluate(_IS_IN_VIEW)


def is_wider_than_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth") > page.viewport_size["width"]


def faint_text(page):
    return page.evaluate(_FAINT_TEXT)


def tab_to(page, selector, most=150):
    """Press Tab until the first such element has the focus."""
    for _ in range(most):
        page.keyboard.press("Tab")
        if page.evaluate("(selector) => document.activeElement.matches(selector)", selector):
            return
    raise AssertionError(f"Tab does not reach {selector}")


def printed_commands(page):
    return [x for x in page.locator("code").all_text_contents() if x.startswith("jobtape ")]


def run_printed(command, folder, *, in_a_shell=False):
    """Run a command as it is printed, from another folder. Returns its output."""
    if in_a_shell:
        path = f"{Path(JOBTAPE).parent}:{os.environ['PATH']}"
        return subprocess.check_output(
            command, shell=True, cwd=folder, env=os.environ | {"PATH": path}
        )
    with chdir(folder):
        return jobtape_in_process(*shlex.split(command)[1:]).stdout
