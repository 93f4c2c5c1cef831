"""Finds when a job last changed its outputs. It blocks, so run it in a thread."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress

# These go on being written while the job hangs.
_NO_PROGRESS = frozenset({"wandb", ".neptune", ".aim"})
_STDERR = 2


def latest_change(outputs: Sequence[str], store_folders: Iterable[str]) -> float:
    """Return the newest ctime in the outputs, or 0. Temporary and excluded files count too."""
    # Our own messages may be redirected to a file there. The job's are counted as its output.
    skipped, latest = {*map(_identity, store_folders), _identity(_STDERR)}, 0.0
    waiting = [path for path in outputs if _identity(path) not in skipped]
    for path in filter(os.path.isfile, waiting):
        with suppress(OSError):
            latest = max(latest, os.stat(path).st_ctime)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                with suppress(OSError):
                    status = entry.stat(follow_symlinks=False)
                    if (status.st_dev, status.st_ino) in skipped:
                        continue
                    if not entry.is_dir(follow_symlinks=False):
                        latest = max(latest, status.st_ctime)
                    elif entry.name not in _NO_PROGRESS:
                        waiting.append(entry.path)
    return latest


def _identity(path: str | int) -> object:
    """Return a path's device and inode, which are equal through any mount."""
    with suppress(OSError):
        status = os.stat(path)
        return status.st_dev, status.st_ino
    return path
