"""Downloads a run's outputs, or one of its checkpoints."""

import logging
import os
from collections.abc import Callable
from pathlib import Path

from jobtape_archive.common import clock
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError, UsageError
from jobtape_archive.format.checkpoints.sets import Checkpoint, newest_whole
from jobtape_archive.format.files.paths import to_name, to_path
from jobtape_archive.store.blocking import submit
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.damage import raise_if_damaged
from jobtape_reader.query.files.checkpoints import checkpoint_files
from jobtape_reader.query.files.history import load_pod_outputs, newest_pods
from jobtape_reader.query.files.listing import load_checkpoints
from jobtape_reader.query.files.stored import PodFiles, StoredFile
from jobtape_reader.transfer.download import Download

log = logging.getLogger("jobtape.read.pull")
progress_log = logging.getLogger("jobtape.read.pull_progress")

_LINE_SECONDS = 5

Progress = Callable[[int, int], None]
"""Is told the bytes done and the bytes in all, from another thread."""

_MOST_LINES = 20
_TRIES_WHILE_RECORDING = 3


def pull(
    run: RunRecord,
    dest: str | os.PathLike[str],
    checkpoint: str | None = None,
    progress: Progress | None = None,
) -> list[Path]:
    """Download a run's files, and return their paths. `checkpoint` is "latest" or a name."""
    folder = Path(dest).expanduser()
    nearest = next(filter(os.path.exists, (folder, *folder.parents)), folder)
    if not os.fspath(dest) or not nearest.is_dir():
        raise UsageError(f"{os.fspath(dest)!r} is not a folder. Give a folder to download into.")

    async def download() -> list[Path]:
        # A live recorder may replace or delete a file after its manifest was read.
        for _ in range(_TRIES_WHILE_RECORDING if run.recording else 1):
            damaged: list[DamagedObjectError] = []
            found = await (
                _outputs(run, damaged) if checkpoint is None else _checkpoint(run, checkpoint)
            )
            done = Download(run.store, folder, byte_counter(found.files, progress))
            await done.run(found.files)
            if not done.failures:
                break
        _warn(found, done)
        if done.failures:
            lines = _shortened(sorted(done.failures))
            raise JobtapeError("\n  ".join([f"The rest is in {folder}, but:", *lines]))
        raise_if_damaged(damaged)
        return sorted(done.written)

    under_way = submit(download())
    try:
        return under_way.result()
    finally:
        under_way.cancel()  # on Ctrl-C


async def _outputs(run: RunRecord, damaged: list[DamagedObjectError]) -> PodFiles:
    found = PodFiles([], [])
    for folder, pod in newest_pods(run).items():
        own = await load_pod_outputs(run.store, pod, damaged)
        found.files.extend(file._replace(path=_below(folder, file.path)) for file in own.files)
        found.left_out.extend(own.left_out)
    return found


def _below(folder: str, path: str) -> str:
    return to_path(f"{folder}/{to_name(path)}") if folder else path


async def _checkpoint(run: RunRecord, wanted: str) -> PodFiles:
    known = len(run.damaged)
    every = await load_checkpoints(run)
    for error in run.damaged[known:]:
        log.warning("%s", one_line(str(error)))
    name = wanted.rstrip("/")
    named = [each for each in every if name in ("latest", each.name, each.name.split("/")[-1])]
    chosen = newest_whole(named)
    if not chosen:
        raise JobtapeError(one_line(_no_checkpoint(run, name, named, every)))
    log.info("The checkpoint is %s%s.", one_line(chosen.name), guess_note(chosen))
    return PodFiles(checkpoint_files(chosen), [])


def guess_note(checkpoint: Checkpoint) -> str:
    return " (a guess: no marker proves that it was finished)" if checkpoint.guess else ""


def _no_checkpoint(
    run: RunRecord, name: str, named: list[Checkpoint], every: list[Checkpoint]
) -> str:
    if named:
        return (
            f"{run.full_name} has no whole checkpoint, only {', '.join(map(str, named[-3:]))}. "
            "`jobtape pull` without --checkpoint gives what there is."
        )
    if every:
        names = ", ".join(dict.fromkeys(each.name for each in every[-10:]))
        return f"{run.full_name} has no checkpoint {name}. Write latest, or one of: {names}."
    earlier = f", or try {run.name}@{run.attempt - 1}" if run.attempt > 1 else ""
    return f"{run.full_name} has no checkpoint. Record it with --checkpoints GLOB{earlier}."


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
        f"{file.path}: it is newer than its manifest, and unchecked." for file in done.unchecked
    ]
    lines += [
        f"{path}: it is a link to what is not stored." for path in done.written if not path.exists()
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
