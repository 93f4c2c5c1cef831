"""The viewer on MinIO: its first screens in Chromium, alone and with 20 readers at once."""

import asyncio
import html
import random
import re
import statistics
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from bench.asking import DELAY, relayed_minio
from bench.process import peak_mib
from bench.table import Row
from jobtape import Archive
from jobtape_archive.format.logs import stamps
from jobtape_archive.store.client import open_store
from tests.support.browser import chromium
from tests.support.long_runs import LAST_WORDS, Objects, short_run, wide_run
from tests.support.processes import background
from tests.support.records import NOON
from tests.support.runs import RecordedPod, at

URL = "s3://runs/viewer"
RUNS, LIVE, UNINDEXED, PODS, LINES = 10_000, 25, 25, 1000, 10_000_000
# The seconds of each log, and of one segment. No segment can be larger than the loud log's.
LOGS = {"week": (7 * 86400, 10), "loud": (2000, 2)}
READERS, SECONDS, PLACES = 20, 30, 10
TARGET, MOST_MIB = 1, 300
CACHE_SECONDS = 185  # after which the viewer has forgotten what it read
PAUSE = 1  # seconds, on average, for which a reader looks at a screen


def measure():
    with relayed_minio() as relay:
        fill()
        yield from figures(relay)


def figures(relay):
    for delay in (0, DELAY):
        relay.delay = delay
        where = f", {delay * 1000:.0f} ms away" if delay else ""
        env = relay.env if delay else {}
        with viewer(env) as (url, _):
            yield from first_screens(url, where, has_target=not delay)
    for pause, manner in ((PAUSE, f"a screen each {PAUSE} s"), (0, "with no pause")):
        with viewer({}) as (url, pid):
            yield from many_readers(url, pid, pause, manner)


# The archive


def fill():
    with TemporaryDirectory(dir="/var/tmp") as folder:
        objects = Objects()
        _short_runs(objects, range(RUNS - LIVE - UNINDEXED - len(LOGS) - 2))
        wide_run(objects, PODS)
        objects.write_files(folder)
        for name, (seconds, every) in LOGS.items():
            _long_log(name, seconds, every).write_files(folder)
        Archive(folder).compact()
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        objects = Objects({str(path.relative_to(folder)): path.read_bytes() for path in files})
    _short_runs(objects, range(RUNS, RUNS + UNINDEXED))
    wide_run(objects, PODS, "unindexed", namespace="other")
    objects.write_to(open_store(URL))


def _short_runs(objects, numbers, status=None):
    for number in numbers:
        outcome = status or ("failed" if number % 5 == 0 else "succeeded")
        facts = {"labels": {"team": f"team-{number % 7}"}, "node": f"node-{number % 64}", "gpus": 8}
        short_run(objects, f"run-{number}", outcome, created=number, **facts)


def _renew_the_live_runs():
    _short_runs(objects := Objects(), range(2 * RUNS, 2 * RUNS + LIVE), "running")
    objects.write_to(open_store(URL))


