"""Writes a run in the layout of Polyaxon's artifact store."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from jobtape_archive.errors import JobtapeError
from jobtape_archive.store.errors import DamagedObjectError
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.damage import raise_if_damaged
from jobtape_reader.query.logs.formats import JsonFormat, warn
from jobtape_reader.query.logs.items import without_damage
from jobtape_reader.query.logs.query import Query
from jobtape_reader.query.logs.reader import read_logs
from jobtape_reader.query.spec import read_objects, spec
from jobtape_reader.transfer.pull import pull

log = logging.getLogger("jobtape.read.export")

_LONGEST_NAME = 249  # with ".jsonl", the most that a file system takes


def export_polyaxon(run: RunRecord, dest: Path) -> Path:
    """Write the run to DEST/RUN, and return that. Damage is raised once the rest is written."""
    folder = dest / run.name
    objects = read_objects(run.store, run.pods)
    damaged = objects.damaged
    try:
        for name in ("plxlogs", "outputs"):
            (folder / name).mkdir(parents=True, exist_ok=True)
        _write_logs(run, folder / "plxlogs", damaged)
        _write_outputs(run, spec(objects), folder / "outputs")
    except OSError as error:
        raise JobtapeError(
            f"Cannot write {error.filename or folder}: {error.strerror}. Choose another DEST."
        ) from error
    raise_if_damaged(run.damaged + damaged)
    return folder


def _write_logs(run: RunRecord, folder: Path, damaged: list[DamagedObjectError]) -> None:
    by_name: dict[str, list[PodRecord]] = {}  # a StatefulSet's pods share their names
    for pod in run.pods:
        by_name.setdefault(_file_name(pod), []).append(pod)
    for name, pods in by_name.items():
        logs = read_logs(replace(run, pods=pods), Query())
        with (folder / f"{name}.jsonl").open("wb") as file:
            file.writelines(JsonFormat(warn)(without_damage(x, damaged) for x in logs))


def _write_outputs(run: RunRecord, found: dict[str, Any], folder: Path) -> None:
    path = folder / "spec.json"
    text = orjson.dumps({key: found[key] for key in ("pods", "services")})
    path.unlink(missing_ok=True)
    try:
        pull(run, folder)
    finally:
        if path.exists():
            path.replace(folder / "spec.json.from-the-job")
            log.warning(
                "The job has a spec.json of its own. That file was exported as "
                "spec.json.from-the-job."
            )
        path.write_bytes(text)


def _file_name(pod: PodRecord) -> str:
    name = pod.info.name
    fits = len(name.encode()) <= _LONGEST_NAME and not {"/", "\0"} & set(name)
    return name if fits else pod.info.folder.rpartition("/")[2]
