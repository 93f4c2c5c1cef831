"""The viewer on MinIO: its first screens in Chromium, alone and with 20 readers at once."""

import asyncio
import html
import json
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
from tests.support.showcase import TORCHRUN

URL, WITHOUT_INDEX = "s3://runs/viewer", "s3://runs/without-index"
WIDE = "torchrun/stalled"
RUNS, LIVE, UNINDEXED, PODS, LINES = 10_000, 25, 25, 1000, 10_000_000
# The seconds of each log, and of one segment. No segment can be larger than the loud log's.
LOGS = {"week": (7 * 86400, 10), "loud": (2000, 2)}
READERS, SECONDS, PLACES = 20, 30, 10
TARGET, MOST_MIB = 1, 300
IDLE_SECONDS = 40  # after which what the viewer has read is stale
PAUSE = 1  # seconds, on average, for which a reader looks at a screen


def measure():
    with relayed_minio() as relay:
        fill()
        yield from figures(relay)


def figures(relay):
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        for delay in (0, DELAY):
            relay.delay, where = delay, f", {delay * 1000:.0f} ms away" if delay else ""
            with viewer(URL, relay.env if delay else {}) as (url, _):
                for work, seconds, has_target in first_screens(Stopwatch(page, url)):
                    yield _timed(work + where, seconds, has_target=has_target and not delay)
        with viewer(WITHOUT_INDEX) as (url, _):
            watch = Stopwatch(page, url)
            watch.open("", ".bar")
            seconds = watch.open("ml/wide@1", "#verdict")
            yield _timed(f"A run of {PODS:,} pods, before `compact`", [seconds])
    for pause in (PAUSE, 0):
        with viewer(URL) as (url, pid):
            yield from many_readers(url, pid, pause)


def _timed(work, seconds, *, has_target=True):
    result = f"{max(seconds):.2f} s"
    if len(seconds) > 1:
        result = f"median {statistics.median(seconds):.2f} s, worst {result} of {len(seconds)}"
    met = max(seconds) < TARGET if has_target else None
    return Row(work, result, target=f"{TARGET} s" * has_target, met=met)


# The archive


def fill():
    with TemporaryDirectory(dir="/var/tmp") as folder:
        objects = Objects()
        _short_runs(objects, range(RUNS - LIVE - UNINDEXED - len(LOGS) - 1))
        _wide_torchrun(objects)
        objects.write_files(folder)
        for name, (seconds, every) in LOGS.items():
            _long_log(name, seconds, every).write_files(folder)
        Archive(folder).compact()
        files = (path for path in Path(folder).rglob("*") if path.is_file())
        objects = Objects({str(path.relative_to(folder)): path.read_bytes() for path in files})
    _short_runs(objects, range(RUNS, RUNS + UNINDEXED))
    objects.write_to(open_store(URL))
    wide_run(objects := Objects(), PODS)
    objects.write_to(open_store(WITHOUT_INDEX))


def _wide_torchrun(objects):
    """A real run that hung, with two recorders for each pod. Its last pod is copied many times."""
    pods = sorted((TORCHRUN / "stalled/pods").iterdir())
    for index in range(PODS):
        source = pods[min(index, len(pods) - 1)]
        info = json.loads((source / "pod.json").read_bytes())
        name, uid = f"stalled-{index}", f"uid-{index}"
        changes = {info["name"]: name, info["uid"]: uid, info["replica"]: f"main-{index}"}
        for path in filter(Path.is_file, source.rglob("*")):
            data = path.read_bytes()
            for old, new in changes.items() if path.suffix == ".json" else ():
                data = data.replace(old.encode(), new.encode())
            objects[f"{WIDE}/pods/{name}.{uid}/{path.relative_to(source)}"] = data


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
def viewer(store, env=None):
    _renew_the_live_runs()
    with background(
        "serve", "--store", store, "--port=0", env=env, stdout=subprocess.PIPE
    ) as server:
        yield server.stdout.readline().split()[-1].decode(), server.pid


