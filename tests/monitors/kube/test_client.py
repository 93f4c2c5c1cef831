import pytest

from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.client import connect
from jobtape_monitors.kube.errors import ForbiddenError, KubeError, NotFoundError
from jobtape_monitors.kube.paths import pod_path
from tests.support.processes import free_port


async def test_a_long_list_is_fetched_in_pages_and_its_items_get_their_kind(api, kube):
    first = {"kind": "PodList", "apiVersion": "v1", "metadata": {"continue": "a+b="}}
    api.replies += [first | {"items": [{"n": 1}]}, first | {"metadata": {}, "items": [{"n": 2}]}]

    items = await kube.list("/api/v1/pods")

    assert items == [{"kind": "Pod", "apiVersion": "v1", "n": n} for n in (1, 2)]
    assert api.requests[1].query["continue"] == "a+b="


async def test_values_in_a_path_and_in_a_query_stay_text(api, kube):
    api.replies.append({})

    await kube.get("/a?b#c%2F d", labelSelector="x in (1,2)&watch=1", follow=True, unset=None)

    assert api.requests[0].path == "/a?b#c%2F d"
    assert dict(api.requests[0].query) == {"labelSelector": "x in (1,2)&watch=1", "follow": "true"}


@pytest.mark.parametrize("name", ["..", "a/log", "", "Train", "a\n"])
def test_a_name_that_kubernetes_does_not_allow_is_refused(name):
    with pytest.raises(UsageError, match="cannot be the name of a pod"):
        pod_path("ml", name)


async def test_a_busy_server_is_asked_again_up_to_the_limit(api):
    api.replies += [(503, "busy"), {"ok": 1}, (429, "slow down"), (500, "broken"), {"ok": 2}]

    async with connect(api.kubeconfig({}), max_retries=2) as kube:
        assert await kube.get("/x") == {"ok": 1}
        with pytest.raises(KubeError, match="500: broken"):
            await kube.get("/x")


@pytest.mark.parametrize(("status", "kind"), [(403, ForbiddenError), (404, NotFoundError)])
async def test_a_refusal_is_not_tried_again_and_keeps_the_servers_words(api, kube, status, kind):
    api.replies.append((status, 'cannot list resource "pods"'))

    with pytest.raises(kind, match='cannot list resource "pods"'):
        await kube.get("/x")
    assert len(api.requests) == 1


async def test_an_unreachable_server_is_named(api):
    api.url = f"http://127.0.0.1:{free_port()}"

    async with connect(api.kubeconfig({}), max_retries=1) as kube:
        with pytest.raises(KubeError, match=f"Cannot reach the API server at {api.url}") as caught:
            await kube.open("/x")
    assert caught.value.status is None


async def test_a_call_to_a_silent_server_is_given_up(virtual_clock, api):
    async with connect(api.kubeconfig({}), max_retries=1) as kube:
        with pytest.raises(KubeError, match="no reply in time"):
            await kube.get("/x")
    assert 30 <= virtual_clock.elapsed < 32
