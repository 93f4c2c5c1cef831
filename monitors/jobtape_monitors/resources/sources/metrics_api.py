"""CPU and memory from metrics.k8s.io, which metrics-server provides."""

from functools import partial

from msgspec.structs import replace

from jobtape_archive.model.fields import Json, dig, time_of
from jobtape_archive.model.quantities import parse_quantity
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError
from jobtape_monitors.resources.source import Reading, SharedReplies, Source, SourceError, sample_of
from jobtape_monitors.resources.target import Target

_LOST = "CPU and memory are not recorded from metrics.k8s.io"


class MetricsApi(Source):
    """Requests one pod's metrics, or with `for_many`, those of a whole namespace at once."""

    name, interval, shortest_interval = "metrics.k8s.io", 15, 15

    def __init__(self, kube: Kube, *, for_many: bool) -> None:
        self._kube, self._for_many = kube, for_many
        self._replies: SharedReplies[dict[str, Json]] = SharedReplies()

    async def read(self, target: Target, max_age: float) -> list[Reading]:
        namespace, name = target.info.namespace, target.info.name
        pods = await self._replies.get(namespace, max_age, partial(self._ask, namespace, name))
        time = time_of(dig(pods, name, "timestamp"))
        usages = {each["name"]: each["usage"] for each in dig(pods, name, "containers") or []}
        readings = []
        for container in target.containers:
            cpu, memory = (
                parse_quantity(dig(usages, container.name, x)) for x in ("cpu", "memory")
            )
            # A reading from before the container started belongs to its previous instance.
            if time and memory and time >= (container.started or time):
                cores = None if cpu is None else round(float(cpu), 4)
                sample = sample_of(container, self.name, time, int(memory))
                readings.append(Reading(replace(sample, cpu_cores=cores, cpu_peak_cores=cores)))
        return readings

    async def _ask(self, namespace: str, name: str) -> dict[str, Json]:
        path = f"/apis/metrics.k8s.io/v1beta1/namespaces/{namespace}/pods"
        try:
            if self._for_many:
                return {pod["metadata"]["name"]: pod for pod in await self._kube.list(path)}
            return {name: await self._kube.get(f"{path}/{name}")}
        except NotFoundError as error:
            # Metrics-server has not yet scraped the pod twice.
            if f'{name}" not found' in str(error):
                return {}
            remedy = "Install metrics-server" + ("." if self._for_many else ", or use --inspect.")
            raise SourceError(f"{_LOST}: the cluster does not serve that API. {remedy}") from None
        except ForbiddenError:
            remedy = "Inject with --grant-metrics or --inspect."
            if self._for_many:
                remedy = "Allow the collector to list pods.metrics.k8s.io."
            raise SourceError(
                f"{_LOST}: jobtape has no RBAC permission to read that API. {remedy}"
            ) from None
        except KubeError:
            raise SourceError(f"{_LOST}: that API does not answer. Check metrics-server.") from None
