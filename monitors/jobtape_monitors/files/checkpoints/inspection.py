"""Reads a checkpoint's files for evidence that it is finished. Its functions block."""

from collections.abc import Callable

from jobtape_archive.model.trainers import Layout
from jobtape_monitors.files.checkpoints.contents import file_state, zip_state
from jobtape_monitors.files.checkpoints.readiness import Evidence, marker_of


def inspect(evidence: Evidence, layout: Layout, local: Callable[[str], str]) -> Evidence:
    """Return the evidence with the state of the marker, or without one, of the zip files."""
    if marker := marker_of(evidence.found, layout):
        return evidence._replace(marker=file_state(local(marker)))
    return evidence._replace(zips=zip_state(evidence.found, local))
