"""Opens a report in headless Chromium, and notes whatever the page should never do."""

from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support.environment import program

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
# Fit for a log line, an annotation and a file name alike.
MARKUP = "<img src=x onerror=alert(1)><b id=injected>&amp;"


@contextmanager
def opened(path):
    """The page. On leaving, it must have made no request and no noise, and run none of MARKUP."""
    executable, misdeeds = program("chromium"), []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        viewport = {"width": 1200, "height": 800}
        page = browser.new_page(viewport=viewport, color_scheme="light", offline=True)
        page.on("request", lambda r: r.url == path.as_uri() or misdeeds.append(r.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: misdeeds.append(str(what)))
        page.goto(path.as_uri())
        yield page
        assert page.locator("img, #injected").count() == 0
        assert page.locator("script").count() == 1
        browser.close()
    assert misdeeds == []


def visible_log(page):
    return page.locator(".log p:not([hidden]) > span").all_text_contents()


def is_wider_than_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth > innerWidth")
