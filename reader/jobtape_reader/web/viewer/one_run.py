"""The page of one attempt, and the sections that it fetches afterwards."""

from aiohttp import web
from markupsafe import Markup

from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.names import RunName, RunNotFoundError
from jobtape_reader.web.rendering import render
from jobtape_reader.web.run_view import RunView, names_of_replicas, pods_of_replica
from jobtape_reader.web.viewer.archive import key_of
from jobtape_reader.web.viewer.handlers import Handlers, run_name_in
from jobtape_reader.web.viewer.replies import NotFoundError, Page, html


class OneRun(Handlers):
    async def page(self, request: web.Request) -> Page:
        name = run_name_in(request)
        if not name.attempt:
            run = await self._attempt_with(name, request.query.get("pod"))
            return Page(run.full_name, Markup(), moved_to=self._links(run).page())
        run, read, *_ = await self._archive.run(name)
        view = await self._view(run, request)

        def filled() -> str:
            replicas = names_of_replicas(run, pods_of_replica(run, ""))
            return render("viewer/run.html", view=view, read=read, replicas=replicas)

        key = "page", key_of(run), view.replica, view.path, None if run.is_settled else read
        return Page(
            f"{run.full_name}: {run.status}", Markup(await self._archive.markup(key, filled))
        )

    async def part(self, request: web.Request) -> web.Response:
        part, run = request.match_info["part"], await self._run_of(request)
        view = await self._view(run, request)
        if part == "diagnosis":
            return html(render("viewer/diagnosis.html", why=view.why))
        if part not in view.SECTIONS:
            raise NotFoundError("A run's page has no such part. Reload the page.")

        def filled() -> str:
            known = len(view.damaged)  # the page itself names these
            section = render(f"sections/{part}.html", view=view)
            return render(
                "viewer/part.html", view=view, section=section, damaged=view.damaged[known:]
            )

        key = part, key_of(run), view.replica, view.path
        return html(await self._archive.markup(key, filled, before_work=self._replies.give_way))

    async def _view(self, run: RunRecord, request: web.Request) -> RunView:
        replica, path = (request.query.get(name, "").strip() for name in ("replica", "path"))
        return RunView(run, await self._archive.why(run), self._links(run), replica, path)

    async def _attempt_with(self, name: RunName, pod_uid: str | None) -> RunRecord:
        """Return the attempt that has this pod, as a notification names it, or else the newest."""
        for anew in (False, True) if pod_uid else (True,):
            for run in reversed((await self._archive.attempts(name, anew=anew)).value):
                if not pod_uid or pod_uid in run.replica_names:
                    return run
        raise RunNotFoundError(
            f"This attempt of {name.namespace}/{name.name} is not in the store. Its recorder may "
            "have stored nothing yet, or it may have been pruned. The Runs page lists the other "
            "attempts."
        )
