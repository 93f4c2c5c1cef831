"""Google Cloud Storage, through its JSON API.

gcsfs is used only to find the credentials and the endpoint. Its own requests would retry for half a
minute, and would refresh tokens on the event loop.
"""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import quote

import aiohttp
import fsspec.config
import orjson
from gcsfs.core import GCSFileSystem
from google.auth.exceptions import GoogleAuthError, TransportError
from yarl import URL

from jobtape_archive.store.backends import base
from jobtape_archive.store.backends.base import Body, Fault, Listing, Objects, bucket_and_key

_INCOMPLETE, _CANCELLED = 308, 499  # the HTTP statuses of a resumable upload
_BINARY = {"Content-Type": "application/octet-stream"}


class _RefusedError(Exception):
    def __init__(self, status: int, text: bytes) -> None:
        message = text[:300].decode(errors="replace")
        with suppress(ValueError, KeyError, TypeError):
            message = orjson.loads(text)["error"]["message"]
        super().__init__(f"HTTP {status} {message}".strip())
        self.status = status


class _NoBucketError(Exception):
    pass


class _Reply(NamedTuple):
    status: int
    headers: Mapping[str, str]
    data: bytes


class GcsBackend(base.Backend):
    """Stores objects in a bucket, and sends large ones as resumable uploads."""

    credentials_hint = (
        "Run `gcloud auth application-default login`, set GOOGLE_APPLICATION_CREDENTIALS, "
        "or give the pod's service account a workload identity."
    )
    rights_hint = "Grant roles/storage.objectUser on the bucket, or on a managed folder there."
    parallel_parts = False

    def __init__(self, limits: base.StoreLimits) -> None:
        super().__init__(limits)
        self._fs = _configured()
        self._endpoint = self._fs.base.removesuffix("/storage/v1/")
        self._session: aiohttp.ClientSession | None = None

    async def put(self, path: str, body: Body) -> None:
        if len(body):
            await self._upload(path, "media", {**_BINARY, "Content-Length": str(len(body))}, body)
        else:  # the emulator drops a request that has no body
            form = aiohttp.MultipartWriter("related")
            form.append_json({"name": bucket_and_key(path)[1]})
            form.append(b"", _BINARY)
            await self._upload(path, "multipart", {}, form)

    async def get(self, path: str, start: int, end: int | None) -> bytes:
        url = self._object_url(path, "/download").with_query(alt="media")
        try:
            reply = await self.request("GET", url, base.range_header(start, end))
        except _RefusedError as error:
            if error.status == 416:
                return b""
            raise
        return reply.data if reply.status == 206 else reply.data[start:end]

    async def list(self, path: str, deep: bool) -> Listing:
        bucket, prefix = base.bucket_and_prefix(path)
        listing = Listing([], [])
        async for page in self._pages(bucket, prefix, {} if deep else {"delimiter": "/"}):
            listing.objects.extend(page.objects)
            listing.folders.extend(page.folders)
        return listing

    async def page(self, path: str, after: str, limit: int) -> Objects:
        bucket, prefix = base.bucket_and_prefix(path)
        query = {"maxResults": str(limit + 1), "startOffset": prefix + after}  # which is included
        found: Objects = []
        async for page in self._pages(bucket, prefix, query):
            found += (each for each in page.objects if each[0] > after)
            if len(found) >= limit:
                break
        return sorted(found)[:limit]

    async def delete(self, path: str, root: str) -> None:
        await self.request("DELETE", self._object_url(path))

    async def begin(self, path: str, size: int) -> base.Multipart:
        headers = {"Content-Type": "application/json", "X-Upload-Content-Length": str(size)}
        metadata = orjson.dumps({"name": bucket_and_key(path)[1]})
        reply = await self._upload(path, "resumable", headers, metadata)
        return _Resumable(self, URL(reply.headers["Location"], encoded=True), size)

    async def write_limit(self) -> base.WriteLimit:
        return base.WriteLimit.CERTAIN

    async def close(self) -> None:
        if self._session:
            await self._session.close()

    def fault(self, error: Exception) -> Fault:
        if isinstance(error, _NoBucketError):
            return Fault.NO_BUCKET
        if isinstance(error, _RefusedError):
            return base.fault_of_status(error.status)
        if isinstance(error, aiohttp.ClientError | TransportError):
            return Fault.UNREACHABLE
        return Fault.NO_CREDENTIALS if isinstance(error, GoogleAuthError) else super().fault(error)

    async def request(
        self,
        method: str,
        url: URL,
        headers: Mapping[str, str] | None = None,
        data: Any = None,
        accept: int | None = None,
    ) -> _Reply:
        """Make a request. Any status but 2xx, and the one to `accept`, is an error."""
        signed = dict(headers or {})
        await asyncio.to_thread(self._fs.credentials.apply, signed)
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=base.CONNECTIONS),
            timeout=aiohttp.ClientTimeout(
                sock_connect=base.CONNECT_SECONDS, sock_read=self.limits.idle_timeout
            ),
            trust_env=True,
        )
        async with self._session.request(
            method, url, headers=signed, data=data, allow_redirects=False
        ) as response:
            reply = _Reply(response.status, response.headers, await response.read())
        if reply.status == 401:
            # Look for credentials again. gcsfs falls back to anonymous access, and a new pod's
            # workload identity can arrive late.
            self._fs = await asyncio.to_thread(_configured)
        if reply.status // 100 != 2 and reply.status != accept:
            raise _RefusedError(reply.status, reply.data)
        return reply

    async def _pages(
        self, bucket: str, prefix: str, query: dict[str, str]
    ) -> AsyncIterator[Listing]:
        query |= {"prefix": prefix, "fields": "items(name,size),prefixes,nextPageToken"}
        while True:
            page = orjson.loads((await self._on_bucket("GET", "", bucket, query)).data)
            yield Listing(
                [(x["name"][len(prefix) :], int(x["size"])) for x in page.get("items", ())],
                [name[len(prefix) : -1] for name in page.get("prefixes", ())],
            )
            if not page.get("nextPageToken"):
                return
            query["pageToken"] = page["nextPageToken"]

    def _object_url(self, path: str, service: str = "") -> URL:
        bucket, key = (quote(name, safe="") for name in bucket_and_key(path))
        return URL(f"{self._endpoint}{service}/storage/v1/b/{bucket}/o/{key}", encoded=True)

    async def _upload(self, path: str, kind: str, headers: dict[str, str], data: Any) -> _Reply:
        bucket, key = bucket_and_key(path)
        query = {"uploadType": kind, "name": key}
        return await self._on_bucket("POST", "/upload", bucket, query, headers, data)

    async def _on_bucket(
        self, method: str, service: str, bucket: str, query: dict[str, str], *rest: Any
    ) -> _Reply:
        url = URL(f"{self._endpoint}{service}/storage/v1/b") / bucket / "o"
        try:
            return await self.request(method, url.with_query(query), *rest)
        except _RefusedError as error:
            if error.status == 404:
                raise _NoBucketError(str(error)) from error
            raise


