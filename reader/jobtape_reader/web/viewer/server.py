"""Starts and stops the viewer, on the event loop that the readers' store uses."""

import logging

from aiohttp import web
from markupsafe import Markup
from yarl import URL

from jobtape_archive.common.tasks import start, stop
from jobtape_archive.errors import JobtapeError
from jobtape_reader.web.commands import Commands
from jobtape_reader.web.links import Site
from jobtape_reader.web.rendering import compile_templates
from jobtape_reader.web.viewer.access import HEALTH, Access
from jobtape_reader.web.viewer.archive import ViewedArchive
from jobtape_reader.web.viewer.downloads import Downloads
from jobtape_reader.web.viewer.logs import Logs
from jobtape_reader.web.viewer.many_runs import ManyRuns
from jobtape_reader.web.viewer.one_run import OneRun
from jobtape_reader.web.viewer.options import ViewerOptions
from jobtape_reader.web.viewer.replies import NotFoundError, Page, Replies

log = logging.getLogger("jobtape.viewer")

_LARGEST_BODY = 4096  # only the token is ever posted
_LONGEST_ADDRESS = 2**15  # a download's URL contains a file's path
_SHUTDOWN_SECONDS = 1


class Server:
    """The viewer's HTTP server. The constructor raises UsageError for a bad store or bad rules."""

    def __init__(self, store_url: str, options: ViewerOptions) -> None:
        self.url = ""
        self._options, self._archive = options, ViewedArchive(store_url, options)

    async def start(self) -> None:
        """Start listening. This works even if the store is down; each page then reports that."""
        options = self._options
        self._runner = web.AppRunner(
            application(self._archive, options),
            access_log=None,
            handler_cancellation=True,
            max_line_size=_LONGEST_ADDRESS,
            shutdown_timeout=_SHUTDOWN_SECONDS,
        )
        await self._runner.setup()
        try:
            await web.TCPSite(self._runner, options.host or None, options.port).start()
        except (OSError, UnicodeError) as error:
            await self._runner.cleanup()
            cause = getattr(error, "strerror", None) or error
            raise JobtapeError(
                f"Cannot listen on {options.host!r}, port {options.port}: {cause}. "
                "Give another --port or --host."
            ) from None
        host = "localhost" if options.host in ("", "0.0.0.0", "::") else options.host
        port = self._runner.addresses[0][1]
        self.url = str(URL.build(scheme="http", host=host, port=port, path=f"{options.prefix}/"))
        self._warming = start(self._warm_up())

    async def close(self) -> None:
        await stop(self._warming)
        await self._runner.cleanup()
        await self._archive.close()

    async def _warm_up(self) -> None:
        """Fill the caches for the first request, and log now if the store cannot be read."""
        compile_templates()
        try:
            await self._archive.listing()
        except JobtapeError as error:
            log.warning("%s", error)


def application(archive: ViewedArchive, options: ViewerOptions) -> web.Application:
    site = Site(options.prefix)
    replies = Replies(site, Commands(archive.store))
    shared = archive, site, replies
    many, one = ManyRuns(*shared), OneRun(*shared)
    logs, downloads = Logs(*shared), Downloads(*shared)
    page, plain = replies.page, replies.plain_errors

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    async def elsewhere(request: web.Request) -> Page:
        if request.path in ("/", options.prefix):
            return Page("Runs", Markup(), moved_to=site.url())
        raise NotFoundError("The viewer has no page at this address. Look for the run under Runs.")

    run = "/{namespace:[^/]+}/{run:[^/]+}"
    routes = {
        "/": page(many.runs),
        "/-/stats": page(many.stats),
        "/-/listed": plain(many.listed),
        "/-/diff": page(many.diff),
        "/-/assets/{name}": replies.asset,
        run: page(one.page),
        f"{run}/": page(one.page),
        f"{run}/parts/{{part}}": plain(one.part),
        f"{run}/logs": page(logs.page),
        f"{run}/logs/lines": plain(logs.lines),
        f"{run}/logs/search": plain(logs.search),
        f"{run}/download/file": plain(downloads.file),
        f"{run}/download/checkpoint": plain(downloads.checkpoint),
        f"{run}/download/{{what}}": plain(downloads.answer),
    }
    app = web.Application(client_max_size=_LARGEST_BODY)
    app.router.add_get(HEALTH, health)
    for path, handler in routes.items():
        app.router.add_get(options.prefix + path, handler, allow_head="/download/" not in path)
    app.router.add_get("/{path:.*}", page(elsewhere))
    Access(options, replies).protect(app)
    return app
