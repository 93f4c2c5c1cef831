"""Any other fsspec file system. An object is written under a temporary name, then moved."""

import asyncio
import posixpath
import secrets
from contextlib import suppress
from typing import Any

import fsspec

from jobtape_archive.store.backends import base
from jobtape_archive.store.backends.base import TEMPORARY_SUFFIX, Backend, Body, Listing, Multipart


class GenericBackend(Backend):
    """Stores objects through fsspec. Paths are relative to `url`, and never meet a URL parser."""

    parallel_parts = False
    reports_progress = False

    def __init__(self, url: str, limits: base.StoreLimits) -> None:
        super().__init__(limits)
        self._fs, self._base = fsspec.core.url_to_fs(url, use_listings_cache=False)

    async def put(self, path: str, body: Body) -> None:
        file = await self.begin(path, len(body))
        try:
            await file.commit(0, 0, body)
        except Exception:
            with suppress(Exception):
                await file.abort()
            raise

    async def get(self, path: str, start: int, end: int | None) -> bytes:
        return bytes(await asyncio.to_thread(self._fs.cat_file, self._fs_path(path), start, end))

    async def list(self, path: str, deep: bool) -> Listing:
        folder = self._fs_path(path).rstrip("/")
        if deep:
            found = await asyncio.to_thread(self._fs.find, folder, detail=True)
            below = [(name[len(folder) :].lstrip("/"), i["size"]) for name, i in found.items()]
            return Listing([(name, size) for name, size in below if name], [])
        found = await asyncio.to_thread(self._fs.ls, folder, detail=True)
        listing = Listing([], [])
        for info in found:
            name = posixpath.basename(info["name"].rstrip("/"))
            if info["type"] == "directory":
                listing.folders.append(name)
            else:
                listing.objects.append((name, info["size"]))
        return listing

    async def delete(self, path: str, root: str) -> None:
        await asyncio.to_thread(self._fs.rm_file, self._fs_path(path))

    async def begin(self, path: str, size: int) -> Multipart:
        return await asyncio.to_thread(_TemporaryFile, self._fs, self._fs_path(path))

    async def sweep(self, path: str) -> None:
        await asyncio.to_thread(self._sweep, self._fs_path(path))

    async def remove_folder(self, path: str) -> None:
        await asyncio.to_thread(self._remove_folder, self._fs_path(path))

    def _sweep(self, folder: str) -> None:
        found = self._fs.find(folder, withdirs=True, detail=True)
        for name in sorted(found, reverse=True):  # a folder comes after what it holds
            if found[name]["type"] == "directory":
                self._remove_folder(name)
            elif name.endswith(TEMPORARY_SUFFIX):
                self._fs.rm_file(name)
        self._remove_folder(folder)

    def _remove_folder(self, folder: str) -> None:
        with suppress(OSError):
            if not self._fs.ls(folder):  # in some file systems, rmdir also deletes the files
                self._fs.rmdir(folder)

    def _fs_path(self, path: str) -> str:
        return f"{self._base.rstrip('/')}/{path.lstrip('/')}"


class _TemporaryFile(Multipart):
    def __init__(self, fs: Any, path: str) -> None:
        self._fs = fs
        self._path = path
        folder = posixpath.dirname(path)
        self._temporary = f"{folder}/.{secrets.token_hex(8)}{TEMPORARY_SUFFIX}"
        fs.makedirs(folder, exist_ok=True)
        self._file = fs.open(self._temporary, "wb")

    async def add(self, index: int, offset: int, body: Body) -> None:
        if self._file.tell() != offset:
            raise OSError("an earlier write was cut short")
        await asyncio.to_thread(self._file.write, body.data)

    async def commit(self, index: int, offset: int, body: Body) -> None:
        await self.add(index, offset, body)
        await asyncio.to_thread(self._file.close)
        await asyncio.to_thread(self._fs.mv, self._temporary, self._path)

    async def abort(self) -> None:
        await asyncio.to_thread(self._file.close)
        await asyncio.to_thread(self._fs.rm_file, self._temporary)
