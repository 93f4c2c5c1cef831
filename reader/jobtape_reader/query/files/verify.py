"""Checks every stored output against its manifest, and names what was never stored."""

import hashlib

from jobtape_archive.format.checkpoints.parts import load_parts
from jobtape_archive.format.checkpoints.sets import assemble
from jobtape_archive.store.client import Store
from jobtape_archive.store.errors import DamagedObjectError, MissingObjectError
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.files import stored
from jobtape_reader.query.files.checkpoints import lost_parts, pointer_files
from jobtape_reader.query.files.pod_outputs import part_files
from jobtape_reader.query.files.stored import StoredFile, outputs_summary
from jobtape_reader.query.pods import PodRecord


async def verify_outputs(run: RunRecord) -> list[str]:
    """Return a message for each output that is missing or damaged. Reads every stored byte."""
    damaged: list[DamagedObjectError] = []
    parts = await load_parts(run.store, [pod.info.folder for pod in run.pods], damaged)
    found = assemble(parts)
    findings: list[str] = []
    for pod in run.pods:
        mirror = await stored.load_mirror(run.store, pod, damaged)
        own = [part for part in parts if part.pod == pod.info.folder]
        files = mirror.files + [file for part in own for file in part_files(part)]
        files += [file for part in own for file in pointer_files(part)]
        wrong = [str(each) for each in mirror.left_out if each.is_loss]
        wrong += await _damaged_files(run.store, files)
        wrong += _unfinished(pod, said_why=bool(wrong)) + lost_parts(pod, parts, found)
        findings += [f"{pod.info.name}: {text}" for text in wrong]
    for checkpoint in reversed(found):  # only those after the last whole one are a loss
        if checkpoint.whole:
            break
        findings.append(f"The checkpoint {checkpoint} is not whole")
    return findings + [str(error) for error in damaged]


async def _damaged_files(store: Store, files: list[StoredFile]) -> list[str]:
    wrong = []

    async def check(file: StoredFile) -> None:
        digest = hashlib.sha256()
        try:
            async for chunk in file.chunks(store):
                digest.update(chunk)
        except MissingObjectError:
            what = f"a piece of {file.path}" if file.spans else file.path
            wrong.append(f"{what} is missing from the store ({file.key})")
        else:
            if digest.hexdigest() != file.entry.sha256:
                cause = "has no known checksum" if file.pending else "does not match its checksum"
                wrong.append(f"{file.path} {cause} ({file.key})")

    await stored.each_file(store, check, [file for file in files if file.has_bytes])
    return sorted(wrong)


def _unfinished(pod: PodRecord, said_why: bool) -> list[str]:
    summary = outputs_summary(pod)
    if not summary or summary.complete:
        return []
    if pod.recording:
        return ["the pod's outputs are still being recorded"]
    if said_why and summary.missing_count <= len(summary.missing):
        return []
    if summary.missing_count:
        return [f"{summary.missing_count} of the pod's outputs are not stored"]
    return ["the final upload of the pod's outputs did not finish, so files may be missing"]
