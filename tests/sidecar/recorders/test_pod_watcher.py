from jobtape.recorders.sidecar.pod_watcher import PodWatcher, WatchState
from jobtape.settings import SidecarConfig
from jobtape_archive.common.tasks import background_tasks
from tests.support.pod_objects import api_pod, exited, running

CONFIG = SidecarConfig(sleep_interval=0.01)
REFUSED = (403, "cannot list")


async def follow(kube, until):
    seen = PodWatcher("ml", "train", CONFIG)
    async with background_tasks(seen.follow(kube)):
        assert await seen.changes.until(lambda: until(seen), 60)
    return seen


async def test_a_pod_that_may_not_be_watched_is_polled(api, kube):
    api.replies += [api_pod(running()), REFUSED, api_pod(exited(0)), (404, "not found")]

    seen = await follow(kube, lambda seen: seen.state is WatchState.GONE)

    assert seen.pod == api_pod(exited(0))


async def test_another_pod_of_the_same_name_means_that_ours_has_gone(api, kube):
    api.replies += [api_pod(running()), {"items": [api_pod(running(), name="successor")]}]

    seen = await follow(kube, lambda seen: seen.state is WatchState.GONE)

    assert seen.pod == api_pod(running())


async def test_a_refusal_is_final_only_after_the_tries_are_used_up(api, kube):
    api.replies += [REFUSED] * 3

    await follow(kube, lambda seen: seen.state is WatchState.UNAVAILABLE)

    assert len(api.requests) == CONFIG.max_retries
