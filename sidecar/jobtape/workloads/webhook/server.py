"""Serves the webhook over TLS."""

import asyncio
import logging
import ssl
from collections.abc import Collection
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

import orjson
from aiohttp import web

from jobtape.injection.pod.policy import Policy
from jobtape.recorders.loop import OnStop, on_stop_signal
from jobtape.settings import SidecarConfig
from jobtape.workloads.webhook.review import Injector
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.model.fields import dig
from jobtape_monitors.kube.client import Kube, connect
from jobtape_monitors.kube.policies import limit_ranges

log = logging.getLogger("jobtape.webhook")

MAX_BYTES = 7 * 2**20  # the API server takes an object of 3 MiB, and an update has two
_POLICY_SECONDS = 2  # of the five that the API server waits


class WebhookOptions(NamedTuple):
    certificates: Path  # a folder with tls.crt and tls.key
    host: str
    port: int
    with_rights: Collection[str] | None = None
    kubeconfig: Path | None = None
    context: str | None = None


async def serve(
    config: SidecarConfig, options: WebhookOptions, on_stop: OnStop = on_stop_signal
) -> None:
    """Answer requests until told to stop."""
    tls, stopped = _tls(options.certificates), asyncio.Event()
    on_stop(stopped.set)
    async with AsyncExitStack() as stack:
        kube = await stack.enter_async_context(connect(options.kubeconfig, options.context, 1))
        injector = Injector(config, partial(_policy, kube), options.with_rights)
        runner = web.AppRunner(application(injector), access_log=None, shutdown_timeout=5)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        try:
            await web.TCPSite(runner, options.host or None, options.port, ssl_context=tls).start()
        except OSError as error:
            message = (
                f"Cannot listen on port {options.port}: {error.strerror}. Choose another --port."
            )
            raise JobtapeError(message) from None
        log.info("Admitting workloads on port %d.", options.port)
        await stopped.wait()


def application(injector: Injector) -> web.Application:
    async def mutate(request: web.Request) -> web.Response:
        if (size := request.content_length or 0) > MAX_BYTES:  # before any of it is read
            raise web.HTTPRequestEntityTooLarge(MAX_BYTES, size)
        try:
            review = orjson.loads(await request.read())
        except orjson.JSONDecodeError:
            review = None
        if not isinstance(dig(review, "request", "uid"), str):
            raise web.HTTPBadRequest(
                text="The request body is not an AdmissionReview. Send one as JSON.\n"
            )
        response = await injector.answer(review["request"])
        answer = {
            "apiVersion": "admission.k8s.io/v1",
            "kind": "AdmissionReview",
            "response": response,
        }
        return web.Response(body=orjson.dumps(answer), content_type="application/json")

    async def health(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    app = web.Application(client_max_size=MAX_BYTES)
    app.add_routes([web.post("/mutate", mutate), web.get("/healthz", health)])
    return app


async def _policy(kube: Kube, namespace: str) -> Policy | None:
    """Ask each time, since a LimitRange may have come a moment before the workload."""
    try:
        async with asyncio.timeout(_POLICY_SECONDS):
            return Policy.of(await limit_ranges(kube, namespace))
    except (JobtapeError, TimeoutError) as error:
        log.warning(
            "The namespace's LimitRanges could not be read. %s",
            str(error) or "No reply came in time.",
        )
        return None


def _tls(folder: Path) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(folder / "tls.crt", folder / "tls.key", password="")
    except OSError as error:
        raise UsageError(
            f"Cannot use tls.crt and tls.key in {folder}: {error.strerror}. Give --certificates a "
            "folder with a certificate and its key, in PEM."
        ) from None
    return context
