"""Notifications of pods that cannot start."""

import asyncio

import pytest

pytestmark = pytest.mark.usefixtures("virtual_clock")


async def test_a_pod_that_cannot_start_is_told_of_once_and_a_passing_fault_is_not(
    api_server, recorders, webhook
):
    options = {"notify": webhook.url, "notify_on": ["problems"], "base_url": "https://t.example/"}
    async with recorders.collecting(**options):
        flaky, wrong = (api_server.create_pod(name) for name in ("flaky", "wrong"))
        flaky.block("ErrImagePull", "the registry timed out")
        await asyncio.sleep(5)
        flaky.start()
        for reason in ["ErrImagePull", "ImagePullBackOff"] * 3:
            wrong.block(reason, "no such image")
            await asyncio.sleep(30)
    async with recorders.collecting(**options):
        await asyncio.sleep(100)

    [told] = webhook.bodies
    assert (told["run"], told["status"], told["cause"]) == ("wrong", "blocked", "image-pull")
    assert told["link"] == f"https://t.example/ml/wrong?pod={wrong.uid}"


async def test_only_a_lasting_wait_for_a_node_or_a_volume_is_a_problem(
    api_server, recorders, webhook
):
    no_node = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}
    async with recorders.collecting(notify=webhook.url, notify_on=["problems"]):
        brief, stuck = (
            api_server.create_pod(x, spec={"nodeName": None}) for x in ("brief", "stuck")
        )
        for pod in (brief, stuck):
            pod.object["status"]["conditions"] = [no_node]
            api_server.update(pod.object)
        pulling, unmounted = (api_server.create_pod(name) for name in ("pulling", "unmounted"))
        api_server.report_event(pulling.object, "FailedMount", "the cache is late", "Warning")
        await asyncio.sleep(10)
        brief.start()
        for _ in range(10):
            api_server.report_event(unmounted.object, "FailedMount", "no such secret", "Warning")
            await asyncio.sleep(30)

    told = [(body["run"], body["status"], body["cause"]) for body in webhook.bodies]
    assert told == [("stuck", "blocked", "unschedulable"), ("unmounted", "blocked", "config-error")]


async def test_a_crash_loop_is_told_of_once_with_its_diagnosis(api_server, recorders, webhook):
    async with recorders.collecting(notify=webhook.url, notify_on=["problems"]):
        pod = api_server.create_pod("train", spec={"restartPolicy": "OnFailure"})
        for _ in range(6):
            pod.start().print("ModuleNotFoundError: No module named 'x'")
            await asyncio.sleep(5)
            pod.exit(1)
            await asyncio.sleep(40)

    [told] = webhook.bodies
    assert (told["status"], told["category"]) == ("blocked", "missing-dependency")
