"""Detects that a container has exited while its pod's status cannot show it.

The kubelet reports no status between the start and the end of a pod's termination. But once a
container has exited, the kubelet closes its log streams, and closes each new one at once.
"""

import asyncio

import aiohttp

from jobtape_archive.common import clock
from jobtape_monitors.kube.client import Kube
from jobtape_monitors.kube.errors import KubeError

_PROMPT_SECONDS = 1.0
_CONFIRMATIONS = 3  # one stream can end for many reasons


async def until_exited(kube: Kube, pod_path: str, container: str) -> None:
    """Return once the container has certainly exited.

    Without permission to read logs, it never does.
    """
    confirmed = 0
    while confirmed < _CONFIRMATIONS:
        began, retry_after = clock.monotonic(), 0.0
        try:
            silent = await _follow_to_the_end(kube, pod_path, container)
        except KubeError as error:
            silent, retry_after = False, error.retry_after
        except (aiohttp.ClientError, OSError):
            silent = False
        prompt = clock.monotonic() - began < _PROMPT_SECONDS
        confirmed = confirmed + 1 if silent and prompt else 0
        if retry_after:
            await asyncio.sleep(retry_after)
        elif prompt and not silent:  # a refusal, or the kubelet's error in a reply of 200
            await asyncio.sleep(_PROMPT_SECONDS)


async def _follow_to_the_end(kube: Kube, pod_path: str, container: str) -> bool:
    """Follow the log until it ends, and return whether nothing came."""
    silent = True
    reply = await kube.open(f"{pod_path}/log", container=container, follow=True, tailLines=0)
    async with reply:
        async for _ in reply.content.iter_any():
            silent = False
    return silent