def a_place(rng, name):
    return f"ml/{name}@1/logs?at={at(rng.uniform(0, LOGS[name][0])):%Y-%m-%dT%H:%M:%S.%f}Z"


# One reader, in a browser


class Stopwatch:
    """Gives the seconds from the opening of a path until an element is in the page."""

    def __init__(self, page, url):
        self._page, self._url = page, url

    def open(self, path, element):
        self._began = time.monotonic()
        self._page.goto(self._url + path, wait_until="commit")
        return self.until(element)

    def until(self, element):
        # Playwright's own waiting looks less and less often, up to half a second apart.
        while not self._page.locator(element).count():
            assert time.monotonic() < self._began + 120, (self._page.url, element)
            time.sleep(0.02)
        return time.monotonic() - self._began


def first_screens(watch):
    """Each screen is new to the viewer, which has only listed the runs at its start."""
    rng, runs, pods = random.Random(0), f"A list of {RUNS:,} runs", f"A run of {PODS:,} pods"
    yield f"{runs}, as the viewer starts", [watch.open("", ".bar")], False
    yield runs, [watch.open("", f"header:has-text('{RUNS:,} runs') ~ * .bar")], True
    yield f"{runs}, filtered", [watch.open("?status=failed&name=run-1", ".bar")], True
    yield f"{pods}: its diagnosis", [watch.open(f"{WIDE}@1", "#verdict")], True
    yield f"{pods}: with its timeline and charts", [watch.until(".chart")], False
    yield f"{pods}: its log", [watch.open(f"{WIDE}@1/logs", ".edge + .page p")], True
    for name in LOGS:
        paths = [a_place(rng, name) for _ in range(PLACES - 2)]
        paths += [f"ml/{name}@1/logs?at={end}" for end in ("start", "end")]
        seconds = [watch.open(path, ".edge + .page p") for path in paths]
        yield f"{PLACES} places in {LINES:,} lines, {name}", seconds, True
    time.sleep(IDLE_SECONDS)
    yield f"{runs}, after a pause", [watch.open("", ".bar")], True
    yield f"{runs}, until it is up to date", [watch.until("main:not(:has([data-wait]))")], False


# Many readers


def many_readers(url, pid, pause):
    manner = f"a screen each {pause} s" if pause else "with no pause"
    times, searches = asyncio.run(_all_read(url, pause))
    for kind, seconds in times.items():
        yield _timed(f"{READERS} readers, {manner}: {kind}", seconds)
    yield Row(f"Meanwhile, one searches all of {LINES:,} lines", searches)
    peak = peak_mib(pid)
    yield Row("Its peak memory", f"{peak:.0f} MiB", target=f"{MOST_MIB} MiB", met=peak <= MOST_MIB)


async def _all_read(url, pause):
    """They all begin at the same moment. Each also fetches what a page then asks for by itself."""
    times = {"the list": [], "the wide run": [], "a place in a log": []}
    async with aiohttp.ClientSession(url, raise_for_status=True) as session:

        async def get(path):
            async with session.get(path) as reply:
                return await reply.text()

        async def read(rng):
            while time.monotonic() < deadline:
                kind, began = rng.choice([*times, "a place in a log"]), time.monotonic()
                if kind == "the list":
                    query = f"?name=run-{rng.randrange(100)}", f"?page={rng.randrange(200)}"
                    text = await get(rng.choice(["", "?status=failed", *query]))
                elif kind == "the wide run":
                    text = await get(f"{WIDE}@1")
                else:
                    text = await get(a_place(rng, rng.choice(list(LOGS))))
                    assert text.count("data-line=") >= 100
                times[kind].append(time.monotonic() - began)
                parts = re.findall(
                    r'data-(?:load|wait)="([^"]+(?:timeline|diagnosis|listed))"', text
                )
                await asyncio.gather(*(get(html.unescape(part)) for part in parts))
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
