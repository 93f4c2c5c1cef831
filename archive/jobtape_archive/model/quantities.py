"""Kubernetes' quantities, such as 250m, 512Mi and 1e3."""

import re
from decimal import Decimal

_UNITS = {"": Decimal(1), "n": Decimal("1e-9"), "u": Decimal("1e-6"), "m": Decimal("1e-3")}
_UNITS |= {unit: Decimal(1000**power) for power, unit in enumerate("kMGTPE", 1)}
_UNITS |= {f"{unit}i": Decimal(1024**power) for power, unit in enumerate("KMGTPE", 1)}
_QUANTITY = re.compile(
    r"\+?((?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,2}$)?)([KMGTPE]i|[numkMGTPE])?", re.ASCII
)


def parse_quantity(value: object) -> Decimal | None:
    """Return the amount in base units, such as bytes or cores, or None if it is no quantity."""
    found = _QUANTITY.fullmatch(str(value).strip())
    return Decimal(found[1]) * _UNITS[found[2] or ""] if found else None
