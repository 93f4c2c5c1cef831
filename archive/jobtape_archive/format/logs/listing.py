"""Finds a pod's logs, and lists only as much of each as a reader asks for."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple

from jobtape_archive.format import layout
from jobtape_archive.format.logs.links import LogSummary
from jobtape_archive.format.logs.names import LogObject, hour_of, in_segment_order, parse_key
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Entry, Page, Store

LogKey = tuple[str, int]  # a container, and its instance

_FIRST_PAGE = 200  # keys: all of a short log or of a packed week, and little of any other


class ChainListing:
    """Lists the objects of one writer's chain, and caches the range that it listed last."""

    def __init__(
        self, store: Store, folder: str, first_page: Page | None, summary: LogSummary | None
    ) -> None:
        self.store, self.folder, self.summary = store, folder, summary
        self.writer = folder.rpartition("/")[2]
        # `_kept` has every object from after the key `_kept_after` up to `_goes_on_after`.
        self._kept_after: str | None = None
        self._kept: list[LogObject] = []
        self._goes_on_after: str | None = None
        if first_page:
            self._keep("", first_page)

    @property
    def expected(self) -> int:
        """How many segments its writer's file counts. More may have been stored since."""
        return self.summary.segments if self.summary else 0

    def start_of(self, hour: str) -> str:
        """Return a key that sorts just before this hour's objects."""
        return f"{self.folder}/{hour}" if hour else ""

    def last_hour(self) -> str:
        """Return an hour near the chain's end, or "" if the whole chain is already listed."""
        if self._kept_after == "" and not self._goes_on_after:
            return ""
        ends = (link.until for link in self.summary.links) if self.summary else ()
        if stamp := max(filter(None, ends), default=None):
            return hour_of(stamp)
        return max((name.partition(".")[0] for name in self._hour_folders()), default="")

    def after(self, key: str) -> Iterator[LogObject]:
        """Yield the objects whose keys follow this one, in the order of their segments."""
        for _, of_an_hour in groupby(self._after(key), lambda each: each.hour):
            yield from in_segment_order(of_an_hour)

    def before(self, hour: str) -> Iterator[LogObject]:
        """Yield the objects of earlier hours, newest first. Call `after` for this hour first."""
        yield from reversed(in_segment_order(each for each in self._kept if each.hour < hour))
        if (kept_after := self._kept_after) == "":
            return
        end = min(kept_after or self.start_of(hour), self.start_of(hour))
        for name in reversed([x for x in self._hour_folders() if self.start_of(x) < end]):
            found = self._parsed(wait(self.store.walk(self.start_of(name))))
            if self._kept_after == end:
                self._kept_after = end = self.start_of(name)
                self._kept[:0] = found
            yield from reversed(found)

    def forget(self) -> None:
        """Drop the cached listing, since packing may have changed the objects."""
        self._kept_after, self._kept, self._goes_on_after = None, [], None

    def _after(self, key: str) -> Iterator[LogObject]:
        if self._kept_after is None or not self._kept_after <= key <= (self._goes_on_after or key):
            self._keep(key, wait(self.store.page(self.folder, key)))
        objects, goes_on_after = self._kept, self._goes_on_after
        yield from [each for each in objects if each.key > key]
        while goes_on_after:
            entries, goes_on_after = wait(self.store.page(self.folder, goes_on_after))
            yield from self._parsed(entries)

    def _keep(self, after: str, page: Page) -> None:
        self._kept_after, self._goes_on_after = after, page.goes_on_after
        self._kept = self._parsed(page.entries)

    def _parsed(self, entries: Iterable[Entry]) -> list[LogObject]:
        return [found for entry in entries if (found := parse_key(self.folder, *entry))]

    def _hour_folders(self) -> list[str]:
        names = (name for name in wait(self.store.children(self.folder)) if name[0].isdecimal())
        return sorted(names, key=lambda name: f"{name}/")  # as their keys sort


class StoredLog(NamedTuple):
    """The log of one container instance."""

    container: str
    instance: int
    chains: list[ChainListing]


async def list_logs(
    store: Store, pod_folder: str, summaries: Mapping[LogKey, Mapping[str, LogSummary]]
) -> list[StoredLog]:
    """Return the logs that have segments. `summaries` are those of the writers, by their ids."""
    found: dict[tuple[str, int, str], Page | None] = {
        (*log, writer): None
        for log, by_writer in summaries.items()
        for writer, summary in by_writer.items()
        if summary.segments
    }
    found |= await find_chains(store, pod_folder)
    logs: dict[LogKey, list[ChainListing]] = {}
    for (container, instance, writer), page in sorted(found.items()):
        folder = layout.chain_folder(pod_folder, container, instance, writer)
        summary = summaries.get((container, instance), {}).get(writer)
        logs.setdefault((container, instance), []).append(
            ChainListing(store, folder, page, summary)
        )
    return [StoredLog(*log, chains) for log, chains in logs.items()]


async def find_chains(store: Store, pod_folder: str) -> dict[tuple[str, int, str], Page]:
    """Return the first keys of each chain, by container, instance and writer.

    It steps over the rest of a long chain, so its cost does not grow with a log's length.
    """
    folder, chains = layout.logs_folder(pod_folder), dict[tuple[str, int, str], Page]()
    after: str | None = ""
    limit: int | None = _FIRST_PAGE
    while after is not None:
        entries, after = await store.page(folder, after, limit)
        chain, of_chain = None, list[Entry]()
        for chain, together in groupby(entries, lambda entry: _chain_of(pod_folder, entry)):
            of_chain = list(together)
            if chain:
                chains.setdefault(chain, Page([], None)).entries.extend(of_chain)
        if after and chain and after.startswith(f"{layout.chain_folder(pod_folder, *chain)}/"):
            chains[chain] = Page(chains[chain].entries, after)
            after = f"{layout.chain_folder(pod_folder, *chain)}0"  # "0" sorts just after "/"
        limit = _FIRST_PAGE if 2 * len(of_chain) > len(entries) else None
    return chains


def _chain_of(pod_folder: str, entry: Entry) -> tuple[str, int, str] | None:
    parts = entry.key[len(layout.logs_folder(pod_folder)) + 1 :].split("/")
    if len(parts) < 3 or not (parts[1].isdecimal() and len(parts[1]) < 10):
        return None
    chain = parts[0], int(parts[1]), parts[2]
    folder = layout.chain_folder(pod_folder, *chain)
    return chain if entry.key.startswith(folder) and parse_key(folder, *entry) else None
