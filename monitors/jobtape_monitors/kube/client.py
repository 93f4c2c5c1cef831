"""Requests to the API server. Bodies are taken raw, and objects are plain dicts."""

import asyncio
import builtins
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import quote, urlencode

import aiohttp
import orjson
from yarl import URL

from jobtape_archive.common.backoff import Backoff
from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.access import Access
from jobtape_monitors.kube.errors import KubeError, error_for, pause_asked_by
from jobtape_monitors.kube.watch import watch

if TYPE_CHECKING:
    from jobtape_monitors.kube.kubelet import Kubelets

_PAGE = 250
_REPLY_SECONDS = 30
_BACKOFF = Backoff(0.5, 8, jitter=True)
_STREAM = aiohttp.ClientTimeout(total=None, connect=10)
_CALL = aiohttp.ClientTimeout(total=_REPLY_SECONDS, connect=10)


class Request(NamedTuple):
    method: str
    path: str
    params: Json
    body: Any = None  # sent as JSON
    content_type: str = "application/json"


class Reply(NamedTuple):
    body: Json
    warnings: list[str]  # the values of its Warning headers


class Kube:
    """A client of the API server. Give paths and parameters unescaped. None omits a parameter."""

    def __init__(self, session: aiohttp.ClientSession, access: Access, max_retries: int) -> None:
        self._session, self._access = session, access
        self._tries = max_retries
        self.namespace = access.settings.namespace
        self.requests = 0

    async def get(self, path: str, **params: Any) -> Json:
        return (await self.call(Request("GET", path, params))).body

    async def list(self, path: str, **params: Any) -> builtins.list[Json]:
        return [item async for page in self.pages(path, **params) for item in page["items"]]

    async def pages(self, path: str, **params: Any) -> AsyncIterator[Json]:
        """Yield each page of a list. Its items get the `kind` that they would have on their own."""
        params = {"limit": _PAGE, **params}
        while True:
            page = await self.get(path, **params)
            kind = page.get("kind", "").removesuffix("List")
            typed = {"kind": kind, "apiVersion": page.get("apiVersion")} if kind else {}
            page["items"] = [typed | item for item in page.get("items") or []]
            yield page
            params["continue"] = page.get("metadata", {}).get("continue")
            if not params["continue"]:
                return

    def watch(self, path: str, **params: Any) -> AsyncGenerator[tuple[str, Json]]:
        """List, then watch for ever; see `watch.watch`."""
        return watch(self, path, params)

    async def open(self, path: str, **params: Any) -> aiohttp.ClientResponse:
        """Start a streamed GET, with no retry. The caller sets a timeout, reads and closes it."""
        return await self._request(Request("GET", path, params), _STREAM)

    async def may(self, verb: str, resource: str, namespace: str | None) -> bool:
        """Tell whether RBAC allows a verb on a resource, such as `pods/log` or `jobs.batch`."""
        resource, _, subresource = resource.partition("/")
        resource, _, group = resource.partition(".")
        right = {"verb": verb, "group": group, "resource": resource, "subresource": subresource}
        review = {"spec": {"resourceAttributes": {**right, "namespace": namespace or ""}}}
        path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
        return bool((await self.call(Request("POST", path, {}, review))).body["status"]["allowed"])

    def kubelets(self, *, insecure: bool) -> "Kubelets":
        """Return a client of the nodes, with the same credentials."""
        from jobtape_monitors.kube.kubelet import Kubelets

        return Kubelets(self._session, self._access, self.may, insecure=insecure)

    async def call(self, request: Request, *, is_repeatable: bool = True) -> Reply:
        """Make a request, with retries. One that is not repeatable is retried only after a 429."""
        should_retry = _is_transient if is_repeatable else _was_throttled
        once = partial(self._call_once, request)
        return await _BACKOFF.retry(once, should_retry, self._tries, pause_asked_by)

    async def _call_once(self, request: Request) -> Reply:
        try:
            async with await self._request(request, _CALL) as reply:
                parsed = orjson.loads(await reply.read())
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error) from error
        except orjson.JSONDecodeError:
            parsed = None
        if not isinstance(parsed, dict):
            raise self._unreachable("its reply is not a Kubernetes object")
        return Reply(parsed, reply.headers.getall("Warning", []))

    async def _request(
        self, request: Request, limits: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        """Send a request, and return the reply with its body unread. A 401 renews the credentials.

        The timeouts apply only to the server, and not to the time that a user takes to log in.
        """
        await self._access.keep_fresh()
        used = self._access.settings
        try:
            reply = await self._send(request, limits)
            if reply.status == 401:
                reply.close()
                await self._access.renew(used)
                reply = await self._send(request, limits)
            if reply.status < 300:
                return reply
            async with asyncio.timeout(_REPLY_SECONDS), reply:
                retry_after = reply.headers.get("Retry-After", "")
                raise error_for(reply.status, await reply.read(), retry_after)
        except (aiohttp.ClientError, OSError) as error:
            raise self._unreachable(error) from error

    async def _send(
        self, request: Request, limits: aiohttp.ClientTimeout
    ) -> aiohttp.ClientResponse:
        settings = self._access.settings
        query = urlencode(
            {
                name: str(value).lower() if isinstance(value, bool) else value
                for name, value in request.params.items()
                if value is not None
            },
            errors="replace",
        )
        typed = {} if request.body is None else {"Content-Type": request.content_type}
        self.requests += 1
        return await self._session.request(
            request.method,
            URL(f"{settings.host}{quote(request.path)}?{query}", encoded=True),
            json=request.body,
            headers=[*self._access.headers, *typed.items()],
            ssl=self._access.tls,
            server_hostname=settings.tls_server_name,
            proxy=settings.proxy,
            allow_redirects=False,
            timeout=limits,
        )

    def _unreachable(self, cause: Exception | str) -> KubeError:
        settings = self._access.settings
        route = str(URL(settings.host).origin())
        if settings.proxy:
            route += f" through the proxy {URL(settings.proxy).origin()}"
        if isinstance(cause, aiohttp.ClientHttpProxyError):  # its text has the proxy's password
            cause = f"the proxy answered {cause.status} {cause.message}"
        return KubeError(
            f"Cannot reach the API server at {route}: {str(cause) or 'no reply in time'}. "
            "Check the address and the network."
        )


def _is_transient(error: Exception) -> bool:
    return isinstance(error, KubeError) and error.is_transient


def _was_throttled(error: Exception) -> bool:
    return isinstance(error, KubeError) and error.status == 429


@asynccontextmanager
async def connect(
    kubeconfig: Path | None = None, context: str | None = None, max_retries: int = 3
) -> AsyncIterator[Kube]:
    """Use a kubeconfig as kubectl would, or else the pod's service account. Makes no request."""
    access = Access(kubeconfig and Path(kubeconfig), context)
    await access.load()
    async with (
        aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0),
            timeout=_STREAM,
            headers={"User-Agent": "jobtape", "Accept-Encoding": "identity"},
            cookie_jar=aiohttp.DummyCookieJar(),
        ) as session,
        aclosing(access),
    ):
        yield Kube(session, access, max_retries)
