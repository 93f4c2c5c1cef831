"""Notices the files of a known trainer that the flags leave out of the checkpoints."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase, translate

from jobtape_archive.model.trainers import TRAINERS, Layout
from jobtape_monitors.files.checkpoints.file_set import FileSet

_SIGNATURES = [(name, glob) for name, trainer in TRAINERS.items() for glob in trainer.signature]
_ANY_SIGNATURE = re.compile("|".join(translate(glob.split("/")[-1]) for _, glob in _SIGNATURES))
_MOST_EXAMPLES = 20


class Lookalikes:
    """Keeps examples of ordinary files that a trainer would need to resume."""

    def __init__(self, layout: Layout) -> None:
        self._examples: dict[tuple[str, str], list[str]] = {}  # by trainer and glob
        self._in_use = [name for name, row in TRAINERS.items() if _finds_alike(row.layout, layout)]

    def notice(self, prefix: str, ordinary_names: Iterable[str]) -> None:
        for name in filter(_ANY_SIGNATURE.match, ordinary_names):
            for trainer, glob in _SIGNATURES:
                examples = self._examples.setdefault((trainer, glob), [])
                is_new = len(examples) < _MOST_EXAMPLES and prefix + name not in examples
                if is_new and _matches(prefix + name, glob):
                    examples.append(prefix + name)

    def warning(self, sets: list[FileSet]) -> str | None:
        """Return a warning if the detected trainer could not resume from these checkpoints."""
        held = [p for found in sets for p in (*found.files, *(q.path for q in found.pointers))]
        for name, trainer in TRAINERS.items():
            examples = [self._examples.get((name, glob), []) for glob in trainer.signature]
            holds = [any(_matches(path, glob) for path in held) for glob in trainer.signature]
            if all(holds):
                return None
            if name in self._in_use or not (examples[0] or holds[0]):
                continue
            # Beside good checkpoints, a file elsewhere is more likely a model to start from.
            left_out = (path for paths in examples for path in paths if _is_near(path, sets))
            if example := next(left_out, None):
                return (
                    f"WARNING: {example} looks like a checkpoint file of {name}, but the current "
                    "flags do not store it as part of a checkpoint, so the job would not resume. "
                    f"Use --trainer {name} --restore, and remove any other flag that selects "
                    "checkpoints."
                )
        return None


def _finds_alike(one: Layout, other: Layout) -> bool:
    return (list(one.names), list(one.contains)) == (list(other.names), list(other.contains))


def _matches(path: str, glob: str) -> bool:
    return fnmatchcase("/".join(path.split("/")[-1 - glob.count("/") :]), glob)


def _is_near(path: str, sets: list[FileSet]) -> bool:
    folder = path[: path.rfind("/") + 1]
    return not sets or any(found.name.startswith(folder) for found in sets)
