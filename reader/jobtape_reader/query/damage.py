"""Reports the objects that a command could not read, after it has shown everything else."""

import logging
from collections.abc import Iterable

from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError


def raise_if_damaged(errors: Iterable[JobtapeError]) -> None:
    if messages := _distinct_messages(errors):
        raise JobtapeError(
            "\n  ".join(["These objects could not be read, and were skipped:", *messages])
        )


def warn_of_damage(errors: Iterable[JobtapeError]) -> None:
    for message in _distinct_messages(errors):
        logging.getLogger("jobtape.read.damage").warning("%s", message)


def _distinct_messages(errors: Iterable[JobtapeError]) -> list[str]:
    return list(dict.fromkeys(one_line(str(error)) for error in errors))
