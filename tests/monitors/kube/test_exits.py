import pytest

from jobtape_monitors.kube import exits

EMPTY = []  # as a watch with no events: a reply of 200 with no body


@pytest.mark.parametrize("interruption", [(500, "the kubelet is down"), {"too many": "open files"}])
async def test_a_container_has_exited_only_when_follows_keep_ending_with_nothing(
    api, kube, interruption
):
    api.replies += [EMPTY, EMPTY, interruption, EMPTY, EMPTY, EMPTY]

    await exits.until_exited(kube, "/pod", "main")

    assert len(api.requests) == 6
