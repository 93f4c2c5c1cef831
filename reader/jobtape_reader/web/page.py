"""Gathers what a report shows, within its limits, and fills in the page."""

import base64
import hashlib
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC
from importlib import resources
from importlib.metadata import version
from itertools import cycle
from typing import Any

from jinja2 import Environment, StrictUndefined, Template
from markupsafe import Markup
from rich.filesize import decimal

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.names import natural_key
from jobtape_archive.common.printable import printable
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.diagnosis.answer import why
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.diagnosis.signatures.signature import SignatureSet
from jobtape_reader.query import summary
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.events import events
from jobtape_reader.query.files import listing
from jobtape_reader.query.rows import attempt_of
from jobtape_reader.query.spec import as_yaml, read_objects, spec
from jobtape_reader.web import excerpt, timeline

MOST_PODS = 32
MOST_EVENTS = 300
MOST_FILES = 300
MOST_CHECKPOINTS = 50
MOST_SPECS = 12
LONGEST_SPEC = 30_000
LONGEST_TEXT = 2000
_HUES = (205, 145, 285, 28, 175, 325, 235, 75)


def report(
    run: RunRecord, signatures: SignatureSet | None = None
) -> tuple[str, list[DamagedObjectError]]:
    """Render the page of a run, and list the damaged objects that it met."""
    verdict = why(run, signatures)
    pods = _pods_to_show(run, verdict)
    shown = replace(run, pods=pods)
    objects = read_objects(run.store, pods)
    all_events, all_files = events(shown, objects), listing.files(run)
    checkpoints = listing.checkpoints(run)
    logs = excerpt.Excerpt(shown)
    lanes = timeline.Timeline(pods, all_events, checkpoints)
    specs = list(_specs(spec(objects), verdict))
    damaged = list({str(e): e for e in run.damaged + objects.damaged + logs.damaged}.values())
    script = _asset("page.js")
    html = _template().render(
        run=run,
        facts=attempt_of(run).facts(),
        duration=summary.duration(run.pods),
        why=verdict,
        pods=pods,
        hues=_hues(run),
        timeline=lanes,
        events=all_events[-MOST_EVENTS:],
        event_count=len(all_events),
        logs=logs,
        sources=sorted({row.origin.label for row in logs.rows}, key=natural_key),
        specs=[(kind, name, _as_yaml(body)) for kind, name, body in specs[:MOST_SPECS]],
        spec_count=len(specs),
        files=sorted(all_files, key=lambda file: file.state == "whole")[:MOST_FILES],
        file_count=len(all_files),
        checkpoints=checkpoints[::-1][:MOST_CHECKPOINTS],
        checkpoint_count=len(checkpoints),
        damaged=damaged,
        longest_line=excerpt.LONGEST_LINE,
        most_of_a_kind=timeline.MOST_OF_A_KIND,
        made=clock.now(),
        version=version("jobtape"),
        style=Markup(_asset("page.css")),
        script=Markup(script),
        script_hash=Markup(base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()),
    )
    return html, damaged


def _pods_to_show(run: RunRecord, verdict: Why) -> list[PodRecord]:
    """Choose the pods. With no room for all: the one to blame, then those that failed."""
    ordered = [pod for replica in run.replicas for pod in replica]
    ranked = sorted(ordered, key=lambda pod: (pod.info.name != verdict.pod, pod.status != "failed"))
    chosen = {pod.info.folder for pod in ranked[:MOST_PODS]}
    return [pod for pod in ordered if pod.info.folder in chosen]


def _hues(run: RunRecord) -> dict[str, int]:
    """Return each pod's colour, by UID. A retry has that of the pod that it replaces."""
    return {pod.info.uid: hue for pods, hue in zip(run.replicas, cycle(_HUES)) for pod in pods}


def _specs(found: dict[str, Any], verdict: Why) -> Iterator[tuple[str, str, dict[str, Any]]]:
    pods = sorted(found["pods"].items(), key=lambda item: item[0] != verdict.pod)
    for name, body in [*pods[:1], *found["owners"].items(), *found["services"].items(), *pods[1:]]:
        without_events = {key: value for key, value in body.items() if key != "events"}
        yield body.get("kind", "Pod"), name.rpartition("/")[2], without_events


def _as_yaml(body: dict[str, Any]) -> Markup:
    return Markup.escape(_shortened(as_yaml(body), LONGEST_SPEC))


def _shortened(text: str, limit: int) -> str:
    left_out = len(text) - limit
    text = printable(text[:limit])
    return f"{text} [… {left_out:,} more characters are left out]" if left_out > 0 else text


def _template() -> Template:
    def safe_to_show(value: object) -> object:
        if value is None:
            return "-"
        return value if isinstance(value, Markup) else _shortened(str(value), LONGEST_TEXT)

    environment = Environment(
        autoescape=True,
        finalize=safe_to_show,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        span=format_duration,
        size=decimal,
        utc=lambda time: f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
        number="{:,}".format,
    )
    return environment.from_string(_asset("page.html"))


def _asset(name: str) -> str:
    return resources.files("jobtape_reader.web").joinpath(name).read_text(encoding="utf-8")
