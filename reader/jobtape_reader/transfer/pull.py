"""Downloads a run's outputs, or one of its checkpoints."""

import dataclasses
import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from jobtape_archive.common import clock
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.format.checkpoints.sets import Checkpoint, newest_whole
from jobtape_archive.format.files.paths import below
from jobtape_archive.store.blocking import submit
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.damage import raise_if_damaged
from jobtape_reader.query.files.checkpoints import checkpoint_files
from jobtape_reader.query.files.history import History, load_histories
from jobtape_reader.query.files.lineage import find_pod, named_pods
from jobtape_reader.query.files.listing import OutputFile, load_checkpoints, rows_of
from jobtape_reader.query.files.stored import PodFiles, StoredFile
from jobtape_reader.transfer.download import Download

log = logging.getLogger("jobtape.read.pull")
progress_log = logging.getLogger("jobtape.read.pull_progress")

_LINE_SECONDS = 5

Progress = Callable[[int, int], None]
"""A callback that gets the downloaded bytes and the total bytes. It runs in another thread."""

_MOST_LINES = 20
_TRIES_WHILE_RECORDING = 3


class Pulled(NamedTuple):
    """The result of a download."""

    paths: list[Path]
    rows: list[OutputFile]  # with those that were never stored


def pull(
    run: RunRecord,
    dest: str | os.PathLike[str],
    checkpoint: str | None = None,
    progress: Progress | None = None,
    *,
    pod: str | None = None,
) -> Pulled:
    """Download a run's files, or one pod's. `checkpoint` is "latest" or a name."""
    folder = Path(dest).expanduser()
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    if not os.fspath(dest) or not nearest.is_dir():
        raise UsageError(f"{os.fspath(dest)!r} is not a folder. Give a folder to download into.")

    async def download() -> Pulled:
        # A live recorder may replace or delete a file after its manifest was read.
        for _ in range(_TRIES_WHILE_RECORDING if run.recording else 1):
            damaged: list[DamagedObjectError] = []
            if checkpoint is None:
                histories = await load_histories(run, damaged, pod)
            else:
                histories = {"": await _checkpoint(run, checkpoint, pod)}
            found = _files_in_their_folders(histories)
            done = Download(run.store, folder, byte_counter(found.files, progress))
            await done.run(found.files)
            if not done.failures:
                break
        _warn(found, done)
        if done.failures:
            lines = _shortened(sorted(done.failures))
            raise JobtapeError(
                "\n  ".join(
                    [f"Some files could not be downloaded. The others are in {folder}.", *lines]
                )
            )
        raise_if_damaged(damaged)
        rows = [row for inner, history in histories.items() for row in rows_of(history, inner)]
        return Pulled(sorted(done.written), sorted(rows, key=lambda row: row.path))

    under_way = submit(download())
    try:
        return under_way.result()
    finally:
        under_way.cancel()  # on Ctrl-C


def _files_in_their_folders(histories: dict[str, History]) -> PodFiles:
    found = PodFiles([], [])
    for folder, (files, left_out) in histories.items():
        found.files.extend(file._replace(path=below(folder, file.path)) for _, file in files)
        found.left_out.extend(replace(each, path=below(folder, each.path)) for _, each in left_out)
    return found


async def _checkpoint(run: RunRecord, wanted: str, pod: str | None) -> History:
    known = len(run.damaged)
    every = await load_checkpoints(run)
    for error in run.damaged[known:]:
        log.warning("%s", one_line(str(error)))
    pods = {each.record.info.folder: each for each in await named_pods(run)}
    if pod is not None:
        own = (await find_pod(run, pod)).record
        if own.info.folder not in {each.info.folder for each in run.pods}:  # an earlier attempt's
            every = await load_checkpoints(dataclasses.replace(run, pods=[own]))
        every = [each for each in every if own.info.folder in {p.pod for p in each.parts}]
        if not every:
            raise JobtapeError(one_line(f"The pod {pod} has no checkpoint. Leave out --pod."))
    name = wanted.rstrip("/")
    named = [each for each in every if name in ("latest", each.name, each.name.split("/")[-1])]
    chosen = newest_whole(named)
    if not chosen:
        raise JobtapeError(one_line(_no_checkpoint(run, name, named, every)))
    log.info("The checkpoint is %s%s.", one_line(chosen.name), guess_note(chosen))
    files = checkpoint_files(chosen)
    owners = {part.pod: pods[part.pod] for part in chosen.parts}.items()
    return History([(p, f) for key, p in owners for f in files if f.key.startswith(f"{key}/")], [])


def guess_note(checkpoint: Checkpoint) -> str:
    return (
        " (a guess: no marker file confirms that the trainer finished writing it)"
        if checkpoint.guess
        else ""
    )


def _no_checkpoint(
    run: RunRecord, name: str, named: list[Checkpoint], every: list[Checkpoint]
) -> str:
    if named:
        return (
            f"{run.full_name} has no whole checkpoint, only {', '.join(map(str, named[-3:]))}. To "
            "download the files that were stored, run `jobtape pull` without --checkpoint."
        )
    if every:
        names = ", ".join(dict.fromkeys(each.name for each in every[-10:]))
        return (
            f"{run.full_name} has no checkpoint {name}. Give --checkpoint the word latest, or one "
            f"of: {names}."
        )
    earlier = f", or try {run.name}@{run.attempt - 1}" if run.attempt > 1 else ""
    return f"{run.full_name} has no checkpoint. Record the job with --checkpoints GLOB{earlier}."


def byte_counter(files: list[StoredFile], progress: Progress | None) -> Callable[[int], None]:
    """Return a function that adds up downloaded bytes, and tells `progress` of them."""
    total, done = sum(file.entry.size for file in files), 0

    def advance(count: int) -> None:
        nonlocal done
        done = min(done + count, total)
        if progress:
            progress(done, total)

    return advance


def _warn(found: PodFiles, done: Download) -> None:
    lines = [f"{each}." for each in found.left_out]
    lines += [f"{file.path}: {file.detail}." for file in found.files if file.entry.state != "whole"]
    lines += [
        f"{file.path}: it was stored after the last manifest, so its checksum could not be checked."
        for file in done.unchecked
    ]
    lines += [
        f"{path}: it is a symlink whose target is not stored."
        for path in done.written
        if not path.exists()
    ]
    for line in _shortened(lines):
        log.warning("%s", line)


def _shortened(lines: list[str]) -> list[str]:
    more = [f"... and {len(lines) - _MOST_LINES} more."] if len(lines) > _MOST_LINES else []
    return [*map(one_line, lines[:_MOST_LINES]), *more]


def progress_lines() -> Progress:
    """Return a Progress that logs a line every few seconds."""
    shown = clock.monotonic()

    def show(done: int, total: int) -> None:
        nonlocal shown
        if clock.monotonic() - shown >= _LINE_SECONDS:
            shown = clock.monotonic()
            progress_log.info("%s of %s MiB", f"{done >> 20:,}", f"{total >> 20:,}")

    return show
