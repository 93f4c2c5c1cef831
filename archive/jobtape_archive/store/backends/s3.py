"""S3, and stores that are compatible with it.

s3fs is used only to configure the client, as its own transfers buffer too much.
"""

from collections.abc import AsyncIterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, cast
from urllib.parse import urlsplit

import aiohttp
import fsspec.config
from aiobotocore.session import AioSession
from botocore import exceptions
from botocore.utils import parse_timestamp
from s3fs import S3FileSystem

from jobtape_archive.store.backends import base
from jobtape_archive.store.backends.base import Body, Fault, Listing, Objects, bucket_and_key
from jobtape_archive.store.backends.s3_bursts import BurstWriter
from jobtape_archive.store.backends.s3_http import HttpSession, guard_redirects
from jobtape_archive.store.backends.s3_models import ModelFiles

_NOT_IMPLEMENTED = 501
_BURST = 2  # more concurrent writes than this are a burst
_WRITE_LIMITS = {  # by the suffix of the endpoint's host; any other host may have a limit
    ".amazonaws.com": base.WriteLimit.NONE,
    ".r2.cloudflarestorage.com": base.WriteLimit.CERTAIN,
    "storage.googleapis.com": base.WriteLimit.CERTAIN,
}
_FAULTS = {
    "NoSuchBucket": Fault.NO_BUCKET,
    "InvalidBucketName": Fault.NO_BUCKET,
    "InvalidAccessKeyId": Fault.NO_CREDENTIALS,
    "SignatureDoesNotMatch": Fault.NO_CREDENTIALS,
    "ExpiredToken": Fault.NO_CREDENTIALS,
    "InvalidToken": Fault.NO_CREDENTIALS,
    "QuotaExceeded": Fault.FULL,
    "XMinioAdminBucketQuotaExceeded": Fault.FULL,
    "RequestTimeout": Fault.UNREACHABLE,
    "SlowDown": Fault.BUSY,
    "NoSuchUpload": Fault.OTHER,
}


