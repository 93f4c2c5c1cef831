"""What a replica is called, what part it plays, and which pods stand for it in turn."""

import re
from collections.abc import Sequence


def checkpoint_writers(
    replica: str, replicas: Sequence[str], chosen: str | None, *, shared: bool
) -> list[str]:
    """Return the replicas whose parts make a checkpoint whole.

    `chosen` is `all`, a replica's name, or None for the first. Where the `replicas` are not known,
    the first is taken to be index 0 of this one's type.
    """
    first = replicas[0] if replicas else re.sub(r"-\d+$", "-0", replica)
    if chosen == "all" and not shared:
        return list(replicas) or [replica]
    return [first if chosen in (None, "all") else str(chosen)]
