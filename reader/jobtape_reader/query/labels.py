"""The labels of a run, and the selectors that choose runs by them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import msgspec

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import UsageError
from jobtape_archive.format.objects.batches import first_batch
from jobtape_archive.model.fields import dig
from jobtape_reader.query.catalog import PodRecord, RunRecord

_KEY, _VALUE = r"(?P<key>[\w./-]+)", r"[\w.-]*"
_TERMS = (
    re.compile(rf"(?P<operator>!?)\s*{_KEY}(?P<values>)"),
    re.compile(rf"{_KEY}\s*(?P<operator>==?|!=)\s*(?P<values>{_VALUE})"),
    re.compile(rf"{_KEY}\s+(?P<operator>in|notin)\s*\((?P<values>[\w.,\s-]+)\)"),
)
_TERM = re.compile(r"(?:[^,(]+|\([^)]*\)?)+")
_LONGEST_SELECTOR = 4096


class Requirement(NamedTuple):
    key: str
    values: frozenset[str] | None  # None for any
    is_negated: bool

    def holds(self, labels: Mapping[str, str]) -> bool:
        has_it = self.key in labels and (self.values is None or labels[self.key] in self.values)
        return has_it != self.is_negated


def parse_selector(text: str) -> list[Requirement]:
    """Parse a label selector as kubectl takes it. Raises UsageError."""
    if not isinstance(text, str):
        raise UsageError(
            f"A label selector must be a string, such as 'team=vision', not {text!r:.80}."
        )
    if len(text) > _LONGEST_SELECTOR:
        raise UsageError(f"The selector is over {_LONGEST_SELECTOR} characters. Shorten it.")
    return [_requirement(term.strip()) for term in _TERM.findall(text) if term.strip()]


def _requirement(term: str) -> Requirement:
    if not (found := next(filter(None, (form.fullmatch(term) for form in _TERMS)), None)):
        raise UsageError(
            f"{term!r:.80} is not a label selector. Write one such as team=vision, "
            "team!=vision, 'team in (vision,speech)', team or '!team', with commas between them."
        )
    values = frozenset(value.strip() for value in found["values"].split(","))
    operator = found["operator"]
    is_negated = operator in ("!", "!=", "notin")
    return Requirement(found["key"], None if operator in ("", "!") else values, is_negated)


def recorded_labels(run: RunRecord) -> dict[str, str] | None:
    """Return the labels that all the run's pods share, including their owners' labels.

    Returns None if no writer's file has labels.
    """
    known = [labels for pod in run.pods if (labels := _in_its_writers(pod)) is not None]
    return _shared(known) if known else None


async def read_labels(run: RunRecord) -> dict[str, str]:
    """Return the labels from the stored objects of its first pod and its last."""

    async def of_pod(pod: PodRecord) -> dict[str, str] | None:
        batch = await first_batch(run.store, pod.info.folder)
        labels: dict[str, str] = {}
        for version in sorted(batch.versions if batch else (), key=lambda x: x.role == "pod"):
            if version.role != "service":
                labels |= dig(msgspec.json.decode(version.object), "metadata", "labels") or {}
        return labels if batch else None

    found = await in_parallel(of_pod, run.pods[:1] + run.pods[1:][-1:])
    return _shared([labels for labels in found if labels is not None] or [{}])


def _in_its_writers(pod: PodRecord) -> dict[str, str] | None:
    known = [writer.labels for writer in pod.writers if writer.labels is not None]
    return {key: value for labels in known for key, value in labels.items()} if known else None


def _shared(of_pods: list[dict[str, str]]) -> dict[str, str]:
    return dict(sorted(set(of_pods[0].items()).intersection(*(x.items() for x in of_pods))))