class S3Backend(base.Backend):
    """Stores objects in a bucket, and sends large ones as multipart uploads."""

    credentials_hint = (
        "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY (for a sidecar, in the Secret named by "
        "--store-secret), or give the pod's service account a role."
    )
    rights_hint = (
        "Allow s3:PutObject, s3:GetObject, s3:DeleteObject and s3:AbortMultipartUpload there, "
        "and s3:ListBucket for that prefix."
    )
    most_parts = 10_000
    deletes_per_request = 1000

    def __init__(self, limits: base.StoreLimits) -> None:
        super().__init__(limits)
        options = fsspec.config.apply_config(S3FileSystem, {})
        # What the user adds to each request that takes it, such as an encryption key.
        self._extras = dict(options.get("s3_additional_kwargs") or {})
        self._extras |= {"RequestPayer": "requester"} if options.get("requester_pays") else {}
        self._client: Any = None
        self._bursts: BurstWriter | None = None
        self._puts_under_way = 0
        self._supports_batch_delete = True
        self._located: set[str] = set()  # the buckets whose region the client has learnt
        settings = {
            "connect_timeout": base.CONNECT_SECONDS,
            "read_timeout": limits.idle_timeout,
            "max_pool_connections": base.CONNECTIONS,
            "retries": {"total_max_attempts": 1},
            "user_agent": "jobtape",  # the SDK would build its own twice for each request
            **options.get("config_kwargs", {}),
            # The SDK would hash each body twice more, on the event loop.
            "request_checksum_calculation": "when_required",
            "response_checksum_validation": "when_required",
            "parameter_validation": False,
            "http_session_cls": HttpSession,
        }
        settings["s3"] = {**settings.get("s3", {}), "payload_signing_enabled": False}
        self._fs = S3FileSystem(asynchronous=True, skip_instance_cache=True, config_kwargs=settings)
        self._fs.session = self._fs.session or AioSession(**self._fs.kwargs)
        self._fs.session.get_component("data_loader").file_loader = ModelFiles()

    async def call(self, method: str, path: str, **arguments: Any) -> Any:
        bucket, key = bucket_and_key(path)
        return await self._request(method, Bucket=bucket, Key=key, **arguments)

    async def put(self, path: str, body: Body) -> None:
        bucket, key = bucket_and_key(path)
        if not body.is_small and bucket not in self._located:
            # Learn the bucket's region first. The wrong region closes the connection during a large
            # body, so its redirect would be lost.
            with suppress(exceptions.ClientError):
                await self._exists(path)
            self._located.add(bucket)
        self._puts_under_way += 1
        try:
            is_burst = body.is_small and self._puts_under_way > _BURST
            if not (is_burst and self._bursts and await self._bursts.put(bucket, key, body)):
                await self.call("put_object", path, **_payload(body))
        finally:
            self._puts_under_way -= 1

    async def get(self, path: str, start: int, end: int | None) -> bytes:
        try:
            reply = await self.call("get_object", path, **base.range_header(start, end))
        except exceptions.ClientError as error:
            code = _code_of(error)
            if code == "InvalidRange":
                return b""
            # Where listing is allowed for one prefix only, S3 calls a missing object forbidden.
            if code == "AccessDenied" and not await self._exists(path):
                raise FileNotFoundError(path) from error
            raise
        try:
            return bytes(await reply["Body"].read())
        finally:
            reply["Body"].close()

    async def list(self, path: str, deep: bool) -> Listing:
        bucket, prefix = base.bucket_and_prefix(path)
        query = {"MaxKeys": self.limits.keys_per_page, **({} if deep else {"Delimiter": "/"})}
        listing = Listing([], [])
        async for page in self._pages(bucket, prefix, query):
            listing.objects.extend(page.objects)
            listing.folders.extend(page.folders)
        return listing

    async def page(self, path: str, after: str, limit: int) -> Objects:
        bucket, prefix = base.bucket_and_prefix(path)
        query = {"MaxKeys": limit, **({"StartAfter": prefix + after} if after else {})}
        found: Objects = []
        async for page in self._pages(bucket, prefix, query):  # a reply may hold fewer than asked
            found += (each for each in page.objects if each[0] > after)
            if len(found) >= limit:
                break
        return found[:limit]

    async def delete(self, path: str, root: str) -> None:
        await self.call("delete_object", path)

    async def delete_batch(self, paths: Sequence[str], root: str) -> None:
        if len(paths) > 1 and self._supports_batch_delete:
            paths = await self._delete_in_one_request(paths)
        # This raises the error of any key that the batch could not delete.
        await super().delete_batch(paths, root)

    async def begin(self, path: str, size: int) -> base.Multipart:
        reply = await self.call("create_multipart_upload", path)
        return _S3Multipart(self, path, reply["UploadId"])

    async def write_limit(self) -> base.WriteLimit:
        host = urlsplit((await self._connected()).meta.endpoint_url).hostname or ""
        known = (limit for end, limit in _WRITE_LIMITS.items() if host.endswith(end))
        return next(known, base.WriteLimit.POSSIBLE)

    async def close(self) -> None:
        if self._client:
            await self._client.close()

    def fault(self, error: Exception) -> Fault:
        if isinstance(error, exceptions.ClientError):
            return _FAULTS.get(_code_of(error)) or base.fault_of_status(_status_of(error))
        if isinstance(error, exceptions.NoCredentialsError | exceptions.PartialCredentialsError):
            return Fault.NO_CREDENTIALS
        if isinstance(
            error, exceptions.ConnectionError | exceptions.HTTPClientError | aiohttp.ClientError
        ):
            return Fault.UNREACHABLE
        return super().fault(error)

    async def _connected(self) -> Any:
        client = await self._fs.set_session()
        if client is not self._client:
            self._client = client
            self._bursts = BurstWriter(client)
            guard_redirects(client)
            parsers = self._fs.session.get_component("response_parser_factory")
            parsers.set_parser_defaults(timestamp_parser=_parse_time)
        return client

    async def _request(self, name: str, **arguments: Any) -> Any:
        client = await self._connected()
        model = client.meta.service_model.operation_model(client.meta.method_to_api_mapping[name])
        extras = {key: self._extras[key] for key in self._extras.keys() & model.input_shape.members}
        reply = await getattr(client, name)(**extras | arguments)
        self._located.add(arguments["Bucket"])
        return reply

    async def _pages(
        self, bucket: str, prefix: str, query: dict[str, Any]
    ) -> AsyncIterator[Listing]:
        while True:
            page = await self._request("list_objects_v2", Bucket=bucket, Prefix=prefix, **query)
            yield Listing(
                [(item["Key"][len(prefix) :], item["Size"]) for item in page.get("Contents", ())],
                [item["Prefix"][len(prefix) : -1] for item in page.get("CommonPrefixes", ())],
            )
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    async def _delete_in_one_request(self, paths: Sequence[str]) -> Sequence[str]:
        """Delete in one request, and return the paths that this did not delete."""
        bucket = bucket_and_key(paths[0])[0]
        # XML cannot carry every character that a file's name may have.
        keys = [{"Key": bucket_and_key(path)[1]} for path in paths if path.isprintable()]
        try:
            reply = await self._request(
                "delete_objects", Bucket=bucket, Delete={"Objects": keys, "Quiet": True}
            )
        except exceptions.ClientError as error:
            if self.fault(error).may_pass and _status_of(error) != _NOT_IMPLEMENTED:
                raise
            # Some compatible stores lack this call, or want another checksum.
            self._supports_batch_delete = False
            return paths
        failed = [f"{bucket}/{each['Key']}" for each in reply.get("Errors", ())]
        return [*failed, *(path for path in paths if not path.isprintable())]

    async def _exists(self, path: str) -> bool:
        bucket, key = bucket_and_key(path)
        page = await self._request("list_objects_v2", Bucket=bucket, Prefix=key, MaxKeys=1)
        return any(item["Key"] == key for item in page.get("Contents", ()))


