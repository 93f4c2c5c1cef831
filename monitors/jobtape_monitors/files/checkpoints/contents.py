"""Reads both ends of a file to tell whether it is truncated. Its functions block.

Most trainers' files are zip archives, and some markers are JSON that is written in place.
"""

import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from typing import BinaryIO, Literal

from jobtape_monitors.files.checkpoints.file_set import FileSet

State = Literal["whole", "cut", "unknown"]

_MAY_BE_A_ZIP = (".pt", ".pth", ".ckpt", ".bin", ".keras", ".npz", ".zip", ".pt.tar", ".pth.tar")
_ZIP_START = b"PK\x03\x04"
_TAIL = 256
# A brace that is indented on a line of its own closes an inner object.
_JSON_END = re.compile(rb"(?:^|\S[ \t]*|\n)\}\s*\Z")


def zip_state(found: FileSet, local: Callable[[str], str]) -> State:
    """Return `cut` if any of its files is a truncated zip, and `whole` if all are complete zips."""
    states = {
        file_state(local(path))
        if path.endswith(_MAY_BE_A_ZIP) and stat.S_ISREG(file.mode)
        else None
        for path, file in found.files.items()
    }
    return "cut" if "cut" in states else "whole" if states == {"whole"} else "unknown"


def file_state(local: str) -> State:
    """Tell whether a zip archive or a .json object is complete. Any other file is `unknown`."""
    flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
    with suppress(OSError), open(os.open(local, flags), "rb") as file:
        start = file.read(len(_ZIP_START))
        if start == _ZIP_START:
            return "whole" if _is_a_whole_zip(file) else "cut"
        if start.startswith(b"{") and local.endswith(".json"):
            file.seek(max(file.seek(0, os.SEEK_END) - _TAIL, 0))
            return "whole" if _JSON_END.search(file.read(_TAIL)) else "cut"
    return "unknown"


def _is_a_whole_zip(file: BinaryIO) -> bool:
    import zipfile  # a sidecar with no checkpoints need not load it

    with suppress(zipfile.BadZipFile):
        return zipfile.is_zipfile(file)
    return False
