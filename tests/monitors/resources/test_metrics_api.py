"""metrics.k8s.io, in the shapes of metrics-server's pkg/api/pod.go and pkg/storage/types.go."""

import pytest

from jobtape_monitors.resources.source import SourceError
from jobtape_monitors.resources.sources.metrics_api import MetricsApi
from jobtape_monitors.resources.target import Container, Target
from tests.support.pod_objects import api_pod, at, identify, stamp

TARGET = Target(identify(api_pod()), [Container("main", at(0))])


def metrics(name="train", second=30, cpu="250123456n", memory="20480Ki"):
    containers = [
        {"name": each, "usage": {"cpu": cpu, "memory": memory}} for each in ("jobtape", "main")
    ]
    head = {"metadata": {"name": name, "namespace": "ml"}, "timestamp": stamp(second)}
    return {**head, "window": "15.02s", "containers": containers}


@pytest.mark.parametrize(
    ("cpu", "memory", "cores"),
    [("250123456n", "20480Ki", 0.2501), ("0", "20Mi", 0), ("2m", "20971520", 0.002)],
)
async def test_a_sidecar_asks_for_its_own_pod(api, kube, cpu, memory, cores):
    api.replies = [metrics(cpu=cpu, memory=memory)]

    [(sample, _)] = await MetricsApi(kube, for_many=False).read(TARGET, 0)

    assert api.requests[0].path == "/apis/metrics.k8s.io/v1beta1/namespaces/ml/pods/train"
    assert (sample.time, sample.cpu_cores, sample.memory_bytes) == (at(30), cores, 20 * 2**20)
    assert (sample.source, sample.cpu_throttled) == ("metrics.k8s.io", None)


async def test_a_collectors_pods_share_one_request(api, kube):
    api.replies = [{"kind": "PodMetricsList", "items": [metrics(), metrics("other")]}]
    source = MetricsApi(kube, for_many=True)
    other = TARGET._replace(info=identify(api_pod(name="other")))

    assert [len(await source.read(each, 60)) for each in (TARGET, other)] == [1, 1]
    assert len(api.requests) == 1


@pytest.mark.parametrize(
    "reply",
    [
        (404, 'podmetrics.metrics.k8s.io "ml/train" not found'),
        (404, 'pods "train" not found'),
        metrics(second=-5),
    ],
)
async def test_a_pod_that_it_has_yet_to_measure_is_no_missing_source(api, kube, reply):
    api.replies = [reply]

    assert await MetricsApi(kube, for_many=False).read(TARGET, 0) == []


@pytest.mark.parametrize(
    ("reply", "remedy"),
    [((404, "404 page not found"), "Install metrics-server"), ((403, "no"), "--grant-metrics")],
)
async def test_a_refusal_has_its_remedy_and_is_not_asked_for_again_at_once(
    api, kube, reply, remedy
):
    api.replies, source = [reply], MetricsApi(kube, for_many=False)

    for _ in range(3):
        with pytest.raises(SourceError, match=remedy):
            await source.read(TARGET, 0)

    assert len(api.requests) == 1
