"""Adds to an answer what went wrong with the recording itself."""

from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.sidecars import sidecar_trouble

_PODS_SHOWN = 3


def add_sidecar_trouble(answer: Why, run: RunRecord) -> None:
    """Add a warning to the answer if a sidecar was killed, or could store nothing."""
    troubles = [trouble for pod in run.pods if (trouble := sidecar_trouble(pod))]
    if troubles:
        answer.summary += " The sidecar failed, so the record may lack lines or files."
        answer.evidence += troubles[:_PODS_SHOWN]
