"""Turns a handler's page, fragment or error into a reply."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any, NamedTuple

from aiohttp import web
from aiohttp.typedefs import Handler
from markupsafe import Markup

from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.store.errors import MissingObjectError, StoreError
from jobtape_reader.query.names import RunNotFoundError
from jobtape_reader.web.commands import Commands
from jobtape_reader.web.links import Site
from jobtape_reader.web.rendering import assets, render

log = logging.getLogger("jobtape.viewer")

_SLOW_SECONDS = 1.5  # after this, the browser gets the top of the page with a loading notice
_URGENT_SECONDS = 1  # the longest that searches and sections wait for a page
_ASSETS = {
    "style.css": ("text/css", ["style.css"]),
    "viewer.js": ("text/javascript", ["page.js", "log.js", "viewer.js", "viewer-log.js"]),
}


class NotFoundError(UsageError):
    """The address names something that the store does not have."""


_STATUS_BY_ERROR: tuple[tuple[type[Exception] | tuple[type[Exception], ...], int, str], ...] = (
    ((RunNotFoundError, NotFoundError, MissingObjectError), 404, "Not found"),
    (UsageError, 400, "The request is not valid"),
    (StoreError, 503, "The store cannot be read"),
    (JobtapeError, 500, "The record cannot be read"),
)


class Page(NamedTuple):
    title: str
    body: Markup
    status: int = 200
    moved_to: Markup | None = None  # an address to go to instead


PageHandler = Callable[[web.Request], Coroutine[Any, Any, Page]]


class Replies:
    def __init__(self, site: Site, commands: Commands) -> None:
        self._site, self._commands = site, commands
        self._assets = {name: assets(parts).encode() for name, (_, parts) in _ASSETS.items()}
        self._assets_hash = hashlib.sha256(b"".join(self._assets.values())).hexdigest()[:12]
        self._urgent: set[asyncio.Task[Any]] = set()

    def page(self, handler: PageHandler) -> Handler:
        """Wrap a page's handler, so that errors become pages and a slow page shows a notice."""

        async def or_problem(request: web.Request) -> Page:
            try:
                return await handler(request)
            except Exception as error:
                status, title, _ = _describe_error(error)
                return Page(title, Markup("<main>{}</main>").format(self.problem(error)), status)

        async def reply(request: web.Request) -> web.StreamResponse:
            work = asyncio.create_task(or_problem(request))
            urgent = asyncio.create_task(asyncio.wait([work], timeout=_URGENT_SECONDS))
            self._urgent.add(urgent)
            urgent.add_done_callback(self._urgent.discard)
            try:
                is_browser = request.method == "GET" and "html" in request.headers.get("Accept", "")
                await asyncio.wait([work], timeout=_SLOW_SECONDS if is_browser else None)
                return self.whole(work.result()) if work.done() else await self._slow(request, work)
            finally:
                work.cancel()

        return reply

    async def give_way(self) -> None:
        """Wait up to a second for the pages in progress, so slow work does not delay them."""
        if self._urgent:
            await asyncio.wait(self._urgent)

    def plain_errors(self, handler: Handler) -> Handler:
        """Return a handler whose errors are plain text, for a script to show."""

        async def reply(request: web.Request) -> web.StreamResponse:
            try:
                return await handler(request)
            except ConnectionError:
                raise  # a download has begun, and cannot go on
            except Exception as error:
                status, _, message = _describe_error(error)
                return web.Response(status=status, text=one_line(message).replace("`", ""))

        return reply

    def problem(self, error: Exception) -> Markup:
        _, title, message = _describe_error(error, is_logged=True)
        return render("viewer/problem.html", title=title, message=self._commands.prose(message))

    def whole(self, page: Page) -> web.Response:
        if page.moved_to:
            return self.redirect(page.moved_to.unescape())
        return html(self._top(f"{page.title} · jobtape") + _bottom(page, None), page.status)

    def redirect(self, address: str, status: int = 302) -> web.Response:
        return web.Response(status=status, headers={"Location": address})

    async def asset(self, request: web.Request) -> web.Response:
        if (name := request.match_info["name"]) not in self._assets:
            raise web.HTTPNotFound
        is_this_one = request.query.get("v") == self._assets_hash
        return web.Response(
            body=self._assets[name],
            content_type=_ASSETS[name][0],
            charset="utf-8",
            headers={"Cache-Control": "max-age=31536000, immutable"} if is_this_one else {},
        )

    async def _slow(self, request: web.Request, work: Awaitable[Page]) -> web.StreamResponse:
        reply = web.StreamResponse(headers={"X-Accel-Buffering": "no"})  # for nginx
        reply.content_type, reply.charset = "text/html", "utf-8"
        await reply.prepare(request)
        await reply.write(self._top(None).encode())
        page = await work
        await reply.write_eof(_bottom(page, f"{page.title} · jobtape").encode())
        return reply

    def _top(self, title: str | None) -> Markup:
        return render(
            "viewer/top.html", title=title, site=self._site, assets_hash=self._assets_hash
        )


def html(text: str, status: int = 200) -> web.Response:
    return web.Response(status=status, text=str(text), content_type="text/html")


def _bottom(page: Page, late_title: str | None) -> Markup:
    return render(
        "viewer/bottom.html", body=page.body, late_title=late_title, moved_to=page.moved_to
    )


def _describe_error(error: Exception, *, is_logged: bool = False) -> tuple[int, str, str]:
    """Return an error's HTTP status, title and message. Anything but a JobtapeError is a bug."""
    for kinds, status, title in _STATUS_BY_ERROR:
        if isinstance(error, kinds):
            return status, title, str(error)
    if not is_logged:
        log.error("A request failed.", exc_info=error)
    return 500, "Internal error in jobtape", "The viewer's log has the details. Please report them."
