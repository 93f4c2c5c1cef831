"""Parses --notify-on, which chooses the changes of a run that are sent."""

import re
from typing import get_args

from jobtape_archive.common.names import nearest
from jobtape_archive.errors import UsageError
from jobtape_archive.model.pods import Status

STATUSES: frozenset[str] = frozenset(get_args(Status))
# Many pods are briefly unschedulable, so that is no problem. One that stays so counts as blocked.
PROBLEMS = frozenset({"failed", "unknown", "blocked", "stalled"})

_MEANINGS = {word: frozenset({word}) for word in (*STATUSES, *PROBLEMS, "resumed")}
_MEANINGS |= {"problems": PROBLEMS, "statuses": STATUSES}


def parse_subscription(lists: list[str]) -> frozenset[str]:
    """Return the changes that these lists name. With no list, they are all the statuses."""
    words = [word for text in lists for word in re.split(r"[,\s]+", text.lower()) if word]
    if lists and not words:
        raise UsageError("--notify-on is empty. Name what to send, such as `problems`.")
    for word in words:
        if word not in _MEANINGS:
            raise UsageError(
                f"--notify-on does not accept {word!r:.40}. Did you mean "
                f"{nearest(word, _MEANINGS)}? It takes {', '.join(sorted(_MEANINGS))}."
            )
    return frozenset().union(*(_MEANINGS[word] for word in words)) or STATUSES
