"""Asks kubelets for their stats directly, since the API server's proxy takes too wide a right."""

import ssl

import aiohttp
import orjson
from yarl import URL

from jobtape_archive.model.fields import Json
from jobtape_monitors.kube.access import Access, tls_context
from jobtape_monitors.kube.errors import KubeError

PORT = 10250

_TIMEOUT = aiohttp.ClientTimeout(total=10, connect=3)


class Kubelets:
    """Sends the credentials only to a kubelet that proves who it is, unless `insecure`."""

    def __init__(self, session: aiohttp.ClientSession, access: Access, *, insecure: bool) -> None:
        self._session, self._access = session, access
        self._insecure_tls = tls_context(access.settings, verify=False) if insecure else None
        self._unproved: set[str] = set()

    async def summary(self, address: str, *, with_disks: bool) -> Json:
        """Return a node's /stats/summary. Raises KubeError, whose words name no node."""
        query = {} if with_disks else {"only_cpu_and_memory": "true"}
        url = URL.build(scheme="https", host=address, port=PORT, path="/stats/summary", query=query)
        try:
            if address not in self._unproved and (tls := self._trusted_tls()):
                try:
                    await self._access.keep_fresh()
                    return await self._get(url, tls, self._access.headers)
                except aiohttp.ClientConnectorCertificateError:
                    self._unproved.add(address)
            return await self._get(url, False, None)
        except (aiohttp.ClientError, OSError, ValueError):
            raise KubeError(
                f"it does not answer. Let the collector reach the nodes on port {PORT}."
            ) from None

    def _trusted_tls(self) -> ssl.SSLContext | bool:
        return self._insecure_tls or (self._access.settings.verify_ssl and self._access.tls)

    async def _get(
        self, url: URL, tls: ssl.SSLContext | bool, credentials: dict[str, str] | None
    ) -> Json:
        async with self._session.get(
            url, ssl=tls, headers=credentials, timeout=_TIMEOUT, allow_redirects=False
        ) as reply:
            if reply.status in (401, 403) and credentials is None:
                raise KubeError(
                    "the cluster's authority has not signed its certificate, so it was sent no "
                    "credentials. Have it signed, or give --kubelet-insecure-tls."
                )
            if reply.status in (401, 403):
                raise KubeError("it refuses the collector. Allow that to get nodes/stats.")
            reply.raise_for_status()
            summary: Json = orjson.loads(await reply.read())
            return summary
