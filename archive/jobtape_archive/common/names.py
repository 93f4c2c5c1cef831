"""Sorts names as people would."""

import re


def natural_key(name: str) -> list[str | int]:
    """Return a sort key that puts worker-2 before worker-10."""
    parts = re.split(r"([0-9]{1,100})", name)  # int() refuses thousands of digits
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]
