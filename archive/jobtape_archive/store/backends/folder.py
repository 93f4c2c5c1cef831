"""A folder on a disk or a volume. An object is written under a temporary name, then renamed."""

import asyncio
import errno
import os
import secrets
import threading
from contextlib import suppress
from itertools import chain, takewhile
from pathlib import Path
from typing import BinaryIO

from jobtape_archive.store.backends.base import (
    TEMPORARY_SUFFIX,
    Backend,
    Body,
    Fault,
    Listing,
    Multipart,
    StoreLimits,
)

# Mountpoint for S3 has no rename, or on a directory bucket none that replaces a file.
_CANNOT_RENAME = (errno.ENOSYS, errno.EOPNOTSUPP, errno.EEXIST)


class _CannotRenameError(OSError):
    pass


class FolderBackend(Backend):
    """Stores each object as a file, from worker threads."""

    rights_hint = (
        "Let this user read and write the folder. In a pod, set the volume's group with "
        "securityContext.fsGroup, and do not mount it read-only."
    )
    reports_progress = False

    def __init__(self, limits: StoreLimits) -> None:
        super().__init__(limits)
        self._without_rename: set[int] = set()  # devices; each namespace may have its own

    async def put(self, path: str, body: Body) -> None:
        await asyncio.to_thread(_TemporaryFile(path, self._without_rename).finish, 0, body.data)

    async def get(self, path: str, start: int, end: int | None) -> bytes:
        return await asyncio.to_thread(_read, path, start, end)

    async def list(self, path: str, deep: bool) -> Listing:
        return await asyncio.to_thread(_list, path, deep)

    async def delete(self, path: str, root: str) -> None:
        await asyncio.to_thread(_delete, path, root)

    async def begin(self, path: str, size: int) -> Multipart:
        return _TemporaryFile(path, self._without_rename)

    async def sweep(self, path: str) -> None:
        await asyncio.to_thread(_sweep, path)

    async def remove_folder(self, path: str) -> None:
        with suppress(OSError):
            await asyncio.to_thread(os.rmdir, path)

    def fault(self, error: Exception) -> Fault:
        return Fault.NO_RENAME if isinstance(error, _CannotRenameError) else super().fault(error)


class _TemporaryFile(Multipart):
    """Writes an object under a temporary name, and then renames it.

    It opens the file once and writes it in order, as gcsfuse copies an object at each reopening.
    """

    def __init__(self, path: str, without_rename: set[int]) -> None:
        self._path, self._without_rename = Path(path), without_rename
        self._temporary = self._path.with_name(f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
        self._file: BinaryIO | None = None
        self._in_order = asyncio.Lock()  # threads would overtake each other
        self._lock = threading.Lock()  # a cancelled write goes on in its thread
        self._is_aborted = False

    async def add(self, index: int, offset: int, body: Body) -> None:
        async with self._in_order:
            await asyncio.to_thread(self._write, offset, body.data)

    async def commit(self, index: int, offset: int, body: Body) -> None:
        await asyncio.to_thread(self.finish, offset, body.data)

    async def abort(self) -> None:
        self._is_aborted = True
        await asyncio.to_thread(self._discard)

    def finish(self, offset: int, data: bytes) -> None:
        try:
            self._write(offset, data, is_last=True)
            self._rename()
        except OSError:
            self._discard()
            raise
        _sync_folder(self._path.parent)

    def _write(self, offset: int, data: bytes, is_last: bool = False) -> None:
        with self._lock:
            if self._is_aborted:  # a new file would lack the earlier parts
                raise OSError("an earlier write of it failed")
            self._file = self._file or open(self._open(), "wb")  # noqa: SIM115
            if self._file.tell() != offset:
                self._file.seek(offset)
            self._file.write(data)
            if is_last:
                self._file.flush()
                os.fsync(self._file.fileno())
                self._file.close()  # a mounted bucket may upload it only now

    def _rename(self) -> None:
        try:
            self._temporary.replace(self._path)
        except OSError as error:
            if error.errno == errno.ENOSYS:
                self._without_rename.add(_device_of(self._path))
            if error.errno in _CANNOT_RENAME:
                raise _CannotRenameError(error.errno, error.strerror) from error
            raise

    def _open(self, tries: int = 5) -> int:
        if self._without_rename and _device_of(self._path) in self._without_rename:
            # Each try may leave a temporary object that cannot be deleted either.
            raise _CannotRenameError(errno.ENOSYS, os.strerror(errno.ENOSYS))
        try:
            return os.open(self._temporary, os.O_WRONLY | os.O_CREAT, 0o666)
        except FileNotFoundError:
            if not tries:
                raise
        with suppress(FileNotFoundError):  # a delete may be removing empty folders meanwhile
            _make_folder(self._path.parent)
        return self._open(tries - 1)

    def _discard(self) -> None:
        with self._lock:
            self._is_aborted = True
            with suppress(OSError):
                if self._file:
                    self._file.close()
            with suppress(OSError):
                self._temporary.unlink()


def _device_of(path: Path) -> int:
    return next(folder for folder in path.parents if folder.exists()).stat().st_dev


def _make_folder(folder: Path) -> None:
    missing = takewhile(lambda each: not each.exists(), chain([folder], folder.parents))
    for each in reversed(list(missing)):
        with suppress(FileExistsError):
            each.mkdir()
            _sync_folder(each.parent)


def _sync_folder(folder: Path) -> None:
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _read(path: str, start: int, end: int | None) -> bytes:
    try:
        with open(path, "rb") as file:
            file.seek(start)
            return file.read(-1 if end is None else end - start)
    except (IsADirectoryError, NotADirectoryError) as error:
        raise FileNotFoundError(path) from error


def _list(path: str, deep: bool) -> Listing:
    listing = Listing([], [])
    waiting = [""]
    while waiting:
        prefix = waiting.pop()
        try:
            entries = list(os.scandir(f"{path}/{prefix}"))
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError as error:
            if error.errno != errno.ENAMETOOLONG:
                raise
            continue
        for entry in entries:
            if not deep and entry.is_dir():
                listing.folders.append(entry.name)
            elif entry.is_dir(follow_symlinks=False):
                waiting.append(f"{prefix}{entry.name}/")
            elif entry.is_file():
                with suppress(FileNotFoundError):
                    listing.objects.append((prefix + entry.name, entry.stat().st_size))
    return listing


def _delete(path: str, root: str) -> None:
    with suppress(FileNotFoundError, IsADirectoryError, NotADirectoryError):
        os.unlink(path)
    with suppress(OSError):  # as in a bucket, a folder goes with its last object
        while (path := os.path.dirname(path)).startswith(f"{root}/"):
            os.rmdir(path)


def _sweep(path: str) -> None:
    folders = [path]
    for folder in folders:  # os.walk would recurse, and a tree can be too deep for that
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif entry.name.endswith(TEMPORARY_SUFFIX):
                    Path(entry.path).unlink(missing_ok=True)
    for folder in reversed(folders):
        with suppress(OSError):
            os.rmdir(folder)
