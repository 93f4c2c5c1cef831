"""Replays a trainer's recorded file operations in a folder.

A recording has a JSON list on each line: `mkdir`, `rmdir`, `create` (empty), `open` (create if
absent), `delete` or `rename` with paths; `resize` with a path and a size; `write` with a path and a
size or a text; or `saved` with the step whose save the library has just finished.
"""

import io
import json
import os
import zipfile
from collections import defaultdict
from itertools import pairwise

from tests.support.environment import ROOT

RECORDINGS = ROOT / "tests/trainers/recordings"

_ZIPS = (".pt", ".pth", ".ckpt", ".bin")  # what torch.save writes
_ZIP_RECORDS = 130  # bytes, in an archive of one member


def load(name):
    """Return a recording's operations. A write has an offset and bytes; a file's last is halved."""
    text = (RECORDINGS / f"{name}.txt").read_text()
    lines = [json.loads(line) for line in text.splitlines() if not line.startswith("#")]
    lines = [a for a, b in pairwise([*lines, None]) if a != b or a[0] != "open"]
    created, writes = {}, defaultdict(list)  # each life of a file, by the line that began it
    for number, (verb, path, *_) in enumerate(lines):
        if verb == "create" or (verb == "open" and path not in created):
            created[path] = number
        elif verb == "write":
            writes[created[path]].append(lines[number])
        elif verb in ("rename", "delete"):
            created.pop(path, None)
    for number, its_lines in writes.items():
        _fill_in(its_lines, number)
    last = {id(its_lines[-1]) for its_lines in writes.values()}
    return [op for line in lines for op in (_halves(*line) if id(line) in last else [tuple(line)])]


def apply(folder, verb, path, *rest):
    """Carry out one operation."""
    if verb in ("create", "open"):
        open(folder / path, "wb" if verb == "create" else "ab").close()
    elif verb == "write":
        with open(folder / path, "r+b") as file:
            file.seek(rest[0])
            file.write(rest[1])
    elif verb == "resize":
        os.truncate(folder / path, *rest)
    elif verb == "rename":
        (folder / path).rename(folder / rest[0])
    elif verb != "saved":
        getattr(folder / path, "unlink" if verb == "delete" else verb)()


def _fill_in(writes, number):
    """Give the writes of one life of a file their offsets and bytes."""
    _, path, first = writes[0]
    if isinstance(first, str):
        sizes = [len(line[2].encode()) for line in writes]
        content = io.BytesIO("".join(line[2] for line in writes).encode())
    else:
        sizes = [line[2] for line in writes]
        content = io.BytesIO(_content(path, number, sum(sizes)))
    for line, size in zip(writes, [*sizes[:-1], -1], strict=True):
        line[2:] = content.tell(), content.read(size)


def _content(path, number, size):
    """Return bytes that no other life of a file has."""
    is_zip = path.endswith(_ZIPS)
    size = max(size - _ZIP_RECORDS, 8) if is_zip else size
    data = (b"%d " % number * size)[:size]
    if path.endswith(".json"):
        return json.dumps({"text": data[14:].decode() or str(number)}, indent=1).encode()
    if not is_zip:
        return data
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("archive/data.pkl"), data)
    return buffer.getvalue()


def _halves(verb, *rest):
    if len(rest[2]) < 2:
        return [(verb, *rest)]
    path, offset, data = rest
    half = len(data) // 2
    return [(verb, path, offset, data[:half]), (verb, path, offset + half, data[half:])]
