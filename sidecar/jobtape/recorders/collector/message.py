"""The JSON body of a notification."""

import html
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import quote

from jobtape.recorders.collector.run_changes import Pods
from jobtape_archive.common.durations import format_duration
from jobtape_archive.model.progress import Stall
from jobtape_reader.diagnosis.result import Why

_DIAGNOSIS_FIELDS = (
    *("cause", "pod", "container", "exit_code", "category", "confidence", "key_line", "frames"),
    *("replica", "rank", "domain", "retry", "fingerprint", "summary", "remedy"),
)
_CONTROLLER_LABEL = re.compile(
    r"(?:batch|apps|statefulset)\.kubernetes\.io/|training\.kubeflow\.org/|jobset\.|ray\.io/"
    r"|jobtape/|job-name$|.*(?:uid|-hash)$"
)
_LABELS_IN_THE_TEXT = 10


class RunChange(NamedTuple):
    """One change to notify. `after` is a status, or `blocked`, `stalled` or `resumed`."""

    before: str | None
    after: str
    pods: Pods
    time: datetime
    stall: Stall | None = None


def message(
    change: RunChange,
    node: str | None,
    why: Why | None,
    labels: Mapping[str, str] | None = None,
    base_url: str | None = None,
) -> dict[str, Any]:
    """Return the JSON body for one change of a run."""
    info, stall, labels = change.pods[0][0], change.stall, labels or {}
    where = f" on node {node}" if node else ""
    lines: list[str | None] = [f"{info.namespace}/{info.run}{where}: {change.after}"]
    if why:
        key_line = why.key_line if why.key_line and why.key_line not in why.summary else None
        lines = [f"{lines[0]} ({why.in_a_word}). {why.summary}", key_line, why.remedy]
    elif stall and stall.ended:
        lines = [f"{lines[0]}, after {format_duration(stall.ended - stall.since)} with no progress"]
    user_labels = [
        f"{key}={value}" for key, value in labels.items() if not _CONTROLLER_LABEL.match(key)
    ]
    # A pod's UID tells the viewer which attempt is meant, whatever is submitted later.
    path = f"{quote(info.namespace)}/{quote(info.run)}?pod={quote(info.uid)}"
    link = base_url and f"{base_url.rstrip('/')}/{path}"
    lines += [", ".join(user_labels[:_LABELS_IN_THE_TEXT]), link]
    return {
        # Escaped, because Slack would treat <!channel> in a log line as a command.
        "text": html.escape("\n".join(filter(None, lines)), quote=False),
        "namespace": info.namespace,
        "run": info.run,
        "status": change.after,
        "previous": change.before,
        "time": f"{change.time:%Y-%m-%dT%H:%M:%SZ}",
        "node": node,
        "labels": dict(labels),
        "link": link,
        **{field: why and getattr(why, field) for field in _DIAGNOSIS_FIELDS},
    }
