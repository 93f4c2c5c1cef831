from contextlib import aclosing

import pytest

from jobtape_monitors.kube.errors import ForbiddenError, KubeError


def item(name, version, **more):
    return {"metadata": {"name": name, "uid": name, "resourceVersion": str(version)}, **more}


def listing(version, *items):
    return {"metadata": {"resourceVersion": str(version)}, "items": items}


async def first(count, kube):
    async with aclosing(kube.watch("/pods")) as changes:
        found = [await anext(changes) for _ in range(count)]
    return [f"{kind} {each['metadata']['name']}" if each else kind for kind, each in found]


async def test_after_an_expired_version_only_the_differences_are_reported(api, kube):
    api.replies += [
        listing(3, item("same", 1), item("changed", 2), item("vanished", 3)),
        [("ERROR", {"code": 410, "message": "too old"})],
        listing(9, item("same", 1), item("changed", 8), item("new", 9)),
    ]

    changes = await first(8, kube)

    assert changes[3:] == ["SYNCED", "MODIFIED changed", "ADDED new", "DELETED vanished", "SYNCED"]


async def test_a_broken_watch_goes_on_from_the_last_version_it_saw(api, kube):
    large = item("a", 2, data="x" * 1_500_000)
    bookmark = {"metadata": {"resourceVersion": "7"}}
    api.replies += [
        listing(1),
        [("ADDED", large), ("BOOKMARK", bookmark)],
        (503, "restarting"),
        [("DELETED", item("a", 8))],
    ]

    assert await first(3, kube) == ["SYNCED", "ADDED a", "DELETED a"]
    assert [r.query["resourceVersion"] for r in api.requests[1:]] == ["1", "7", "7"]


async def test_a_silent_connection_is_replaced(virtual_clock, api, kube):
    api.replies += [listing(1), None, [("ADDED", item("a", 2))]]

    assert await first(2, kube) == ["SYNCED", "ADDED a"]
    assert 60 < virtual_clock.elapsed < 90  # a bookmark is due every minute


async def test_a_server_that_stays_down_is_asked_less_and_less_often(virtual_clock, api, kube):
    api.replies += [listing(1), *[(503, "down")] * 10, [("ADDED", item("a", 2))]]

    assert await first(2, kube) == ["SYNCED", "ADDED a"]
    assert 15 < virtual_clock.elapsed < 40


async def test_a_right_that_is_taken_away_ends_the_watch(api, kube):
    api.replies += [listing(1), (403, "cannot watch")]

    with pytest.raises(ForbiddenError):
        await first(2, kube)


async def test_a_first_list_that_fails_is_raised(virtual_clock, api, kube):
    api.replies += [(503, "down")] * 3

    with pytest.raises(KubeError, match="503"):
        await first(1, kube)
