"""How a file's name is written in a manifest, and the key that its bytes get."""

import hashlib
import os
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote_to_bytes

from jobtape_archive.store.client import Store

_LONGEST = 500  # bytes; a key has 1,024, and the store's prefix and the pod need the rest
_UNSAFE = re.compile(r"^/|[\x00-\x1f\x7f-\x9f\\\ufffe\uffff]|[. ](/|$)")


def to_path(name: str) -> str:
    """Turn a name from the file system into text that JSON can hold."""
    raw = os.fsencode(name)
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return f"/{quote(raw)}"


def to_name(path: str) -> str:
    """Reverse `to_path`. An archive can hold anything, so check the result before use."""
    escaped = path.startswith("/") and "%" in path
    return os.fsdecode(unquote_to_bytes(path[1:]) if escaped else path.encode())


def below(folder: str, path: str) -> str:
    """Return the manifest path of `path` inside `folder`. An empty folder changes nothing."""
    return to_path(f"{folder}/{to_name(path)}") if folder else path


def parents(path: str) -> Iterator[str]:
    """Yield the folders that a path lies in, the innermost first."""
    while path := path.rpartition("/")[0]:
        yield path


def mirror_key(pod: str, path: str, *, unsettled: bool = False) -> str:
    """Return the key of a mirrored file. A path that is unfit for a key is hashed."""
    return _key_in(f"{pod}/{'unsettled' if unsettled else 'outputs'}", path)


def piece_key(pod: str, path: str, offset: int, *, unsettled: bool = False) -> str:
    """Return the key of the piece that begins at an offset. Keys sort in the file's order."""
    folder = f"{pod}/{'unsettled-pieces' if unsettled else 'pieces'}"
    return f"{_key_in(folder, path)}/{offset:015d}"


async def piece_keys(store: Store, pod: str) -> set[str]:
    """Return the keys of all the pieces that are in the store."""
    folders = ("pieces", "pieces-odd", "unsettled-pieces", "unsettled-pieces-odd")
    return {entry.key for name in folders for entry in await store.walk(f"{pod}/{name}")}


async def mirror_sizes(store: Store, pod: str) -> dict[str, int]:
    """Return the size of each object in the mirror, by key."""
    folders = ("outputs", "outputs-odd", "unsettled", "unsettled-odd")
    return {key: size for name in folders for key, size in await store.walk(f"{pod}/{name}")}


def checkpoints_folder(pod: str) -> str:
    return f"{pod}/checkpoints"


def checkpoint_key(pod: str, name: str, generation: str, path: str) -> str:
    if _is_unfit_for_a_key(path):
        return f"{checkpoints_folder(pod)}/_/{generation}/{_digest(path)}"
    is_inside = path.startswith(f"{name}/")  # otherwise it is a sibling of `name`, or `name` itself
    inner = path[len(name) + 1 :] if is_inside else path[name.rfind("/") + 1 :]
    return f"{checkpoints_folder(pod)}/{name}/{generation}/{inner}"


def manifests_folder(pod: str) -> str:
    return f"{pod}/manifests"


def _key_in(folder: str, path: str) -> str:
    return f"{folder}-odd/{_digest(path)}" if _is_unfit_for_a_key(path) else f"{folder}/{path}"


def _is_unfit_for_a_key(path: str) -> bool:
    return len(path.encode()) > _LONGEST or bool(_UNSAFE.search(path))


def _digest(path: str) -> str:
    return hashlib.sha256(path.encode()).hexdigest()
