"""Tracks how a store's requests are going, so that a recorder can decide whether to wait."""

from collections.abc import Iterator
from contextlib import contextmanager

from jobtape_archive.common import clock
from jobtape_archive.store.errors import MissingObjectError, StoreError, UnreachableError


class Activity:
    """Counts failed requests, and distinguishes a slow store from one that makes no progress."""

    def __init__(self) -> None:
        self.unanswered = 0  # requests that failed because the store was down or busy
        self.refused = 0  # those that failed for any other reason
        self._under_way = 0
        self._waiting_since: float | None = None

    @property
    def stalled_seconds(self) -> float:
        """For how long requests have hung or failed, with no byte moved."""
        return 0 if self._waiting_since is None else clock.monotonic() - self._waiting_since

    def progressed(self) -> None:
        """Record that the store has accepted bytes, or has answered."""
        self._waiting_since = clock.monotonic() if self._under_way else None

    @contextmanager
    def request(self) -> Iterator[None]:
        """Track one request. The block must raise StoreError if the request fails."""
        if self._waiting_since is None:
            self._waiting_since = clock.monotonic()
        self._under_way += 1
        has_failed = False
        try:
            yield
        except StoreError as error:
            has_failed = not isinstance(error, MissingObjectError)
            self.unanswered += isinstance(error, UnreachableError)
            self.refused += has_failed and not isinstance(error, UnreachableError)
            raise
        finally:
            self._under_way -= 1
            if not has_failed:
                self.progressed()
