"""The labels of each run, which its notifications carry."""

import asyncio
from contextlib import suppress
from typing import NamedTuple

from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.fields import Json, controller_of, dig
from jobtape_archive.model.pods import PodInfo
from jobtape_monitors.objects.related import RelatedObjectCache

_RUNS_KEPT = 5000  # a message can be sent after its run's last pod has gone
_LOOKUP_SECONDS = 2


class _Known(NamedTuple):
    submission: str
    labels: dict[str, str]
    controller: Json | None


class RunLabels:
    """A run's labels are those that all its pods share, and those of the pods' controller."""

    def __init__(self, related: RelatedObjectCache) -> None:
        self._related = related
        self._runs: dict[tuple[str, str], _Known] = {}

    def see(self, info: PodInfo, pod: Json) -> None:
        labels = dig(pod, "metadata", "labels") or {}
        known = self._runs.pop((info.namespace, info.run), None)
        if known and known.submission == info.submission:
            labels = dict(labels.items() & known.labels.items())
        self._runs[info.namespace, info.run] = _Known(info.submission, labels, controller_of(pod))
        if len(self._runs) > _RUNS_KEPT:
            del self._runs[next(iter(self._runs))]

    async def of(self, info: PodInfo) -> dict[str, str]:
        if not (known := self._runs.get((info.namespace, info.run))):
            return {}
        labels = known.labels
        with suppress(JobtapeError, TimeoutError):
            async with asyncio.timeout(_LOOKUP_SECONDS):
                reference = known.controller
                for owner in (
                    await self._related.owner(info.namespace, reference) if reference else ()
                ):
                    labels = (dig(owner, "metadata", "labels") or {}) | labels
        return dict(sorted(labels.items()))
