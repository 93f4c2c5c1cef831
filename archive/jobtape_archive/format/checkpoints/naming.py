"""What the names of checkpoints tell: which files make one save, and which save is further on."""

import re

_NUMBER = re.compile(r"[0-9]{1,30}")
_SHARD = re.compile(
    r"\d+[-_]of[-_]\d+|(?<![a-z])(?:rank|shard|part|worker|node|host|proc|gpu|[tpdme]p|r)[-_=]?\d+"
)
_EXTENSIONS = re.compile(r"(?:\.[a-z_][\w-]*)+$")
_SCORE = re.compile(r"\d+\.\d+(?:e-?\d+)?")
_COPY = re.compile(r"-v\d+(?=\.|$)")  # Lightning's way round a name that is taken
# The 50 of resnet50 counts nothing, but that of step50 does.
_COUNTER = re.compile(r"(?:(?<![a-z0-9])|step|iter|iteration|epoch|ckpt|checkpoint)(\d{1,30})")
_ROLE = re.compile(
    r"(?<![a-z])(?:model|weights|params|net|opt|optim|optimizer|sched|scheduler|lr|scaler|ema|rng"
    r"|state|states|dict|meta|metadata|trainer|training|loader|dataloader)(?![a-z])"
)


def save_key(name: str) -> str:
    """Return what the files of one save have in common: `ckpt-2.index` and `optim_2.pt` give 2."""
    plain = _SCORE.sub("", _SHARD.sub("", name.lower()))
    stem = _EXTENSIONS.sub("", plain)
    # In model.ckpt-2.index, the count lies in what looks like an extension.
    counted = _COPY.sub("", stem if _NUMBER.search(stem) else re.sub(r"\.\w+$", "", plain))
    if numbers := _COUNTER.findall(counted) or _NUMBER.findall(counted):
        return "-".join([*(str(int(number)) for number in numbers), *_COPY.findall(stem)])
    return "-".join(re.findall(r"[^\W_]+", _ROLE.sub("", stem)))


def names_a_role(name: str) -> bool:
    """Tell whether a name says that it is one piece of a save, as `optimizer-5` does."""
    return bool(_ROLE.search(name.lower()) or _SHARD.search(name.lower()))


def common_name(names: list[str]) -> str:
    """Return what to call sibling files: their stem if that tells the save, or else the first."""
    first = min(names)
    stems = (first[: end.start()] for end in re.finditer(r"[-_.]|$", first))
    shared = [s for s in stems if all(re.match(rf"{re.escape(s)}([-_.]|$)", n) for n in names)]
    stem = next((stem for stem in shared if save_key(stem) == save_key(first)), "")
    return stem if len(names) > 1 and stem else first


def counters(path: str) -> tuple[int, ...]:
    """Return the numbers in a checkpoint's own name that grow as training goes on."""
    key = save_key(path.rpartition("/")[2])
    counted = _COPY.sub("", key).rstrip("-")
    return tuple(map(int, counted.split("-"))) if re.fullmatch(r"[0-9-]+", counted) else ()


def series(path: str) -> str:
    """Return what the names of one trainer's saves have in common."""
    return re.sub(r"[0-9]+", "0", _COPY.sub("", path))


def is_further(path: str, other: str) -> bool:
    """Tell whether the names show that a save was made at a later step than another."""
    return series(path) == series(other) and counters(path) > counters(other)
