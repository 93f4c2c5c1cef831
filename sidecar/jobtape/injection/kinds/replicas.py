"""Predicts the labels that each pod of a template will get from its operator.

The replica's name then comes from `replica_name`, just as it does for the recorders.
"""

from collections.abc import Iterator

from jobtape.injection.fields import count
from jobtape.injection.templates import Template
from jobtape_archive.model import operators
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.operators import Labels
from jobtape_archive.model.replicas import Role, replica_type, role_of


def role_in(workload: Json, replica: str) -> Role:
    """Return a replica's role. A launcher that also runs a rank counts as the leader."""
    leads = replica_type(replica) == "launcher" and _launcher_works(workload)
    return Role.LEADER if leads else role_of(replica)


def unnumbered(template: Template) -> Iterator[Labels]:
    yield {}


def job(template: Template) -> Iterator[Labels]:
    for index in _completion_indexes(template.above(1), "NonIndexed"):
        yield operators.JOB.labels(None, index)


def stateful_set(template: Template) -> Iterator[Labels]:
    spec = template.above(1)
    for index in _indexes(spec.get("replicas"), count(dig(spec, "ordinals", "start"), 0)):
        yield operators.NONE.labels(None, index)


def job_set(template: Template) -> Iterator[Labels]:
    group = template.above(3)
    for job_index in _indexes(group.get("replicas")):
        for index in _completion_indexes(template.above(1), "Indexed"):
            yield operators.JOB_SET.labels(group.get("name"), job_index, index)


def leader_worker_set(template: Template) -> Iterator[Labels]:
    both = template.above(1)
    first = 1 if both.get("leaderTemplate") else 0
    is_leader = template.path[-1] == "leaderTemplate"
    for group in _indexes(template.above(2).get("replicas")):
        for index in [0] if is_leader else range(first, count(both.get("size"))):
            yield operators.LEADER_WORKER_SET.labels(None, group, index)


def kubeflow(template: Template) -> Iterator[Labels]:
    for index in _indexes(template.above(1).get("replicas")):
        yield operators.KUBEFLOW.labels(template.path[-2], index)


def mpi(template: Template) -> Iterator[Labels]:
    launcher_works = _launcher_works(template.workload)
    if str(template.path[-2]).lower() == "launcher":
        yield operators.KUBEFLOW.labels("launcher", 0 if launcher_works else None)
    else:
        for index in _indexes(template.above(1).get("replicas"), int(launcher_works)):
            yield operators.KUBEFLOW.labels("worker", index)


def ray(template: Template) -> Iterator[Labels]:
    group = template.above(1)
    if template.path[-2] == "headGroupSpec":
        yield operators.RAY.labels("head")
    elif name := group.get("groupName"):
        hosts = count(group.get("numOfHosts"))
        for index in range(max(count(group.get("replicas")), 1)):  # it may scale up from none
            for host in range(hosts):
                yield operators.RAY.labels(name, index, host if hosts > 1 else None)


def dask(template: Template) -> Iterator[Labels]:
    yield operators.DASK.labels("job-runner" if template.path[-1] == "job" else template.path[-1])


def volcano(template: Template) -> Iterator[Labels]:
    task = template.above(1)
    for index in _indexes(task.get("replicas")):
        yield operators.VOLCANO.labels(task.get("name") or f"default{template.path[-2]}", index)


def spark(template: Template) -> Iterator[Labels]:
    if template.path[-2] == "driver":
        yield operators.SPARK.labels("driver")
    else:
        for index in _indexes(template.above(1).get("instances"), first=1):
            yield operators.SPARK.labels("executor", index)


def _completion_indexes(spec: Json, default_mode: str) -> range | list[None]:
    if (spec.get("completionMode") or default_mode) != "Indexed":
        return [None]
    return range(count(spec.get("completions"), count(spec.get("parallelism"))))


def _indexes(replicas: object, first: int = 0) -> range:
    return range(first, first + count(replicas))


def _launcher_works(workload: Json) -> bool:
    """Tell whether the launcher runs a rank too, as an MPIJob or a Trainer runtime can ask."""
    places = [("runLauncherAsWorker",), ("mlPolicy", "mpi", "runLauncherAsNode")]
    return any(dig(workload, "spec", *place) is True for place in places)
