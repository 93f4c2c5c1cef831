"""The viewer's access to the store: caches, and a separate thread pool for each kind of work."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from functools import partial
from typing import Any, TypeVar

from jobtape_archive.errors import UsageError
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.catalog import RunRecord, load_attempts
from jobtape_reader.query.names import RunName, RunNotFoundError
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.filters import RunFilter
from jobtape_reader.runs.listing import Listing, find_attempts
from jobtape_reader.web.viewer.cache import Cache, Cached
from jobtape_reader.web.viewer.options import ViewerOptions
from jobtape_reader.web.viewer.store import LogCachingStore

T = TypeVar("T")

_PODS_KEPT = 3000
_ANSWERS_KEPT = 200
_CHARACTERS_KEPT = 8 * 2**20
_RUNS_LISTED_AT_ONCE = 12  # kept low, as the requests of pages queue behind these
_LIMITS = StoreLimits(chunk_size=2**20, chunks_ahead=3)  # for many downloads at once


class Lane(Enum):
    """A kind of work, with the size of its thread pool. No kind waits for another."""

    PAGES = 8
    DIAGNOSES = 4
    MANY_RUNS = 3
    SEARCHES = 2
    DOWNLOADS = 1  # the specs of a wide run take 100 MiB


class ViewedArchive:
    def __init__(self, url: str, options: ViewerOptions) -> None:
        """Raises UsageError for a bad store or bad rules. It makes no request."""
        self.store = LogCachingStore(url, _LIMITS)
        self.namespaces = options.namespaces
        if self.store.per_namespace and not self.namespaces:
            raise UsageError(
                f"The store {self.store.url} has a separate location for each namespace, so the "
                "viewer cannot list the namespaces. Give -n for each namespace to show."
            )
        self.diagnoses = Diagnoses(self.store, options.rules)
        _ = self.diagnoses.engine  # load it now, so the first request need not
        self._threads = {x: ThreadPoolExecutor(x.value, f"jobtape-{x.name.lower()}") for x in Lane}
        self._listings = Cache[Listing](1, longest_stale=math.inf)  # a page says if it is stale
        self._runs = Cache[list[RunRecord]](_PODS_KEPT, _count_pods, reuse=30)
        # The keys of these change with the record, so their values seldom need to be made again.
        self._answers = Cache[Any](_ANSWERS_KEPT, reuse=200)
        self._pages = Cache[str](_CHARACTERS_KEPT, len, reuse=200)

    async def in_thread(self, lane: Lane, work: Callable[[], T]) -> T:
        return await asyncio.get_running_loop().run_in_executor(self._threads[lane], work)

    async def answer(self, lane: Lane, key: Hashable, work: Callable[[], T]) -> T:
        """Run `work` in a thread, or return the result that is cached under the same key."""
        result: T = (await self._answers.get(key, partial(self.in_thread, lane, work))).value
        return result

    async def markup(
        self,
        key: Hashable,
        work: Callable[[], str],
        before_work: Callable[[], Awaitable[None]] | None = None,
    ) -> str:
        """Return cached HTML, or render it with `work` once `before_work` has returned."""

        async def render() -> str:
            if before_work:
                await before_work()
            return await self.in_thread(Lane.PAGES, work)

        return (await self._pages.get(key, render)).value

    async def listing(self, *, allow_stale: bool = True) -> Cached[Listing]:
        """Return every attempt of every run, the oldest first."""
        return await self._listings.get(None, self._list, allow_stale=allow_stale)

    async def attempts(self, name: RunName, *, anew: bool = False) -> Cached[list[RunRecord]]:
        """Return a run's attempts. Raises RunNotFoundError."""
        if name.namespace and self._shows(name.namespace):
            read = partial(
                load_attempts, self.store, name.namespace, name.name, brief=True, use_roster=True
            )
            found = await self._runs.get(name[:2], read, anew=anew)
            if len(found.value) < (name.attempt or 1) and not anew:
                return await self.attempts(name, anew=True)
            if found.value:
                return found
        raise RunNotFoundError(
            f"There is no run {name.namespace or 'NAMESPACE'}/{name.name} here. It may have been "
            "pruned, or its recorder may have stored nothing yet. Look for it under Runs."
        )

    async def run(self, name: RunName) -> Cached[RunRecord]:
        """Return one attempt, by default the newest. Raises RunNotFoundError."""
        found = await self.attempts(name, anew=not name.attempt)
        attempts = found.value
        if (number := name.attempt or len(attempts)) > len(attempts):
            raise RunNotFoundError(
                f"{name.name} has no attempt {number}. The newest is {attempts[-1].full_name}."
            )
        return Cached(attempts[number - 1], *found[1:])

    async def why(self, run: RunRecord) -> Why:
        work = partial(why, run, self.diagnoses.signatures)
        return await self.answer(Lane.DIAGNOSES, ("why", *key_of(run)), work)

    async def close(self) -> None:
        for cache in (self._listings, self._runs, self._answers, self._pages):
            cache.close()
        for threads in self._threads.values():
            threads.shutdown(wait=False, cancel_futures=True)
        await self.store.close()

    def _shows(self, namespace: str) -> bool:
        return not self.namespaces or namespace in self.namespaces

    async def _list(self) -> Listing:
        scopes = [
            RunFilter(namespace=x or None, all_attempts=True) for x in self.namespaces or [""]
        ]
        first, *others = [
            await find_attempts(self.store, scope, runs_at_once=_RUNS_LISTED_AT_ONCE)
            for scope in scopes
        ]
        for other in others:
            first.found += other.found
            first.damaged += other.damaged
            first.unindexed += other.unindexed
        first.found.sort(key=lambda each: each.row.created)
        return first


def _count_pods(attempts: list[RunRecord]) -> int:
    return sum(len(attempt.pods) for attempt in attempts) + 1


def key_of(run: RunRecord) -> tuple[Hashable, ...]:
    """Return a cache key that changes whenever anything shown of the attempt may change."""
    return run.namespace, run.name, run.attempt, run.attempts, run.digest, len(run.damaged)
