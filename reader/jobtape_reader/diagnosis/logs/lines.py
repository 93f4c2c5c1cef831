"""Cleans log lines: strips colours, prefixes and boxes, and unpacks progress bars and JSON."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal, NamedTuple

import orjson

from jobtape_archive.common.printable import printable

Level = Literal["", "info", "warning", "error", "fatal"]

LONGEST_LINE = 1500
_MOST_LINES_OF_A_RECORD = 300


class Printed(NamedTuple):
    """A line as the container printed it."""

    time: float  # in seconds since the epoch
    text: str


class Line(NamedTuple):
    """A clean line. It keeps its indentation and its logger's time and level."""

    number: int  # its place among the clean lines
    time: float
    text: str
    level: Level = ""
    stream: str = ""  # the prefixes that were taken off; they tell a pod's processes apart
    rank: int | None = None
    local_rank: int | None = None  # within the pod, where a launcher gives only that
    redraws: int = 0  # of a progress bar

    @property
    def is_indented(self) -> bool:
        return self.text[:1] in (" ", "\t")


_PREFIX = re.compile(
    r"\[rank ?(?P<torch>\d{1,6})\]: ?"
    r"|\[(?:default|trainer|worker)(?P<local>\d{1,3})\]:"  # torchrun --tee
    r"|\[(?:[\w@.-]{1,60},)(?P<mpi>\d{1,6})\] ?<std(?:out|err)>: ?"  # mpirun --tag-output
    r"|\[(?P<mpich>\d{1,6})\](?:<std(?:out|err)>:| (?!\"))"
    r"| {0,3}(?P<srun>\d{1,4}): (?=\[rank|Traceback|  File |\w+Error|    )"
    r"|\((?:[\w.:<> =-]{0,80} )?pid=\d+[^()]{0,80}\) ?"  # Ray and vLLM
    r"|[a-z][\w.-]{0,60}-\d{1,4}: "  # pdsh, under DeepSpeed
)
_RANK_IN_TEXT = re.compile(
    r"(?:^|[\[(|]|[\]:|-] |[A-Z]{4} +|\d )(?i:(?:global[_ ])?rank)[ =:_-]{0,2}(\d{1,6})\b"
)
_LEVEL_NAME = "(?i:debug|info|warn(?:ing)?|error|fatal|critical)"
_LEVEL = re.compile(
    r"^\[?(?P<letter>[IWEF])\d{3,8} \d\d:|\d: (?P<tensorflow>[IWEF]) \S+:\d+\] "
    r"|(?<![\w=/.-])(?P<word>TRACE|DEBUG|INFO|NOTICE|WARN(?:ING)?|ERR(?:OR)?|SEVERE|FATAL|CRITICAL)"
    r"(?![\w=/])"
    rf"|(?:^|[\[\t])(?P<marked>{_LEVEL_NAME}) *[\]:\t]|\blevel=\"?(?P<field>{_LEVEL_NAME})"
)
_LEVELS: dict[str, Level] = {
    **dict.fromkeys("TDIN", "info"),
    **dict.fromkeys("ES", "error"),
    **dict.fromkeys("FC", "fatal"),
    "W": "warning",
}
_HEAD = 100  # characters in which a logger's level and rank are looked for

_END_OF_A_BAR = re.compile(r"\[[\d:]{4,9}(?:<[\d:?]{1,9})?, [^\]]{1,200}\] *")
_GLUED_ERROR = re.compile(
    r"(?<=[\w%\].)])(?:\[rank\d+\]: ?)?(?:Traceback \(most recent|Fatal Python error)"
    r"|(?<=[\d%\]])(?:ERROR|FATAL|Error|error:|panic:|Killed|Segmentation|[A-Z]\w{1,40}Error:)"
)
_BOX_SIDE = re.compile(r"^(?: {2,8}[|+] | {2,8}\|$|│)")
_BOX_EDGE = re.compile(r"^(?:[╭╰][─ ]*| {2,8}\+[-+]+(?: [\d.]+ -+)?$)")

_LEVEL_FIELDS = ("level", "levelname", "severity", "lvl", "log.level")
_MESSAGE_FIELDS = ("message", "msg", "event", "log", "text")
_ERROR_FIELD = re.compile(r"(?i)err|exc|stack|trace(?!_?id)|cause|reason|code|detail")
_STATUS_FIELDS = ("status", "status_code", "statusCode", "http_status")
_HTTP_ERRORS = range(400, 600)
_NUMBERED_LEVELS = {10: "DEBUG", 20: "DEBUG", 30: "INFO", 40: "WARNING", 50: "ERROR", 60: "FATAL"}


