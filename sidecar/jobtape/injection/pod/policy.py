"""What a namespace's LimitRanges demand of a container, and the sidecar's size under them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.quantities import parse_quantity

NAMES, SIDES = ("cpu", "memory"), ("requests", "limits")
LEAST_MEMORY = "128Mi"  # with less, a sidecar can be OOM-killed when it uploads a large file

Amounts = dict[str, Decimal]

_ZERO = Decimal(0)
_MEBIBYTE = 2**20
_LEAST = {"cpu": Decimal("0.01"), "memory": Decimal(128 * _MEBIBYTE)}


@dataclass
class Policy:
    """The strictest value of each LimitRange rule, by resource. An empty Policy allows anything."""

    default_limit: Amounts = field(default_factory=dict)
    default_request: Amounts = field(default_factory=dict)
    least: Amounts = field(default_factory=dict)
    most: Amounts = field(default_factory=dict)
    most_per_pod: Amounts = field(default_factory=dict)
    most_limit_per_request: Amounts = field(default_factory=dict)

    @classmethod
    def of(cls, limit_ranges: Iterable[Json]) -> "Policy":
        """Read LimitRanges as the API server gives them, with their own defaults filled in."""
        policy = cls()
        rules = {
            ("Container", "default"): (policy.default_limit, max),
            ("Container", "defaultRequest"): (policy.default_request, max),
            ("Container", "min"): (policy.least, max),
            ("Container", "max"): (policy.most, min),
            ("Container", "maxLimitRequestRatio"): (policy.most_limit_per_request, min),
            ("Pod", "max"): (policy.most_per_pod, min),
            ("Pod", "maxLimitRequestRatio"): (policy.most_limit_per_request, min),
        }
        for item in (x for each in limit_ranges for x in dig(each, "spec", "limits") or []):
            for (scope, key), (amounts, stricter) in rules.items():
                for name in NAMES if item.get("type") == scope else ():
                    if amount := parse_quantity(dig(item, key, name)):
                        amounts[name] = stricter(amount, amounts.get(name, amount))
        return policy

    def limits(self, name: str) -> bool:
        """Tell whether a container without this limit would get a default, or be rejected."""
        rules = (self.default_limit, self.most, self.most_per_pod, self.most_limit_per_request)
        return any(name in rule for rule in rules)

    def fit(self, resources: Json, job_limits: Amounts, chosen: object) -> Json:
        """Return the sidecar's resources within the rules. What the user has `chosen` stays.

        Raises UsageError if they leave too little for a sidecar to work.
        """
        fitted = {side: dict(amounts) for side, amounts in resources.items()}
        for name in NAMES:
            if not any(dig(chosen, side, name) for side in SIDES):
                asked = [parse_quantity(dig(resources, side, name)) or _ZERO for side in SIDES]
                allowed = self._within_bounds(name, asked[0], asked[1], job_limits)
                for side, before, after in zip(SIDES, asked, allowed, strict=True):
                    if after != before:
                        fitted[side][name] = _spell(name, after)
        return fitted

    def _within_bounds(
        self, name: str, request: Decimal, limit: Decimal, job_limits: Amounts
    ) -> tuple[Decimal, Decimal]:
        """Return the nearest allowed request and limit. Zero means that the value is not set."""
        least, ratio = self.least.get(name, _ZERO), self.most_limit_per_request.get(name)
        limit = limit and max(min(limit, self._room(name, job_limits)), least)
        request = request and max(request, least, limit / ratio if ratio else _ZERO)
        return min(request, limit or request), limit

    def _room(self, name: str, job_limits: Amounts) -> Decimal:
        unbounded = Decimal("Infinity")
        left_in_pod = self.most_per_pod.get(name, unbounded) - job_limits[name]
        room = min(self.most.get(name, unbounded), left_in_pod)
        if room < _LEAST[name]:
            raise UsageError(
                f"A LimitRange leaves the sidecar {_spell(name, max(room, _ZERO))} of {name}, but "
                f"it needs {_spell(name, _LEAST[name])}. Ask an administrator to raise the "
                "LimitRange's `max`, or record the job with a collector."
            )
        return room


def _spell(name: str, amount: Decimal) -> str:
    if name == "cpu":
        return f"{math.ceil(amount * 1000)}m"
    mebibytes, rest = divmod(math.ceil(amount), _MEBIBYTE)
    return str(math.ceil(amount)) if rest else f"{mebibytes}Mi"
