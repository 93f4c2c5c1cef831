"""Writes results to stdout, which may be a closed pipe or a full disk."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

from jobtape_archive.errors import JobtapeError


@contextmanager
def stdout() -> Iterator[BinaryIO]:
    """Yield stdout as a binary stream. Ignores a closed pipe, and raises other errors as ours."""
    try:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for the flush at exit
        if not isinstance(error, BrokenPipeError):  # after `| head`, all is well
            message = f"Cannot write the output: {error.strerror}. Send it somewhere else."
            raise JobtapeError(message) from error


def show(text: str) -> None:
    with stdout() as stream:
        stream.write(f"{text}\n".encode(errors="replace"))
