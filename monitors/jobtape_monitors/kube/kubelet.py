"""Fetches stats from kubelets directly, since nodes/proxy is too broad a permission."""

import ssl
from collections.abc import Awaitable, Callable

import aiohttp
import orjson
from yarl import URL

from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.access import Access
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.settings import Headers, tls_context

PORT = 10250

_TIMEOUT = aiohttp.ClientTimeout(total=10, connect=3)


class Kubelets:
    """Sends credentials only to a kubelet with a trusted certificate, unless `insecure` is set."""

    def __init__(
        self,
        session: aiohttp.ClientSession,
        access: Access,
        may: Callable[[str, str, None], Awaitable[bool]],
        *,
        insecure: bool,
    ) -> None:
        self._session, self._access, self._may = session, access, may
        self._insecure_tls = tls_context(access.settings, verify=False) if insecure else None
        self._insecure_copy_of = access.tls
        self._is_allowed = not access.settings.impersonation
        self._untrusted: set[str] = set()

    async def summary(self, address: str, *, with_disks: bool) -> Json:
        """Return a node's /stats/summary. Raises KubeError, whose message names no node."""
        query = {} if with_disks else {"only_cpu_and_memory": "true"}
        url = URL.build(scheme="https", host=address, port=PORT, path="/stats/summary", query=query)
        await self._access.keep_fresh()
        await self._check_impersonated_user()
        try:
            if address not in self._untrusted and (tls := self._trusted_tls()):
                try:
                    return await self._get(url, tls, self._access.headers)
                except aiohttp.ClientConnectorCertificateError:
                    self._untrusted.add(address)
            return await self._get(url, False, None)
        except (aiohttp.ClientError, OSError, ValueError):
            raise KubeError(
                f"the kubelet does not answer. Let the collector reach the nodes on port {PORT}."
            ) from None

    async def _check_impersonated_user(self) -> None:
        """Check the impersonated user's permission with the API server.

        Kubelets ignore impersonation.
        """
        self._is_allowed = self._is_allowed or await self._may("get", "nodes/stats", None)
        if not self._is_allowed:
            raise KubeError(
                "the impersonated user (`as` in the kubeconfig) may not read them. Allow that "
                "user to get nodes/stats."
            )

    def _trusted_tls(self) -> ssl.SSLContext | bool:
        if self._insecure_tls and self._insecure_copy_of is not self._access.tls:
            self._insecure_tls = tls_context(self._access.settings, verify=False)
            self._insecure_copy_of = self._access.tls  # the client certificate was renewed
        return self._insecure_tls or (self._access.settings.verify_ssl and self._access.tls)

    async def _get(self, url: URL, tls: ssl.SSLContext | bool, credentials: Headers | None) -> Json:
        async with self._session.get(
            url, ssl=tls, headers=credentials, timeout=_TIMEOUT, allow_redirects=False
        ) as reply:
            if reply.status in (401, 403) and credentials is None:
                raise KubeError(
                    "the cluster's CA has not signed the kubelet's certificate, so jobtape sent "
                    "it no credentials. Have the certificate signed, or pass "
                    "--kubelet-insecure-tls."
                )
            if reply.status in (401, 403):
                raise KubeError(
                    "the kubelet denied the request. Allow the collector to get nodes/stats."
                )
            reply.raise_for_status()
            summary: Json = orjson.loads(await reply.read())
            return summary
