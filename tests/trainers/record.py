"""Records each library's file operations during three saves, with strace.

`make record-trainers` runs this. tests/support/replay.py defines the lines that it writes.
"""

import ast
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.environment import isolate
from tests.support.replay import RECORDINGS
from tests.trainers.libraries import LIBRARIES, command, environment, python

_WRITES = ("write", "pwrite64", "writev", "pwritev", "sendfile")
_BY_PATH = {"mkdir": "mkdir", "rmdir": "rmdir", "unlink": "delete", "rename": "rename"}
_CALLS = [*_WRITES, "/^(open|mkdir|rmdir|unlink|rename|link|symlink|copy_file_range|ftruncate)"]
_WITH_TEXT = ("latest", "checkpoint", "_CHECKPOINT_METADATA")  # what is read, up to a first dot
_STRING = r'"(?:[^"\\]|\\.)*"'


def trace(trainer, folder):
    """Return the calls that succeeded, as (name, arguments, result), in the order of their ends."""
    strace = ["strace", "-f", "--seccomp-bpf", "-y", "-s2000", "-o", folder / "trace"]
    # As in a pod, the outputs are another volume than the temporary folder, so a move is a copy.
    with tempfile.TemporaryDirectory(dir="/dev/shm") as elsewhere:
        words = [*strace, f"--trace={','.join(_CALLS)}", *command(trainer)]
        subprocess.run(words, cwd=folder, env=environment(STEPS="13", TMPDIR=elsewhere), check=True)
    begun = {}
    for line in (folder / "trace").read_text().splitlines():
        thread, call = line.split(maxsplit=1)
        if call.endswith(" <unfinished ...>"):
            begun[thread] = call.removesuffix(" <unfinished ...>")
            continue
        if call.startswith("<..."):
            call = begun.pop(thread) + call.partition("resumed>")[2]
        if found := re.fullmatch(r"(\w+)\((.*)\) += (\d+)(?:<.*)?", call):
            yield found[1], found[2], int(found[3])


def operation(name, arguments, result, folder):
    """Return a call as a line of the recording, or None if it changes nothing in ./out."""
    if found := re.search(r"probe saved (\d+)", arguments):
        return ["saved", int(found[1])] if arguments.startswith("1<") else None
    by_descriptor = name in (*_WRITES, "copy_file_range", "ftruncate")
    if by_descriptor:
        paths = re.findall(r"\d<(/[^>]*)>", arguments)[: 2 if name == "copy_file_range" else 1]
    else:
        named = re.findall(rf"(?:<([^>]*)>, )?({_STRING})", arguments)
        paths = [os.path.join(folder, base, ast.literal_eval(path)) for base, path in named]
    inside = [os.path.relpath(path, folder / "out") for path in paths]
    if all(path == "." or path.startswith("..") for path in inside):
        return None
    if name in _WRITES:
        if Path(inside[0]).name.partition(".")[0] in _WITH_TEXT:
            return ["write", inside[0], ast.literal_eval(re.search(_STRING, arguments)[0])]
        return ["write", inside[0], result] if result else None
    if name == "ftruncate":
        return ["resize", inside[0], int(arguments.rpartition(" ")[2])]
    if name.startswith("open"):
        is_new = "O_TRUNC" in arguments or "O_EXCL" in arguments
        return ["create" if is_new else "open", *inside] if "O_CREAT" in arguments else None
    verb = "rmdir" if "AT_REMOVEDIR" in arguments else _BY_PATH[re.sub("at2?$", "", name)]
    return [verb, *inside]


def record(trainer):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch).resolve()
        found = [operation(*call, folder) for call in trace(trainer, folder)]
    lines = []
    for line in filter(None, found):
        if line[0] == "write" and lines and lines[-1][:2] == line[:2]:
            lines[-1][2] += line[2]
        else:
            lines.append(line)
    last_save = max(index for index, line in enumerate(lines) if line == ["saved", 12])
    ask = f"import importlib.metadata as m; print(m.version({LIBRARIES[trainer]!r}))"
    version = subprocess.check_output([python(), "-c", ask], text=True).strip()
    text = "".join(f"{json.dumps(line)}\n" for line in lines[: last_save + 1])
    text = text.replace(os.uname().nodename, "host")
    assert scratch not in text
    heading = f"# Recorded from {LIBRARIES[trainer]} {version} by `make record-trainers`.\n"
    (RECORDINGS / f"{trainer}.txt").write_text(heading + text)


if __name__ == "__main__":
    isolate()
    for name in sys.argv[1:] or LIBRARIES:
        record(name)
