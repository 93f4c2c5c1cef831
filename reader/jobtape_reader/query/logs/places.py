"""Names a line of a run, or a place in several of its logs, in a form that fits a URL."""

import base64
import zlib
from contextlib import suppress
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_archive.format.logs.pages import Bookmark
from jobtape_reader.query.logs.items import LogOrigin

_LONGEST_CUT = 2**16  # bytes, once it is decompressed


class LogId(NamedTuple):
    pod: str  # its UID
    container: str
    instance: int

    @classmethod
    def of(cls, origin: LogOrigin) -> "LogId":
        return cls(origin.pod.info.uid, origin.container, origin.instance)


class LineId(NamedTuple):
    log: LogId
    bookmark: Bookmark

    def __str__(self) -> str:
        return ",".join(map(str, (*self.log, self.bookmark)))

    @classmethod
    def parse(cls, text: str) -> "LineId":
        log, bookmark = _parsed(text)
        if not bookmark:
            raise _invalid_link(text)
        return cls(log, bookmark)


Cut = dict[LogId, Bookmark | None]
"""A place in each of some logs. None is a log's start."""


def cut_as_text(cut: Cut) -> str:
    text = "\n".join(",".join(map(str, (*log, place or ""))) for log, place in cut.items())
    return base64.urlsafe_b64encode(zlib.compress(text.encode())).decode()


def parse_cut(text: str) -> Cut:
    with suppress(ValueError, zlib.error):
        data = zlib.decompressobj().decompress(base64.urlsafe_b64decode(text), _LONGEST_CUT)
        return dict(map(_parsed, data.decode().splitlines()))
    raise _invalid_link(text)


def _parsed(text: str) -> tuple[LogId, Bookmark | None]:
    with suppress(ValueError):
        pod, container, instance, bookmark = text.rsplit(",", 3)
        return LogId(pod, container, int(instance)), Bookmark.parse(bookmark) if bookmark else None
    raise _invalid_link(text)


def _invalid_link(text: str) -> UsageError:
    return UsageError(f"{text[:100]!r} names no line of a log. Copy the whole link again.")
