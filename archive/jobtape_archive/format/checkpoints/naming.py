"""Parses checkpoint names: which files belong to one save, and which save is the later one."""

import re

MOST_LINES = 8
"""How many lines of saves (see `line_of`) are kept and restored.

A job that seems to have more is most likely saving into folders with random names.
"""

_NUMBER = re.compile(r"[0-9]{1,30}")
# Shard numbers, such as 00001-of-00004, rank3 and tp0.
_SHARD = re.compile(r"\d+[-_]of[-_]\d+|(?<![a-z])(?:rank|shard|worker|node|gpu|[tpdm]p)[-_=]?\d+")
_ROLE = re.compile(
    r"(?<![a-z])(?:model|weights|params|net|opt|optim|optimizer|sched|scheduler|lr|scaler|ema|rng"
    r"|state|states|dict|meta|metadata|trainer|training|loader|dataloader|config)(?![a-z])"
)
_EXTENSIONS = re.compile(r"(?:\.[a-z_][\w-]*)+$")
# Numbers that are not the step if another number is present: the loss in 100-0.31, and the model's
# size in resnet50-100.
_SCORE = re.compile(r"(?<!\d)\d{1,3}\.\d+(?:e-?\d+)?")
_MODEL = re.compile(r"(?<![a-z])(?!step|iter|epoch|round|stage|fold)[a-z]{3,}\d+(?=.*[-_=]\d)")
# The suffix that Lightning adds to a name that is already taken.
_COPY = re.compile(r"-v\d+(?=\.|$)")
_BEST = re.compile(r"(?<![a-z])best(?![a-z])")


def save_key(name: str) -> str:
    """Return what the files of one save have in common: `ckpt-2.index` and `optim_2.pt` give 2."""
    plain = _SHARD.sub("", name.lower())
    stem = _EXTENSIONS.sub("", plain)
    # In model.ckpt-2.index, the count lies in what looks like an extension.
    counted = _COPY.sub("", stem if _NUMBER.search(stem) else re.sub(r"\.\w+$", "", plain))
    numbers = _NUMBER.findall(_MODEL.sub("", _SCORE.sub("", counted)))
    words = [str(int(number)) for number in numbers] or _SCORE.findall(counted)
    if not words:
        return "-".join(re.findall(r"[^\W_]+", _ROLE.sub("", stem)))
    return "-".join([*words, *_COPY.findall(stem), *_BEST.findall(stem)])


def names_a_role(name: str) -> bool:
    """Tell whether a name says that it is one piece of a save, as `optimizer-5` does."""
    return bool(_ROLE.search(name.lower()) or _SHARD.search(name.lower()))


def common_name(names: list[str]) -> str:
    """Return one name for sibling files: their shared stem if it identifies the save.

    Otherwise return the first name in sorted order.
    """
    first = min(names)
    stems = (first[: end.start()] for end in re.finditer(r"[-_.]|$", first))
    shared = [s for s in stems if all(re.match(rf"{re.escape(s)}([-_.]|$)", n) for n in names)]
    stem = next((stem for stem in shared if save_key(stem) == save_key(first)), "")
    return stem if len(names) > 1 and stem else first


def counters(path: str) -> tuple[int, ...]:
    """Return the numbers in a checkpoint's own name that grow as training goes on."""
    counted = re.match(r"\d+(?:-\d+)*(?=-|$)", save_key(path.rpartition("/")[2]), re.ASCII)
    return tuple(map(int, counted[0].split("-"))) if counted else ()


def series(path: str) -> str:
    """Return the path with its numbers zeroed, which is equal for the saves of one trainer."""
    return re.sub(r"[0-9]+", "0", _COPY.sub("", path))


def is_further(path: str, other: str) -> bool:
    """Tell whether the names show that a save was made at a later step than another."""
    return series(path) == series(other) and counters(path) > counters(other)


def line_of(path: str) -> str:
    """Return the key of a save's line: the group of saves that replace each other.

    An actor's saves do not replace a critic's, nor does a copy of the best replace the last. But
    those of version_1 do replace those of version_0.
    """
    folder = path.lower().rpartition("/")[0]
    line = folder if _SHARD.search(folder) else series(folder)
    return f"{line}/*best" if is_a_best(path) else f"{line}/*"


def is_a_best(path: str) -> bool:
    """Tell whether a save's name marks it as the best so far. Jobs do not resume from those."""
    return bool(_BEST.search(path.lower()))