class _S3Multipart(base.Multipart):
    def __init__(self, backend: S3Backend, path: str, upload_id: str) -> None:
        self._backend = backend
        self._path = path
        self._id = upload_id
        self._tags: dict[int, str] = {}

    async def add(self, index: int, offset: int, body: Body) -> None:
        reply = await self._call("upload_part", PartNumber=index + 1, **_payload(body))
        self._tags[index + 1] = reply["ETag"]

    async def commit(self, index: int, offset: int, body: Body) -> None:
        await self.add(index, offset, body)
        body.arrived()  # joining the parts can take minutes, in which S3 sends spaces
        parts = [{"PartNumber": number, "ETag": tag} for number, tag in sorted(self._tags.items())]
        await self._call("complete_multipart_upload", MultipartUpload={"Parts": parts})

    async def abort(self) -> None:
        await self._call("abort_multipart_upload")

    async def _call(self, method: str, **arguments: Any) -> Any:
        return await self._backend.call(method, self._path, UploadId=self._id, **arguments)


def _parse_time(text: str) -> datetime:
    """Parse a timestamp quickly. The SDK's own parser takes half the time of a listing."""
    with suppress(TypeError, ValueError):
        return datetime.fromisoformat(text)
    return cast(datetime, parse_timestamp(text))


def _code_of(error: exceptions.ClientError) -> str:
    return str(error.response.get("Error", {}).get("Code"))  # botocore gives none for a 300


def _status_of(error: exceptions.ClientError) -> int:
    return int(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0))


def _payload(body: Body) -> dict[str, Any]:
    return {"Body": body, "ContentLength": len(body)} if len(body) else {}
