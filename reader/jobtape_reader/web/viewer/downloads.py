"""Sends a run's files, checkpoints, specs, events and stacks, always as attachments."""

import hashlib
import logging
import os
import posixpath
import tarfile
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from aiohttp import web

from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.files.paths import to_name
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.diagnosis.instruments.stack_groups import group_stacks
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.events import events
from jobtape_reader.query.files.checkpoints import checkpoint_files
from jobtape_reader.query.files.history import load_histories
from jobtape_reader.query.files.listing import load_checkpoints
from jobtape_reader.query.files.stored import StoredFile
from jobtape_reader.query.spec import as_json, read_objects, spec
from jobtape_reader.query.stacks import stacks_of_stall
from jobtape_reader.transfer.download import stays_inside
from jobtape_reader.web.run_view import pods_of_replica, pods_with_outputs_of
from jobtape_reader.web.viewer.archive import Lane
from jobtape_reader.web.viewer.handlers import Handlers
from jobtape_reader.web.viewer.replies import NotFoundError

log = logging.getLogger("jobtape.viewer")

_ANSWERS: dict[str, Callable[[RunRecord], object]] = {
    "specs": lambda run: spec(read_objects(run.store, run.pods)),
    "events": lambda run: events(run, read_objects(run.store, run.pods)),
    "stacks": lambda run: group_stacks(stacks_of_stall(run, None).pods),
}
_END_OF_A_TAR = bytes(2 * tarfile.BLOCKSIZE)


class Downloads(Handlers):
    async def answer(self, request: web.Request) -> web.Response:
        """Send the JSON of `spec`, `events` or `stacks`."""
        run, what = await self._run_of(request), request.match_info["what"]
        if what not in _ANSWERS:
            raise NotFoundError("A run has no such download. Choose one from its page.")
        wanted = replace(run, pods=pods_of_replica(run, request.query.get("replica", "")))
        text = await self._archive.in_thread(
            Lane.DOWNLOADS, lambda: as_json(_ANSWERS[what](wanted))
        )
        return web.Response(text=text, headers=_attachment(f"{run.name}-{run.attempt}-{what}.json"))

    async def file(self, request: web.Request) -> web.StreamResponse:
        """Send a file that a manifest lists. The requested path is never used as a store key."""
        run = await self._run_of(request)
        replica, pod, path = (request.query.get(name, "") for name in ("replica", "pod", "path"))
        pods = pods_with_outputs_of(run, {replica})
        histories = await load_histories(replace(run, pods=pods), []) if pods else {}
        copies = (copy for history in histories.values() for copy in history.files)
        file = next((file for own, file in copies if (own.name, file.path) == (pod, path)), None)
        if not (file and file.has_bytes):
            raise NotFoundError("The run has no such file now. Reload its page.")
        name = posixpath.basename(to_name(file.path))
        return await _send(request, name, file.entry.size, _checked(run.store, file))

    async def checkpoint(self, request: web.Request) -> web.StreamResponse:
        """Send what `pull --checkpoint` gives, as a tar archive."""
        run, wanted = await self._run_of(request), request.query
        for checkpoint in await load_checkpoints(replace(run, damaged=[])):
            saves = [part.summary.generation for part in checkpoint.parts]
            if (
                checkpoint.whole
                and checkpoint.name == wanted.get("name")
                and wanted.get("save") in saves
            ):
                members = [(_tar_header(file), file) for file in checkpoint_files(checkpoint)]
                size = sum(len(header) + _padded(file) for header, file in members)
                name = f"{run.name}-{posixpath.basename(checkpoint.name)}.tar"
                return await _send(
                    request, name, size + len(_END_OF_A_TAR), _tar(run.store, members)
                )
        raise NotFoundError("The run has no such checkpoint now. Reload its page.")


async def _send(
    request: web.Request, name: str, size: int, chunks: AsyncGenerator[bytes, None]
) -> web.StreamResponse:
    """Stream a download. On an error it closes the connection, so the browser sees a failure."""
    async with aclosing(chunks):
        first = await anext(chunks, b"")  # before the headers, so an early error gets a page
        reply = web.StreamResponse(headers=_attachment(name))
        reply.content_length = size
        await reply.prepare(request)
        try:
            await reply.write(first)
            async for chunk in chunks:
                await reply.write(chunk)
        except JobtapeError as error:
            log.warning(
                "The download of %s was cut short. %s", one_line(name), one_line(str(error))
            )
            if request.transport:
                request.transport.close()
    return reply


async def _checked(store: Store, file: StoredFile) -> AsyncGenerator[bytes, None]:
    """Yield a file's bytes, holding back the last chunk until size and checksum are verified."""
    _refuse_links_out_of(store, file)
    digest, size, held = hashlib.sha256(), 0, b""
    async with aclosing(file.chunks(store)) as chunks:
        async for chunk in chunks:
            digest.update(chunk)
            if (size := size + len(chunk)) > file.entry.size:
                break
            if held and chunk:
                yield held
            held = chunk or held
    if size != file.entry.size or not (file.pending or digest.hexdigest() == file.entry.sha256):
        raise DamagedObjectError(
            file.key, "it does not match its manifest, though a recorder may have just replaced it"
        )
    yield held


def _refuse_links_out_of(store: Store, file: StoredFile) -> None:
    """Refuse a symlink out of the store. A job that shares the store's volume could plant one."""
    if folders := store.local_folders(file.key.partition("/")[0]):
        root, namespace = folders
        for key in [span.key for span in file.spans] or [file.key]:
            if not Path(os.path.realpath(f"{root}/{key}")).is_relative_to(
                os.path.realpath(namespace)
            ):
                raise JobtapeError(
                    f"{key} was refused, because it is a symlink that points outside the store."
                )


async def _tar(
    store: Store, members: list[tuple[bytes, StoredFile]]
) -> AsyncGenerator[bytes, None]:
    for header, file in members:
        if file.has_bytes:
            async with aclosing(_checked(store, file)) as chunks:
                yield header + await anext(chunks)
                async for chunk in chunks:
                    yield chunk
            yield bytes(_padded(file) - file.entry.size)
        else:
            yield header
    yield _END_OF_A_TAR


def _tar_header(file: StoredFile) -> bytes:
    """Raises JobtapeError for a name or a link that would leave the folder it is unpacked in."""
    entry, member = file.entry, tarfile.TarInfo(to_name(file.path))
    member.mtime, member.mode = entry.mtime_ns // 10**9, 0o755 if entry.executable else 0o644
    is_safe = stays_inside(member.name)
    if entry.link is not None:
        member.type, member.linkname = tarfile.SYMTYPE, posixpath.normpath(to_name(entry.link))
        target = posixpath.normpath(posixpath.join(posixpath.dirname(member.name), member.linkname))
        is_safe &= stays_inside(target)
    elif entry.folder:
        member.type, member.mode = tarfile.DIRTYPE, 0o755
    else:
        member.size = entry.size
    if not is_safe:
        raise JobtapeError(
            f"{file.path} was refused, because it would be unpacked outside the checkpoint's "
            "folder, or points outside it."
        )
    return member.tobuf(tarfile.PAX_FORMAT)


def _padded(file: StoredFile) -> int:
    size = file.entry.size if file.has_bytes else 0
    return size + -size % tarfile.BLOCKSIZE


def _attachment(name: str) -> dict[str, str]:
    return {
        "Content-Type": "application/octet-stream",
        "Content-Disposition": f"attachment; filename*=UTF-8''{quote(one_line(name), safe='')}",
        "Content-Security-Policy": "default-src 'none'; sandbox",
    }
