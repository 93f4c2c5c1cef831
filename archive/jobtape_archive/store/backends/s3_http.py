"""Sends the S3 client's HTTP requests, where aiobotocore's own way does not serve.

Redirects are left to botocore, which signs the request anew for the bucket's region. aiohttp would
take them first. It cannot send a streamed body twice, turns a POST into a GET, and drops the
signature on the way to another host.
"""

from typing import Any

import aiohttp
from aiobotocore.httpsession import AIOHTTPSession

from jobtape_archive.store.backends.base import Body

_REDIRECTS = (301, 302, 303, 307, 308)


class HttpSession(AIOHTTPSession):  # type: ignore[misc]
    """aiobotocore's HTTP session, changed to follow only a gateway's redirects of GET requests."""

    is_gateway = False  # the endpoint has redirected a GET to where it keeps the object

    async def _get_session(self, proxy_url: str | None) -> "_Requests":
        return _Requests(self, await super()._get_session(proxy_url))


class _Requests:
    def __init__(self, owner: HttpSession, session: aiohttp.ClientSession) -> None:
        self._owner, self._session = owner, session

    async def request(self, method: str, **options: Any) -> aiohttp.ClientResponse:
        is_read = method == "GET"
        if isinstance(body := options.get("data"), Body) and body.is_small:
            options["data"] = body.data  # so that it goes in one packet with the headers
        if not (is_read and self._owner.is_gateway):
            reply = await self._session.request(method, allow_redirects=False, **options)
            if not (is_read and _is_gateway_redirect(reply)):
                return reply
            reply.release()
            self._owner.is_gateway = True
        return await self._session.request(method, **options)


def guard_redirects(client: Any) -> None:
    """Have a client fail at a redirect that does not lead to the bucket's region."""
    client.meta.events.register("before-call.s3.HeadBucket", _ask_only_once)
    client.meta.events.register("after-call.s3", _refuse_followed_redirect)


def _is_gateway_redirect(reply: aiohttp.ClientResponse) -> bool:
    has_target = reply.status in _REDIRECTS and "Location" in reply.headers
    return has_target and "x-amz-bucket-region" not in reply.headers


def _ask_only_once(context: dict[str, Any], **_: Any) -> None:
    """Stop botocore from asking for a bucket's region again each time HeadBucket is redirected."""
    context.setdefault("s3_redirect", {})["redirected"] = True


def _refuse_followed_redirect(http_response: Any, model: Any, **_: Any) -> None:
    """Fail any redirected call but GetObject, or a login page would pass for an empty listing."""
    history = getattr(http_response.raw, "history", ())
    if history and model.name != "GetObject":
        raise OSError(f"HTTP {history[0].status}, a redirect")
