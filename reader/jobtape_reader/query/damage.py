"""Names the objects that a reader could not read, once it has shown the rest."""

import logging
from collections.abc import Iterable

from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import JobtapeError
from jobtape_archive.store.errors import DamagedObjectError


def raise_if_damaged(errors: Iterable[DamagedObjectError]) -> None:
    if messages := list(dict.fromkeys(one_line(str(error)) for error in errors)):
        raise JobtapeError(
            "\n  ".join(["These objects could not be read, and were skipped:", *messages])
        )


def warn_of_damage(errors: Iterable[DamagedObjectError]) -> None:
    for error in errors:
        logging.getLogger("jobtape.read.damage").warning("%s", one_line(str(error)))