def clean(printed: Iterable[Printed]) -> list[Line]:
    """Return the clean lines. A JSON record, or a bar with an error glued to it, gives several."""
    lines: list[Line] = []
    for time, raw in printed:
        redraws = raw.rstrip("\r").count("\r")
        for part in _unglued(raw if raw.isprintable() else printable(raw), redraws):
            line = _without_prefixes(Line(0, time, part.rstrip(), redraws=redraws))
            for each in _of_record(line) or [line]:
                text = shortened(_without_box(each.text))
                rank = _rank_in(text) if each.rank is None else each.rank
                level = each.level or _level_in(text)
                lines.append(each._replace(number=len(lines), text=text, level=level, rank=rank))
            redraws = 0
    return lines


def shortened(text: str) -> str:
    """Cut the middle out of a long line. Its start names the error, and a root cause comes last."""
    kept = LONGEST_LINE // 3
    return text if len(text) <= LONGEST_LINE else f"{text[:kept]} [...] {text[-kept:]}"


def _unglued(text: str, redraws: int) -> list[str]:
    """Split a progress bar from the text that was printed after it without a newline."""
    if (redraws or "%|" in text) and (bar := _END_OF_A_BAR.search(text)):
        return [text[: bar.end()], text[bar.end() :]] if text[bar.end() :] else [text]
    may_be_glued = redraws or ("Traceback (" in text and not text.startswith(("{", "[")))
    if may_be_glued and (glued := _GLUED_ERROR.search(text)):
        return [text[: glued.start()], text[glued.start() :]]
    return [text]


def _without_prefixes(line: Line) -> Line:
    end, rank, local_rank = 0, None, None
    while end < _HEAD * 2 and (prefix := _PREFIX.match(line.text, end)):
        end = prefix.end()
        if prefix.lastgroup == "local":
            local_rank = int(prefix["local"])
        elif prefix.lastgroup:
            rank = int(prefix[prefix.lastgroup])
    if not end:
        return line
    stream = line.text[:end].strip()
    rank = _rank_in(stream.replace(" rank=", " [rank=")) if rank is None else rank
    return line._replace(text=line.text[end:], stream=stream, rank=rank, local_rank=local_rank)


def _without_box(text: str) -> str:
    """Take off the frame that rich draws, or Python around a group of exceptions."""
    if edge := _BOX_EDGE.match(text):
        return text[edge.end() :].rstrip("─╮╯ ")
    if side := _BOX_SIDE.match(text):
        return f" {text[1:].rstrip('│ ')}" if side[0] == "│" else text[side.end() :]
    return text


def _rank_in(text: str) -> int | None:
    head = text[:_HEAD]
    named = "ank" in head or "ANK" in head
    return int(found[1]) if named and (found := _RANK_IN_TEXT.search(head)) else None


def _level_in(text: str) -> Level:
    found = _LEVEL.search(text[:_HEAD])
    if not (found and found.lastgroup):
        return ""
    is_from_git = found[0] == "fatal:"  # which ends only one command of a script
    return "error" if is_from_git else _LEVELS[found[found.lastgroup][0].upper()]


def _of_record(line: Line) -> list[Line] | None:
    """Return the message and the traceback that a JSON log record holds, line by line."""
    record = None
    if line.text.startswith('{"') and line.text.endswith("}"):
        with suppress(orjson.JSONDecodeError):
            record = orjson.loads(line.text)
    if not record:
        return None
    message = next((record[x] for x in _MESSAGE_FIELDS if isinstance(record.get(x), str)), "")
    details = [text for x in record if _ERROR_FIELD.search(x) for text in _texts_in(record[x])]
    named = next((record[field] for field in _LEVEL_FIELDS if field in record), "")
    name = _NUMBERED_LEVELS.get(named, "") if isinstance(named, int) else str(named).upper()
    level = _LEVELS.get(name[:1], "fatal" if name == "PANIC" else "")
    if not details and (level in ("", "info") or not message):
        return [line._replace(level=level or "info")]  # its fields show its progress
    details += [f"status {record[x]}" for x in _STATUS_FIELDS if record.get(x) in _HTTP_ERRORS]
    head = ": ".join(filter(None, [message, *(x for x in details if "\n" not in x)]))
    whole = "\n".join([head, *(x for x in details if "\n" in x)])
    first, *rest = printable(whole).split("\n")
    if isinstance(rank := record.get("rank"), int):
        line = line._replace(rank=rank)
    kept = [line._replace(text=text) for text in rest[-_MOST_LINES_OF_A_RECORD:]]
    return [line._replace(text=first, level=level), *kept]


def _texts_in(value: Any) -> Iterator[str]:
    inner = value.values() if isinstance(value, dict) else [value]
    if isinstance(value, list):
        inner = ["\n".join(each.rstrip("\n") for each in value if isinstance(each, str))]
    return (text for text in inner if isinstance(text, str) and text)
