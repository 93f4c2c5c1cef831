"""Follows workloads, and then says how each ended and whether it was recorded."""

from dataclasses import replace
from functools import partial
from typing import IO

from jobtape.results import Submission
from jobtape.workloads.follow.follower import Ending, Follower
from jobtape.workloads.follow.outcome import has_pods_of_its_own, reason_for_failure
from jobtape.workloads.session import Session, inform, warn
from jobtape.workloads.submit.create import Created
from jobtape_archive.common.printable import one_line, printable, wants_colour
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import JobtapeError
from jobtape_archive.model.own_containers import sidecar_trouble
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store, open_store
from jobtape_monitors.kube.changes import Cluster
from jobtape_reader.diagnosis.answer import verdict, why
from jobtape_reader.diagnosis.result import Why
from jobtape_reader.query.catalog import load_attempts
from jobtape_reader.query.waiting import until_closed
from jobtape_reader.terminal.why import as_text

_CLOSING_SECONDS = 10
_TROUBLES_SHOWN = 3


def follow(
    created: list[Created], session: Session, store: str | Store, stream: IO[bytes]
) -> list[Submission]:
    """Write the lines to the stream, and `why` for each that fails. Returns their statuses."""
    followed = [each for each in created if has_pods_of_its_own(each.workload)]
    colours = wants_colour(stream)

    def show(run: str, label: str, lines: list[bytes]) -> None:
        prefix = one_line(f"{run}/{label}" if len(followed) > 1 else label)
        text = "".join(f"{prefix} | {printable(line, colours=colours)}\n" for line in lines)
        stream.write(text.encode())
        stream.flush()

    async def follow_all(cluster: Cluster) -> list[Ending]:
        followers = [Follower(cluster, x.workload, partial(show, x.result.name)) for x in followed]
        return await in_parallel(Follower.follow, followers, at_once=len(followers))

    endings = session.run(follow_all)
    statuses = {}
    for (_, result), ending in zip(followed, endings, strict=True):
        statuses[result.uid] = ending.status
        _warn_of_sidecar_problems(ending)
        if ending.status == "succeeded":
            inform(f"{result} succeeded.")
        else:
            stream.write(f"\n{_explanation(result, ending, store)}\n".encode(errors="replace"))
            stream.flush()
    return [replace(result, status=statuses.get(result.uid)) for _, result in created]


def _warn_of_sidecar_problems(ending: Ending) -> None:
    said = (sidecar_trouble(info.name, state) for info, state in ending.pods)
    for trouble in list(filter(None, said))[:_TROUBLES_SHOWN]:
        warn(f"Recording failed, wholly or in part. {trouble}")


def _explanation(result: Submission, ending: Ending, store: str | Store) -> str:
    answer = ending.pods and (_from_the_archive(result, ending, store) or verdict(ending.pods))
    if answer and answer.category != "none":
        return as_text(str(result), answer)
    return one_line(f"{result}: {ending.status}. {reason_for_failure(ending.workload)}".strip())


def _from_the_archive(result: Submission, ending: Ending, store: str | Store) -> Why | None:
    uids = {info.uid for info, _ in ending.pods}
    try:
        archive, name = (
            open_store(store) if isinstance(store, str) else store,
            ending.pods[-1][0].run,
        )
        cause = f"{archive.url} has no record of it."
        for run in wait(load_attempts(archive, result.namespace, name))[::-1]:
            if uids & {pod.info.uid for pod in run.pods}:
                answer = why(until_closed(run, _CLOSING_SECONDS))
                return answer if answer.cause not in ("none", "unknown") else None
    except JobtapeError as error:
        cause = str(error)
    inform(f"This diagnosis is based only on the pods' statuses. {cause}")
    return None
