"""The corpus: programs that fail, each with the answer that `why` should give from its log.

cases/SET/SUBJECT.yaml holds a list of cases, with the fields of `Case`. record.py runs them and
stores what they printed; score.py compares the answers. The answers are model-labelled, from the
recording alone.
"""

from dataclasses import dataclass, field
from pathlib import Path

import yaml

from tests.corpus import recordings
from tests.support import pod_objects
from tests.support.diagnosis import indexed_pod
from tests.support.records import stamped

CASES = Path(__file__).parent / "cases"
RECORDINGS = Path(__file__).parent / "recordings"
RUN = "train"
STARTED = 1  # the second at which pod_objects starts a container


@dataclass(frozen=True)
class Answer:
    category: str
    key_line: list[str] | None  # the right line contains any of these; None where there is none
    replica: int | None = None
    rank: int | None = None


@dataclass(frozen=True)
class Case:
    name: str
    set: str
    subject: str
    answer: Answer
    files: dict[str, str] = field(default_factory=dict)  # written to the working folder
    setup: str | None = None  # run first, and not recorded
    command: str | None = None  # run by bash
    replicas: list[str] | None = None  # instead: the commands of an indexed Job's pods
    timeout: float = 60  # what still runs then is deleted
    grace: float = 3  # from the first failure to the deletion of the other replicas
    trap: bool = False  # a harmless error comes before another cause, or before a silent exit
    made_from: str | None = None  # the source of a message that the program only imitates

    @property
    def commands(self):
        return self.replicas or [self.command]

    @property
    def recording(self):
        return RECORDINGS / f"{self.name}.txt"


def load_cases(set_name="*"):
    cases = []
    for path in sorted(CASES.glob(f"{set_name}/*.yaml")):
        for fields in yaml.safe_load(path.read_text()):
            fields["answer"] = Answer(**fields["answer"])
            cases.append(Case(set=path.parent.name, subject=path.stem, **fields))
    return cases


def write_run(store, case):
    """Record the case as the run `train`: an indexed Job, whose replicas are main-0, main-1..."""
    replicas = recordings.decode(case.recording.read_bytes())
    size = len(replicas)
    job = pod_objects.api_job(
        RUN, completionMode="Indexed", completions=size, parallelism=size, backoffLimit=0
    )
    for index, replica in enumerate(replicas):
        start = pod_objects.at(STARTED).timestamp()
        log = b"".join(stamped([line], start + second) for second, line in replica.lines)
        versions = _pod_versions(index, replica)
        pod_objects.record(store, *versions, around=[job], logs=[log] if log else [])


def _pod_versions(index, replica):
    name = f"{RUN}-{index}"
    deleted = None if replica.deleted is None else STARTED + replica.deleted
    state = pod_objects.exited(replica.exit_code, STARTED + replica.ended)
    phase = "Failed" if replica.exit_code else "Succeeded"
    versions = [
        indexed_pod(index, pod_objects.running(), name=name),
        indexed_pod(index, state, name=name, phase=phase, deleted=deleted),
    ]
    return versions if deleted is None else [*versions, None]
