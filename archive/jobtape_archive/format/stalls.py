"""What is stored at a stall: the run's notice of it, and each pod's stacks."""

from datetime import datetime

import msgspec

from jobtape_archive.format.compressed import SUFFIX
from jobtape_archive.model.document import Document
from jobtape_archive.model.progress import Stall


class StallNotice(Document, kw_only=True):
    """stall.json: a run's latest stall. It informs the recorders of ranks that never print."""

    submission: str
    stall: Stall


class Frame(msgspec.Struct, kw_only=True, frozen=True):
    file: str
    line: int
    function: str
    code: str = ""


class Thread(msgspec.Struct, kw_only=True, omit_defaults=True):
    name: str
    frames: list[Frame]  # the innermost last


class Process(msgspec.Struct, kw_only=True, omit_defaults=True):
    pid: int
    parent: int
    container: str
    command: str
    rank: int | None = None
    local_rank: int | None = None
    threads: list[Thread] = []  # the main one first
    problem: str = ""  # why it has no stacks, with the remedy


class Stacks(Document, kw_only=True):
    """The Python processes of one pod, at one time."""

    time: datetime
    processes: list[Process] = []


def notice_key(namespace: str, run: str) -> str:
    return f"{namespace}/{run}/stall.json"


def stacks_key(pod_folder: str, time: datetime) -> str:
    return f"{pod_folder}/stacks/{time:%Y%m%dT%H%M%SZ}{SUFFIX}"
