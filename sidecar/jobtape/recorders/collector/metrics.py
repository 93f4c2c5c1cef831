"""A collector's Prometheus metrics and health check."""

from collections import Counter
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest, registry
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from jobtape.recorders.collector.loop import Collector
from jobtape_archive.errors import JobtapeError
from jobtape_archive.store.client import Store
from jobtape_monitors.kube.client import Kube

if TYPE_CHECKING:
    from jobtape.recorders.collector.notifier import Notifier


class Metrics(registry.Collector):
    """Reads the counts of a collector's parts at each scrape."""

    def __init__(
        self, collector: Collector, kube: Kube, store: Store, notifier: "Notifier | None"
    ) -> None:
        self._collector, self._kube, self._store, self._notifier = collector, kube, store, notifier

    def collect(self) -> Iterator[Metric]:
        collector, notifier = self._collector, self._notifier
        totals = Counter(collector.totals)
        for pod in collector.active.values():
            totals.update(pod.counts())
        recorders = [pod.recorder for pod in collector.active.values() if pod.recorder]
        failing = sum(bool(recorder.store_error) for recorder in recorders)
        waiting = sum(recorder.unstored_bytes for recorder in recorders)
        for name, meaning, value in [
            ("pods", "Pods being recorded.", len(collector.active)),
            ("pods_failing", "Pods whose latest flush failed.", failing),
            ("namespaces_refused", "Namespaces that cannot be watched.", len(collector.refused)),
            ("unstored_log_bytes", "Log bytes that are read and not yet stored.", waiting),
            ("runs_stalled", "Runs that make no progress.", len(collector.stalls.stalled)),
        ]:
            yield GaugeMetricFamily(f"jobtape_{name}", meaning, value)
        stalled = GaugeMetricFamily(
            "jobtape_run_stalled",
            "1 while this run makes no progress.",
            labels=["namespace", "run"],
        )
        for run in sorted(collector.stalls.stalled):
            stalled.add_metric(run, 1)
        yield stalled
        for name, meaning, value in [
            ("pods_recorded", "Pods whose recording has ended.", totals["pods"]),
            ("log_lines", "Log lines stored.", totals["lines"]),
            ("log_bytes", "Log bytes stored, before compression.", totals["bytes"]),
            ("log_gaps", "Gaps declared in logs.", totals["gaps"]),
            ("stalls", "Stalls that were noticed.", collector.stalls.stalls_seen),
            ("api_requests", "Requests to the API server.", self._kube.requests),
            ("store_writes", "Objects written to the store.", self._store.writes),
            ("notifications_sent", "Notifications delivered.", notifier.sent if notifier else 0),
            (
                "notifications_dropped",
                "Notifications that could not be delivered.",
                notifier.dropped if notifier else 0,
            ),
        ]:
            yield CounterMetricFamily(f"jobtape_{name}", meaning, value)

    @asynccontextmanager
    async def served(self, port: int) -> AsyncIterator[None]:
        """Serve /metrics and /healthz for as long as the block runs."""
        REGISTRY.register(self)
        app = web.Application()
        app.add_routes([web.get("/metrics", self._metrics), web.get("/healthz", self._health)])
        runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        await runner.setup()
        try:
            try:
                await web.TCPSite(runner, port=port).start()
            except OSError as error:
                raise JobtapeError(
                    f"Cannot listen on port {port}: {error.strerror}. Give another --metrics-port."
                ) from None
            yield
        finally:
            await runner.cleanup()
            REGISTRY.unregister(self)

    async def _metrics(self, _: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _health(self, _: web.Request) -> web.Response:
        # A store that is down does not count: a restart would only lose what is spooled.
        if self._collector.listed - self._collector.refused.keys():
            return web.Response(text="ok\n")
        return web.Response(status=503, text="No namespace is being watched.\n")
