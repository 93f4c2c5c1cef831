"""Amends a diagnosis from Xid errors, which the GPU driver reports outside the job's log."""

from datetime import timedelta

from jobtape_archive.model.samples import Sample
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.samples import xids_of

_OF_THE_HARDWARE = {
    48: "a double-bit ECC error",
    62: "an internal microcontroller halt",
    64: "a failure to retire bad memory",
    74: "an NVLink error",
    79: "the GPU has fallen off the bus",
    94: "a contained ECC error",
    95: "an uncontained ECC error",
    119: "a firmware timeout",
    120: "a firmware error",
    140: "an ECC error that was not recovered",
}
_OF_A_KERNEL = (13, 31, 43)
# What a GPU that fails looks like from inside the job.
_SYMPTOMS = ("unknown", "gpu-hardware", "gpu-kernel", "gpu-setup", "crash", "hang", "peer-lost")
_BEFORE, _AFTER = timedelta(minutes=3), timedelta(seconds=60)  # an exporter reports it late


def add_xid(answer: Why, run: RunRecord) -> None:
    xids = [(xid, pod) for pod in run.pods for xid in xids_of(pod)]
    if not xids:
        return
    near = []
    if end := answer.time:
        # The peers of a lost GPU hang, and time out much later.
        start = min([end, *(stall.since for stall in answer.stalls[-1:] if not stall.resumed)])
        near = [(xid, pod) for xid, pod in xids if start - _BEFORE <= xid.time <= end + _AFTER]
        near += [(x, pod) for x, pod in xids if not answer.exit_code and x.time > end + _AFTER]
    if not near:
        xid, pod = max(xids, key=lambda pair: pair[0].time)
        answer.evidence.append(_fact(xid, pod))
        return
    xid, pod = min(near, key=lambda pair: (pair[0].xid not in _OF_THE_HARDWARE, pair[0].time))
    is_symptom = answer.category in _SYMPTOMS or "CUDA" in (answer.key_line or "").upper()
    if xid.xid in _OF_THE_HARDWARE and is_symptom and answer.category != "gpu-out-of-memory":
        _blame_the_gpu(answer, xid, pod)
    elif xid.xid in _OF_A_KERNEL and answer.category == "unknown":
        answer.conclude("gpu-kernel", "medium")
        answer.explain(_fact(xid, pod))
        answer.remedy = (
            "A GPU kernel most likely made an invalid memory access. Run the job under "
            "compute-sanitizer."
        )
    else:
        answer.evidence.insert(0, _fact(xid, pod))


def _blame_the_gpu(answer: Why, xid: Sample, pod: PodRecord) -> None:
    answer.explain(_fact(xid, pod))
    answer.conclude("gpu-hardware", "high")
    node = f"node {pod.state.node}" if pod.state and pod.state.node else "the node"
    answer.remedy = (
        f"Cordon {node} and have its GPU checked with `dcgmi diag`. Resume the job on another node."
    )
    if pod.info.name != answer.pod:
        exit_code = pod.state.exit_code if pod.state else None
        answer.pod, answer.rank, answer.exit_code = pod.info.name, None, exit_code
    answer.replica = pod.info.replica


def _fact(xid: Sample, pod: PodRecord) -> str:
    meaning = f" ({_OF_THE_HARDWARE[xid.xid]})" if xid.xid in _OF_THE_HARDWARE else ""
    return (
        f"{xid.gpu} of pod {pod.info.name} reported Xid {xid.xid}{meaning} at or before "
        f"{xid.time:%F %T} UTC."
    )
