"""What the groups of handlers have in common."""

from aiohttp import web

from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.names import RunName, parse_run
from jobtape_reader.web.links import RunLinks, Site
from jobtape_reader.web.viewer.archive import ViewedArchive
from jobtape_reader.web.viewer.replies import Replies


class Handlers:
    def __init__(self, archive: ViewedArchive, site: Site, replies: Replies) -> None:
        self._archive, self._site, self._replies = archive, site, replies

    async def _run_of(self, request: web.Request) -> RunRecord:
        return (await self._archive.run(run_name_in(request))).value

    def _links(self, run: RunRecord) -> RunLinks:
        return self._site.run(run.namespace, run.name, run.attempt)


def run_name_in(request: web.Request) -> RunName:
    return parse_run(f"{request.match_info['namespace']}/{request.match_info['run']}")
