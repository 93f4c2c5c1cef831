"""The runs in one store."""

import logging
import os
from collections.abc import Sequence
from datetime import datetime, timedelta

from jobtape.api.conversions import as_dict, as_list, as_result
from jobtape.api.run import Run
from jobtape.api.viewer import Viewer
from jobtape.config_file import default_store
from jobtape.results import Compaction, Stats
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import open_store
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.damage import warn_of_damage
from jobtape_reader.query.rows import attempt_of
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.filters import make_filter
from jobtape_reader.runs.listing import Listed, list_attempts
from jobtape_reader.runs.stats import gather_stats
from jobtape_reader.transfer.compact import compact

log = logging.getLogger("jobtape.read.api")


class Archive:
    """The runs in a folder or at a URL such as s3://runs. Creating an Archive sends no request.

    `store` defaults to JOBTAPE_STORE, then to the store in the config file, then to ./.jobtape.
    """

    def __init__(self, store: str | os.PathLike[str] | None = None) -> None:
        self._url = default_store() if store is None else os.fspath(store)
        self._store = open_store(self._url)

    def run(self, name: str) -> Run:
        """Return the run NAMESPACE/NAME, or NAME if that is unique. NAME@1 is its first attempt."""
        record = find_run(self._store, name)
        warn_of_damage(record.damaged)
        return Run(self._store, Listed(attempt_of(record), record))

    def runs(
        self,
        namespace: str | None = None,
        *,
        name: str | None = None,
        status: str | Sequence[str] = (),
        category: str | Sequence[str] = (),
        since: str | datetime | timedelta | None = None,
        selector: str | None = None,
        limit: int | None = None,
        attempts: bool = False,
        refresh: bool = False,
        rules: str | os.PathLike[str] | None = None,
    ) -> list[Run]:
        """Return the runs that `jobtape ls` lists, oldest first.

        With no filter, the list has the newest attempt of each run. `name` is a glob. You can pass
        the list to `pandas.DataFrame`.
        """
        wanted = make_filter(
            namespace=namespace,
            name=name,
            status=as_list(status),
            category=as_list(category),
            since=since,
            selector=selector,
            attempts=attempts,
            limit=limit,
        )
        diagnoses = Diagnoses(self._store, rules)
        listing = list_attempts(self._store, wanted, diagnoses, refresh=refresh)
        warn_of_damage(listing.damaged)
        if wanted.categories and listing.undiagnosed:
            message = (
                "Attempts left out because they have no stored diagnosis: %d. Call compact() to "
                "diagnose them."
            )
            log.warning(message, listing.undiagnosed)
        return [Run(self._store, each) for each in listing.found]

    def stats(
        self,
        namespace: str | None = None,
        *,
        name: str | None = None,
        since: str | datetime | timedelta | None = None,
        selector: str | None = None,
        refresh: bool = False,
        rules: str | os.PathLike[str] | None = None,
    ) -> Stats:
        """Count the failures of the matching runs, as `jobtape stats` does."""
        wanted = make_filter(namespace=namespace, name=name, since=since, selector=selector)
        diagnoses = Diagnoses(self._store, rules)
        stats, listing = gather_stats(self._store, wanted, diagnoses, refresh=refresh)
        warn_of_damage(listing.damaged)
        return as_result(Stats, as_dict(stats))

    def compact(
        self, namespace: str | None = None, *, rules: str | os.PathLike[str] | None = None
    ) -> Compaction:
        """Pack the logs of ended runs and rebuild the index, as `jobtape compact` does."""
        done = wait(compact(self._store, namespace, Diagnoses(self._store, rules)))
        warn_of_damage(done.damaged)
        return Compaction(**done.facts())

    def serve(
        self,
        host: str = "127.0.0.1",
        port: int = 8080,
        *,
        namespace: str | Sequence[str] = (),
        token: str | None = None,
        proxy_login: bool = False,
        allow_host: str | Sequence[str] = (),
        path_prefix: str = "",
        rules: str | os.PathLike[str] | None = None,
    ) -> Viewer:
        """Start the viewer of `jobtape serve` in the background. Port 0 picks a free port."""
        from jobtape_reader.web.viewer.options import make_options
        from jobtape_reader.web.viewer.server import Server

        options = make_options(
            host=host,
            port=port,
            path_prefix=path_prefix,
            token=token,
            proxy_login=proxy_login,
            allowed_hosts=as_list(allow_host),
            namespaces=as_list(namespace),
            rules=rules,
        )
        return Viewer(Server(self._url, options))

    def __repr__(self) -> str:
        return f"Archive({self._store.url!r})"
