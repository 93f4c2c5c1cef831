"""Reads a manifest or a config file that the user names."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from jobtape.injection.stream import File
from jobtape.injection.yaml.documents import MAX_BYTES
from jobtape_archive.errors import UsageError


def read_file(path: os.PathLike[str], what: str = "a manifest file") -> File:
    """Read a file, or stdin for `-`. Reading stops one byte past the size limit."""
    if os.fspath(path) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise UsageError(f"There is no input. Give the path of {what}, or pipe one to stdin.")
        return File("stdin", sys.stdin.buffer.read(MAX_BYTES + 1))
    try:
        with open(path, "rb") as file:
            return File(os.fspath(path), file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UsageError(
            f"Cannot read {path}: {error.strerror}. Give the path of {what}."
        ) from None


def read_manifests(paths: Sequence[os.PathLike[str]] | None) -> list[File]:
    """Read these files, or stdin if there are none."""
    return [read_file(path) for path in paths or [Path("-")]]
