"""Downloads stored files into a folder. Their paths come from the archive, so none is trusted."""

import asyncio
import errno
import hashlib
import os
import posixpath
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.format.files.paths import to_name
from jobtape_archive.store.backends.base import TEMPORARY_SUFFIX
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import MissingObjectError
from jobtape_reader.query.files.stored import StoredFile, each_file

_NO_FOLLOW = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)


class _BadFileError(Exception):
    """One file cannot be downloaded, which does not affect the others."""


class Download:
    """Downloads into a folder. It skips files that are already there, and resumes partial ones."""

    def __init__(self, store: Store, dest: Path, advance: Callable[[int], None]) -> None:
        self.written: list[Path] = []
        self.unchecked: list[StoredFile] = []
        self.failures: list[str] = []
        self._store, self._dest, self._advance = store, dest, advance
        self._real_dest = dest.resolve()

    async def run(self, files: list[StoredFile]) -> None:
        """Download these. Raises StoreError, or JobtapeError if the folder cannot be written."""
        await each_file(self._store, self._download, [f for f in files if f.entry.link is None])
        for file in files:  # symlinks come last, so that no file is written through one
            if file.entry.link is not None:
                await self._download(file)

    async def _download(self, file: StoredFile) -> None:
        try:
            target = self._target(file.path)
            if file.has_bytes:
                await self._fetch(file, target)
            elif file.entry.link is not None:
                self._link(file, target)
            else:
                target.mkdir(exist_ok=True)
            self.written.append(target)
        except MissingObjectError:
            self.failures.append(f"{file.path} is missing from the store")
        except (_BadFileError, UsageError) as error:
            self.failures.append(f"{file.path} {error}")
        except (FileExistsError, IsADirectoryError, NotADirectoryError):
            self.failures.append(f"{file.path} clashes with a file or folder that is already there")
        except OSError as error:
            if error.errno == errno.ENAMETOOLONG:
                self.failures.append(
                    f"{file.path} has a path that is too long for this file system"
                )
                return
            raise JobtapeError(
                f"Cannot write {file.path} in {self._dest} ({error.strerror}). Free some space or "
                "choose a writable folder, and run the command again. Files that are already "
                "downloaded are kept."
            ) from error

    def _target(self, path: str) -> Path:
        name = to_name(path)
        if not stays_inside(name):
            raise _BadFileError(
                "was refused, because its path is not inside the destination folder"
            )
        target = self._dest.joinpath(*name.split("/"))
        if not self._inside(target.parent):
            raise _BadFileError(
                "was refused, because a symlink in its path points outside the destination folder"
            )
        _make_folders(target.parent)
        return target

    def _link(self, file: StoredFile, target: Path) -> None:
        # Once normalized, `..` is only at its start, so a later symlink cannot make it escape.
        link = posixpath.normpath(to_name(file.entry.link or "."))
        if "\0" in link or posixpath.isabs(link) or not self._inside(target.parent / link):
            raise _BadFileError(
                "was refused, because it is a symlink that points outside the destination folder"
            )
        temporary = _temporary(target, "link")
        temporary.unlink(missing_ok=True)
        temporary.symlink_to(link)
        try:
            with suppress(NotImplementedError, OverflowError):
                os.utime(temporary, ns=(file.entry.mtime_ns,) * 2, follow_symlinks=False)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)

    def _inside(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self._real_dest)

    async def _fetch(self, file: StoredFile, target: Path) -> None:
        entry = file.entry
        if await asyncio.to_thread(_is_downloaded, target, entry.size, entry.sha256):
            self._advance(entry.size)
            return
        temporary = _temporary(target, entry.sha256)
        resume = bool(entry.sha256) and not file.pending and temporary.exists()
        try:
            digest = await self._fill(file, temporary, resume=resume)
            if resume and digest != entry.sha256:
                digest = await self._fill(file, temporary, resume=False)
            if digest != entry.sha256:
                if not file.pending:
                    raise _BadFileError("does not match its checksum: it is damaged in the store")
                self.unchecked.append(file)
            if entry.mtime_ns:
                with suppress(OverflowError):
                    os.utime(temporary, ns=(entry.mtime_ns,) * 2)
            temporary.replace(target)
        except (_BadFileError, MissingObjectError, UsageError, IsADirectoryError):
            temporary.unlink(missing_ok=True)
            raise

    async def _fill(self, file: StoredFile, temporary: Path, *, resume: bool) -> str:
        if not resume or temporary.is_symlink():
            temporary.unlink(missing_ok=True)
        mode = 0o777 if file.entry.executable else 0o666
        with open(os.open(temporary, os.O_RDWR | os.O_CREAT | _NO_FOLLOW, mode), "r+b") as out:
            digest = hashlib.sha256()
            if resume:
                digest = await asyncio.to_thread(hashlib.file_digest, out, "sha256")
                self._advance(out.tell())
            async for chunk in file.chunks(self._store, out.tell()):
                await asyncio.to_thread(_append, out, digest.update, chunk)
                self._advance(len(chunk))
        return digest.hexdigest()


def stays_inside(name: str) -> bool:
    """Tell whether a path from the archive stays inside its destination, ignoring symlinks."""
    windows_path = os.name == "nt" and ("\\" in name or ":" in name)
    return not ("\0" in name or windows_path) and {"", ".", ".."}.isdisjoint(name.split("/"))


def _make_folders(folder: Path) -> None:
    """Create a folder and its parents. Unlike os.makedirs, this works at any depth."""
    missing = []
    while not folder.is_dir() and folder != folder.parent:
        missing.append(folder)
        folder = folder.parent
    for each in reversed(missing):
        each.mkdir(exist_ok=True)


def _temporary(target: Path, content: str) -> Path:
    tag = hashlib.sha256(os.fsencode(target.name) + content.encode()).hexdigest()[:16]
    return target.with_name(f".{tag}{TEMPORARY_SUFFIX}")


def _is_downloaded(target: Path, size: int, sha256: str) -> bool:
    if target.is_symlink() or not target.is_file() or target.stat().st_size != size:
        return False
    with target.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest() == sha256


def _append(out: BinaryIO, digest: Callable[[bytes], None], chunk: bytes) -> None:
    out.write(chunk)
    digest(chunk)
