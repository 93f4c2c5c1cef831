"""Lists a pod's logs, and gives each the name under which it is shown."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.format.logs.listing import StoredLog, list_logs
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import PodRecord, RunRecord
from jobtape_reader.query.logs.items import LogOrigin
from jobtape_reader.query.logs.query import Query

ContainerLogs = list[tuple[LogOrigin, StoredLog]]  # one container's instances, oldest first


async def logs_of(store: Store, pod: PodRecord) -> list[StoredLog]:
    """List a pod's logs by container and instance, even those with a gap and no segment."""
    logs = {key: StoredLog(*key, []) for key in {*pod.summaries, *pod.job_logs()}}
    stored = await list_logs(store, pod.info.folder, pod.summaries)
    logs |= {(log.container, log.instance): log for log in stored}
    return [logs[key] for key in sorted(logs)]


async def logs_in_pod_order(store: Store, pod: PodRecord) -> list[StoredLog]:
    order = {name: index for index, name in enumerate(_declared(pod))}
    return sorted(await logs_of(store, pod), key=lambda log: order.get(log.container, len(order)))


def containers_of(
    run: RunRecord, pod: PodRecord, logs: list[StoredLog], query: Query
) -> Iterator[ContainerLogs]:
    """Yield the logs of each of the pod's containers that the query wants."""
    logs = [log for log in logs if query.wants_container(log.container)]
    names = {log.container for log in logs}.union(_declared(pod))
    several = sum(map(query.wants_container, names)) > 1
    label, retry = run.replica_names[pod.info.uid], run.retry_numbers[pod.info.uid] > 0
    for name, instances in groupby(logs, key=lambda log: log.container):
        shown = f"{label}/{name}" if several else label
        yield [(LogOrigin(pod, name, log.instance, shown, retry), log) for log in instances]


def logs_of_pods(run: RunRecord, pods: Sequence[PodRecord], query: Query) -> ContainerLogs:
    """Return each log of these pods whose container the query wants."""
    listed = wait(in_parallel(lambda pod: logs_in_pod_order(run.store, pod), pods))
    containers = (containers_of(run, *each, query) for each in zip(pods, listed, strict=True))
    return list(chain.from_iterable(chain.from_iterable(containers)))


def _declared(pod: PodRecord) -> list[str]:
    return [container.name for container in pod.state.containers] if pod.state else []