def _long_log(name, seconds, every):
    objects, rng = Objects(), random.Random(name)
    pod = RecordedPod(objects, f"{name}-0", run=name)
    log, segments = pod.log(), seconds // every
    for segment in range(segments):
        numbers = range(LINES * segment // segments, LINES * (segment + 1) // segments)
        lines = []
        for second in range(every):
            stamp = stamps.stamp_at((NOON + segment * every + second) * 10**9)[:20].encode()
            own = numbers[len(numbers) * second // every : len(numbers) * (second + 1) // every]
            lines += [
                b"%s%09dZ step %d loss 0.%06d lr 3.0e-04 grad_norm 1.%03d tokens/s %d\n"
                % (stamp, 10**9 * index // len(own), n, bits >> 21, bits & 511, bits >> 9 & 4095)
                for index, n in enumerate(own)
                for bits in [rng.getrandbits(40)]
            ]
        if segment == segments - 1:
            lines[-1] = lines[-1][: stamps.PREFIX] + LAST_WORDS + b"\n"
        log.add(b"".join(lines))
    log.end()
    pod.save("failed", lasted=seconds)
    return objects


@contextmanager
def viewer(env):
    _renew_the_live_runs()
    with background("serve", "--store", URL, "--port=0", env=env, stdout=subprocess.PIPE) as server:
        yield server.stdout.readline().split()[-1].decode(), server.pid


def a_place(rng, name):
    return f"ml/{name}@1/logs?at={at(rng.uniform(0, LOGS[name][0])):%Y-%m-%dT%H:%M:%S.%f}Z"


# One reader, in a browser


def first_screens(url, where, *, has_target):
    """Each screen is new to the viewer, which has only listed the runs at its start."""
    rng = random.Random(0)

    def row(work, seconds, is_judged=has_target):
        result = f"{seconds[0]:.2f} s" if len(seconds) == 1 else _spread(seconds)
        met = max(seconds) < TARGET if is_judged else None
        return Row(work + where, result, target=f"{TARGET} s" * is_judged, met=met)

    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})

        def shown(path, last_thing):
            began = time.monotonic()
            page.goto(url + path, wait_until="commit")
            page.wait_for_selector(last_thing, timeout=120_000)
            return time.monotonic() - began

        yield row(f"A list of {RUNS:,} runs, as the viewer starts", [shown("", ".bar")], False)
        assert f"{RUNS:,} runs" in page.inner_text("header")
        yield row(f"A list of {RUNS:,} runs", [shown("", ".bar")])
        yield row("The same, filtered", [shown("?status=failed&name=run-1", ".bar")])
        yield row(f"A run of {PODS:,} pods, with its timeline", [shown("ml/wide@1", ".legend")])
        yield row("Its log, at the key line", [shown("ml/wide@1/logs", ".chosen")])
        for name in LOGS:
            paths = [a_place(rng, name) for _ in range(PLACES - 2)]
            paths += [f"ml/{name}@1/logs?at={end}" for end in ("start", "end")]
            work = f"{PLACES} places in {LINES:,} lines, {name}"
            yield row(work, [shown(path, ".edge + .page p") for path in paths])
        work = f"A run of {PODS:,} pods that no index has"
        yield row(work, [shown("other/unindexed@1", ".legend")], False)
        time.sleep(CACHE_SECONDS if has_target else 0)
        if has_target:
            _renew_the_live_runs()
            yield row("The list again, once the viewer has forgotten it", [shown("", ".bar")])


# Many readers


def many_readers(url, pid, pause, manner):
    times, searches = asyncio.run(_all_read(url, pause))
    for kind, seconds in times.items():
        work = f"{READERS} readers, {manner}: {kind}"
        yield Row(work, _spread(seconds), target=f"{TARGET} s", met=max(seconds) < TARGET)
    yield Row(f"Meanwhile, one searches all of {LINES:,} lines", searches)
    peak = peak_mib(pid)
    yield Row("Its peak memory", f"{peak:.0f} MiB", target=f"{MOST_MIB} MiB", met=peak <= MOST_MIB)


async def _all_read(url, pause):
    """They all begin at the same moment. Each screen counts until its last part has come."""
    times = {"the list": [], "the wide run": [], "a place in a log": []}
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:

        async def get(path):
            async with session.get(path) as reply:
                return await reply.text()

        async def read(rng):
            while time.monotonic() < deadline:
                kind, began = rng.choice([*times, "a place in a log"]), time.monotonic()
                if kind == "the list":
                    text = await get(rng.choice(["", "?status=failed", "?page=7", "?name=run-2"]))
                    parts = re.findall(r'data-load="([^"]+)"', text)
                elif kind == "the wide run":
                    parts = re.findall(r'data-load="([^"]+)"', await get("ml/wide@1"))[:1]
                else:
                    assert (await get(a_place(rng, rng.choice(list(LOGS))))).count(
                        "data-line"
                    ) > 150
                    parts = []
                await asyncio.gather(*(get(html.unescape(part)) for part in parts))
                times[kind].append(time.monotonic() - began)
                await asyncio.sleep(rng.uniform(0, 2 * pause))

        async def search():
            seconds = []
            while time.monotonic() < deadline:
                began, query, hits = time.monotonic(), {"q": "ModuleNotFound"}, 0
                while query.get("after", True):
                    async with session.get("ml/week@1/logs/search", params=query) as reply:
                        step = await reply.json()
                    query["after"], hits = step["next"], hits + len(step["hits"])
                assert hits == 1
                seconds.append(time.monotonic() - began)
            return f"{statistics.median(seconds):.1f} s"

        await get("")  # the viewer has started
        deadline = time.monotonic() + SECONDS
        readers = (read(random.Random(number)) for number in range(READERS - 1))
        searches, *_ = await asyncio.gather(search(), *readers)
    return times, searches


def _spread(seconds):
    return (
        f"median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s of {len(seconds)}"
    )