class _Resumable(base.Multipart):
    def __init__(self, backend: GcsBackend, url: URL, size: int) -> None:
        self._backend = backend
        self._url = url
        self._size = size

    async def add(self, index: int, offset: int, body: Body) -> None:
        reply = await self._send(offset, body)
        has_all = reply.headers.get("Range", "").endswith(f"-{offset + len(body) - 1}")
        if reply.status == _INCOMPLETE and not has_all:
            # A ConnectionError is retried, and GCS allows a part to be sent again.
            raise ConnectionError("the store received an incomplete part of the upload")

    async def commit(self, index: int, offset: int, body: Body) -> None:
        if (await self._send(offset, body)).status == _INCOMPLETE:  # the last byte publishes it
            raise ConnectionError("HTTP 308, the upload is incomplete after its last part")

    async def abort(self) -> None:
        await self._backend.request("DELETE", self._url, accept=_CANCELLED)

    async def _send(self, offset: int, body: Body) -> _Reply:
        last = offset + len(body) - 1
        headers = {
            **_BINARY,
            "Content-Length": str(len(body)),
            "Content-Range": f"bytes {offset}-{last}/{self._size}",
        }
        return await self._backend.request("PUT", self._url, headers, body, accept=_INCOMPLETE)


def _configured() -> Any:
    options = fsspec.config.apply_config(GCSFileSystem, {})
    if os.environ.get("STORAGE_EMULATOR_HOST"):
        options.setdefault("token", "anon")
    return GCSFileSystem(asynchronous=True, skip_instance_cache=True, **options)
