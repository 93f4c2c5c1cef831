"""Looks at the ends of zip archives, which is what most trainers' files are. It blocks."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import Literal

from jobtape_monitors.files.checkpoints.file_set import FileSet

ZipState = Literal["whole", "cut", "unknown"]

_MAY_BE_A_ZIP = (".pt", ".pth", ".ckpt", ".bin", ".keras", ".npz", ".zip", ".pt.tar", ".pth.tar")
_START = b"PK\x03\x04"


def zip_state(found: FileSet, local: Callable[[str], str]) -> ZipState:
    """Return `cut` if one of its files is a zip with no end, and `whole` if all are whole zips."""
    states = {
        _state(local(path)) if path.endswith(_MAY_BE_A_ZIP) and stat.S_ISREG(file.mode) else None
        for path, file in found.files.items()
    }
    return "cut" if "cut" in states else "whole" if states == {"whole"} else "unknown"


def _state(local: str) -> ZipState:
    import zipfile  # a sidecar with no checkpoints need not load it

    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError, zipfile.BadZipFile), open(os.open(local, flags), "rb") as file:
        if file.read(len(_START)) == _START:
            return "whole" if zipfile.is_zipfile(file) else "cut"
    return "unknown"
