"""The replica names that a template's pods will be recorded under.

They must agree with `jobtape_archive.model.identity`, which works from the pods' labels.
"""

from collections.abc import Iterator

from jobtape.injection.fields import count
from jobtape.injection.templates import Template
from jobtape_archive.model.fields import Json, dig

_LEADERS = ("chief", "master", "head", "driver", "job-runner")
_LAUNCHERS = ("launcher", "mpimaster")
_HELPERS = (*_LAUNCHERS, "scheduler", "evaluator", "dataset-initializer", "model-initializer")
_SERVERS = ("ps", "server")


def is_helper(workload: Json, name: str) -> bool:
    """A replica that runs no rank of the training, and so writes no shard."""
    return rank_order(workload, name) == 3


def rank_order(workload: Json, name: str) -> int:
    """Sorts the replica that runs rank 0 first."""
    kind = name.rstrip("-0123456789")
    if kind in _LEADERS or (kind == "launcher" and _launcher_works(workload)):
        return 0
    return 3 if kind in _HELPERS else 2 if kind in _SERVERS else 1


def unnumbered(template: Template) -> Iterator[str]:
    yield "main"


def job(template: Template) -> Iterator[str]:
    return _job_pods("main", template.above(1), "NonIndexed")


def stateful_set(template: Template) -> Iterator[str]:
    spec = template.above(1)
    return _numbered("main", spec.get("replicas"), count(dig(spec, "ordinals", "start"), 0))


def job_set(template: Template) -> Iterator[str]:
    group = template.above(3)
    for name in _numbered(group.get("name"), group.get("replicas")):
        yield from _job_pods(name, template.above(1), "Indexed")


def leader_worker_set(template: Template) -> Iterator[str]:
    both = template.above(1)
    for group in _numbered("main", template.above(2).get("replicas")):
        if template.path[-1] == "leaderTemplate":
            yield f"{group}-0"
        else:
            first = 1 if both.get("leaderTemplate") else 0
            yield from _numbered(group, count(both.get("size")) - first, first)


def kubeflow(template: Template) -> Iterator[str]:
    return _numbered(template.path[-2], template.above(1).get("replicas"))


def mpi(template: Template) -> Iterator[str]:
    launcher_works = _launcher_works(template.workload)
    if str(template.path[-2]).lower() == "launcher":
        yield "launcher-0" if launcher_works else "launcher"
    else:
        yield from _numbered("worker", template.above(1).get("replicas"), int(launcher_works))


def ray(template: Template) -> Iterator[str]:
    if template.path[-2] == "headGroupSpec":
        yield "head"
    elif group := template.above(1).get("groupName"):
        yield from _numbered(group, template.above(1).get("replicas"))


def dask(template: Template) -> Iterator[str]:
    yield "job-runner" if template.path[-1] == "job" else str(template.path[-1])


def volcano(template: Template) -> Iterator[str]:
    task = template.above(1)
    return _numbered(task.get("name") or f"default{template.path[-2]}", task.get("replicas"))


def spark(template: Template) -> Iterator[str]:
    if template.path[-2] == "driver":
        yield "driver"
    else:
        yield from _numbered("executor", template.above(1).get("instances"), first=1)


def _job_pods(name: str, spec: Json, default_mode: str) -> Iterator[str]:
    if (spec.get("completionMode") or default_mode) == "Indexed":
        yield from _numbered(name, count(spec.get("completions"), count(spec.get("parallelism"))))
    else:
        yield name


def _numbered(name: object, replicas: object, first: int = 0) -> Iterator[str]:
    return (f"{str(name).lower()}-{first + index}" for index in range(count(replicas)))


def _launcher_works(workload: Json) -> bool:
    """As an MPIJob says it, or a Trainer runtime."""
    places = [("runLauncherAsWorker",), ("mlPolicy", "mpi", "runLauncherAsNode")]
    return any(dig(workload, "spec", *place) is True for place in places)
