"""Finds the key line of a diagnosis in the stored log, so that a page can lead to it."""

import re
from datetime import timedelta
from itertools import islice, takewhile

from jobtape_archive.common.printable import printable
from jobtape_archive.format.logs.stamps import PREFIX
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.logs.listing import logs_of_pods
from jobtape_reader.query.logs.paging import RunLine, pages_of
from jobtape_reader.query.logs.places import LineId
from jobtape_reader.query.logs.query import Query

_ROUNDING = timedelta(microseconds=2)  # the key line's time went through a float
_MOST_OF_ONE_TIME = 10_000  # lines; `run` gives one timestamp to all that it reads at once
_MOST_INSTANCES = 4  # a diagnosis reads only the last ones


def find_key_line(run: RunRecord, why: Why) -> LineId | None:
    """Return the stored line that has the key line's timestamp and resembles it most.

    The two may differ, since the key line is redacted, and has lost its prefixes.
    """
    source, key_line = why.key_line_source, why.key_line
    if not (source and key_line):
        return None
    pods = [pod for pod in run.pods if pod.info.uid == source.uid]
    logs = logs_of_pods(run, pods, Query(containers=[source.container] if source.container else ()))
    candidates = []
    for origin, log in logs[-_MOST_INSTANCES:]:
        stretches = pages_of(origin, log).stretches(source.time - _ROUNDING)
        lines = (line for stretch in stretches for line in stretch.lines())
        of_that_time = takewhile(
            lambda line: (line.bookmark.time or source.time) <= source.time + _ROUNDING, lines
        )
        candidates += [RunLine(origin, line) for line in islice(of_that_time, _MOST_OF_ONE_TIME)]
    words = set(re.findall(r"\w+", key_line))

    def likeness(each: RunLine) -> tuple[bool, int]:
        text = printable(each.line.data[PREFIX:])
        return key_line in text, sum(word in text for word in words)

    return max(reversed(candidates), key=likeness).id if candidates else None
