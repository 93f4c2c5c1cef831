"""Numbers of bytes, in the units of a pod's spec."""

import math

_UNITS = ("B", "Ki", "Mi", "Gi", "Ti", "Pi")


def format_size(size: float) -> str:
    """Return a size such as 512Mi or 1.5Gi."""
    power = min(int(math.log2(max(size, 1)) // 10), len(_UNITS) - 1)
    number = size / 1024**power
    return f"{round(number, 1 if number < 100 else 0):g}{_UNITS[power]}"


def round_up_size(size: float) -> int:
    """Return the next size that one would write as a limit: 384Mi, 1.5Gi or 20Gi."""
    step = 2 ** max(int(math.log2(max(size, 1))) - 2, 24)
    step = max(step, 2**29) if size > 2**30 else step
    return int(math.ceil(size / step) * step)
