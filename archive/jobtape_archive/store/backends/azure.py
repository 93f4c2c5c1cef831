"""Azure Blob Storage. adlfs finds the account and the credentials, and the SDK does the rest."""

import logging
import os
import re
import secrets
from collections import defaultdict
from contextlib import suppress
from typing import Any

import aiohttp
import fsspec.config
from adlfs import AzureBlobFileSystem
from azure.core import exceptions
from azure.storage.blob.aio import BlobPrefix

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.store.backends import base
from jobtape_archive.store.backends.base import Body, Fault, Listing, Objects

_ACCOUNT_SETTINGS = ("account_name", "connection_string")  # either one names the account
_POD_CREDENTIALS = (
    "EnvironmentCredential",
    "WorkloadIdentityCredential",
    "ManagedIdentityCredential",
)
_FAULTS = {
    "ContainerNotFound": Fault.NO_BUCKET,
    "InvalidResourceName": Fault.NO_BUCKET,
    "AuthenticationFailed": Fault.NO_CREDENTIALS,
    "ServerBusy": Fault.BUSY,
}


class AzureBackend(base.Backend):
    """Stores block blobs in a container."""

    credentials_hint = (
        "Set AZURE_STORAGE_CONNECTION_STRING, or AZURE_STORAGE_ACCOUNT_NAME with a key, "
        "a SAS token, `az login` or a workload identity."
    )
    rights_hint = "Grant the role Storage Blob Data Contributor on the container."
    most_parts = 50_000

    def __init__(self, limits: base.StoreLimits, account: str | None) -> None:
        super().__init__(limits)
        self._limits = {
            "retry_total": 0,
            "connection_timeout": base.CONNECT_SECONDS,
            "read_timeout": limits.idle_timeout,
        }
        options = fsspec.config.apply_config(AzureBlobFileSystem, {})
        options |= {"account_name": account} if account else {}
        if "AZURE_STORAGE_ANON" not in os.environ:  # some releases would try no identity at all
            options.setdefault("anon", False)
        if not any(
            options.get(x) or os.environ.get(f"AZURE_STORAGE_{x.upper()}")
            for x in _ACCOUNT_SETTINGS
        ):
            raise base.MissingSettingError(
                "names no Azure storage account. Write it as "
                "abfss://CONTAINER@ACCOUNT.dfs.core.windows.net/PREFIX, or set "
                "AZURE_STORAGE_ACCOUNT_NAME; for a sidecar, with "
                "--store-env AZURE_STORAGE_ACCOUNT_NAME=ACCOUNT."
            )
        _quieten_identity()
        self._fs = AzureBlobFileSystem(skip_instance_cache=True, **options)

    async def put(self, path: str, body: Body) -> None:
        await self._blob(path).upload_blob(body, length=len(body), overwrite=True, **self._limits)

    async def get(self, path: str, start: int, end: int | None) -> bytes:
        span = {"offset": start, "length": end and end - start} if start or end else {}
        try:
            download = await self._blob(path).download_blob(**span, **self._limits)
        except exceptions.HttpResponseError as error:
            if error.status_code == 416:
                return b""
            raise
        return bytes(await download.readall())

    async def list(self, path: str, deep: bool, limit: int | None = None) -> Listing:
        name, prefix = base.bucket_and_prefix(path)
        container = self._fs.service_client.get_container_client(name)
        find = container.list_blobs if deep else container.walk_blobs
        listing = Listing([], [])
        items = find(
            name_starts_with=prefix or None,
            include=["metadata"],
            results_per_page=limit,
            **self._limits,
        )
        async for item in items:
            if isinstance(item, BlobPrefix):
                listing.folders.append(item.name[len(prefix) : -1])
            elif not _is_folder(item):
                listing.objects.append((item.name[len(prefix) :], item.size))
            if len(listing.objects) == limit:
                break
        return listing

    async def page(self, path: str, after: str, limit: int) -> Objects:
        if after:  # Azure's markers are opaque, so a listing cannot begin at a name
            return await super().page(path, after, limit)
        return (await self.list(path, deep=True, limit=limit)).objects

    async def delete(self, path: str, root: str) -> None:
        await self._blob(path).delete_blob(**self._limits)

    async def begin(self, path: str, size: int) -> base.Multipart:
        return _Blocks(self._blob(path), self._limits)

    async def sweep(self, path: str) -> None:
        name, prefix = base.bucket_and_prefix(path)
        container = self._fs.service_client.get_container_client(name)
        by_depth: dict[int, set[str]] = defaultdict(set)
        items = container.list_blobs(name_starts_with=prefix, include=["metadata"], **self._limits)
        async for item in items:
            if _is_folder(item) or item.name.endswith((base.TEMPORARY_SUFFIX, "/")):
                by_depth[item.name.count("/")].add(f"{name}/{item.name}")
        for depth in sorted(by_depth, reverse=True):  # Data Lake deletes only an empty folder
            await in_parallel(self._delete_if_empty, by_depth[depth])
        await self.remove_folder(path)

    async def remove_folder(self, path: str) -> None:
        with suppress(exceptions.ResourceNotFoundError):
            if _is_folder(await self._blob(path).get_blob_properties(**self._limits)):
                await self._delete_if_empty(path)

    async def close(self) -> None:
        await self._fs.service_client.close()
        if hasattr(self._fs.credential, "close"):
            await self._fs.credential.close()

    def reason(self, error: Exception) -> str | None:
        """Return why a pod's credential was refused.

        DefaultAzureCredential lists the credentials that it tried, and stops at a refused one.
        """
        tried = re.findall(r"^\t(\w+Credential: .*)", str(error), re.MULTILINE)
        return tried[-1] if tried and tried[-1].startswith(_POD_CREDENTIALS) else None

    def fault(self, error: Exception) -> Fault:
        if isinstance(error, exceptions.HttpResponseError) and error.status_code:
            code = getattr(error, "error_code", "")
            return _FAULTS.get(code) or base.fault_of_status(error.status_code)
        if isinstance(error, exceptions.ClientAuthenticationError):
            return Fault.NO_CREDENTIALS
        if isinstance(error, exceptions.AzureError | aiohttp.ClientError):
            return Fault.UNREACHABLE
        return super().fault(error)

    async def _delete_if_empty(self, path: str) -> None:
        try:
            await self._blob(path).delete_blob(**self._limits)
        except exceptions.HttpResponseError as error:
            if getattr(error, "error_code", "") not in ("DirectoryIsNotEmpty", "BlobNotFound"):
                raise

    def _blob(self, path: str) -> Any:
        return self._fs.service_client.get_blob_client(*base.bucket_and_key(path))


class _Blocks(base.Multipart):
    def __init__(self, blob: Any, limits: dict[str, float]) -> None:
        self._blob, self._limits = blob, limits
        self._tag = secrets.token_hex(8)

    async def add(self, index: int, offset: int, body: Body) -> None:
        await self._blob.stage_block(self._id(index), body, length=len(body), **self._limits)

    async def commit(self, index: int, offset: int, body: Body) -> None:
        await self.add(index, offset, body)
        await self._blob.commit_block_list([*map(self._id, range(index + 1))], **self._limits)

    async def abort(self) -> None:
        """Do nothing. Azure has no such request, and drops uncommitted blocks after a week."""

    def _id(self, index: int) -> str:
        return f"{self._tag}{index:05}"


def _quieten_identity() -> None:
    """Stop azure.identity from logging a paragraph that repeats each failed request's error."""
    if not any(logging.getLogger(name).level for name in ("azure", "azure.identity")):
        logging.getLogger("azure.identity").setLevel(logging.ERROR)


def _is_folder(blob: Any) -> bool:
    """Tell whether a blob stands for a folder, as it does in Data Lake."""
    return "hdi_isfolder" in (blob.metadata or {})
