"""Packing and indexing are killed at each request, beside a reader and a recorder that go on."""

import asyncio
import random
import threading
from contextlib import suppress
from itertools import count

import pytest

from jobtape.recorders.writer_file import WriterFile
from jobtape_archive.format import layout
from jobtape_archive.format.logs.packing import pack_chain
from jobtape_archive.format.packing import Packing
from jobtape_archive.model.pods import PodState
from jobtape_archive.store.blocking import wait
from jobtape_archive.store.errors import StoreError
from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs.query import make_query
from jobtape_reader.query.logs.reader import RunLogReader, read_logs
from jobtape_reader.query.samples import read_samples
from jobtape_reader.query.verify import verify
from jobtape_reader.runs.diagnoses import Diagnoses
from jobtape_reader.runs.filters import RunFilter
from jobtape_reader.runs.listing import list_attempts
from jobtape_reader.transfer.compact import compact
from tests.support.long_runs import Objects, add_samples, line, long_pod, short_run
from tests.support.memory_store import KilledError, memory_store
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod, at


def lines_of(logs):
    """A gap or damage has no `data`, so it fails the test."""
    return [each[31:] for items in logs for item in items for each in item.data.splitlines()]


def listed(store):
    listing = list_attempts(store, RunFilter(all_attempts=True), Diagnoses(store))
    assert not listing.damaged
    return {each.attempt.full_name: each.row.status for each in listing.found}


def killed_at(request, objects, meanwhile=None):
    """A store whose user dies before this request, counted from 0."""
    numbers = count()

    async def before(verb, path):
        if next(numbers) >= request:
            raise KilledError
        if meanwhile:
            await meanwhile()

    return memory_store(objects, before)


def run_unless_killed(work):
    with suppress(StoreError):
        wait(work)
        return True
    return False


@pytest.fixture(scope="module")
def recorded():
    """An ended run of three hours, and two short ones, of which one is in an index."""
    objects = Objects()
    short_run(objects, "again", "failed")
    store = memory_store(objects)
    wait(compact(store, "ml", Diagnoses(store)))
    add_samples(objects, long_pod(objects, 3, every=1200, run="ended", status="succeeded"), 1)
    short_run(objects, "short")
    return objects


class World:
    """A recorder that prints and submits, and a reader that follows it and lists the runs."""

    def __init__(self, recorded, rng):
        self.objects, self._rng = Objects(recorded), rng
        self.store = memory_store(self.objects)
        self._pod = RecordedPod(self.objects, run="live")
        self.chain = layout.chain_folder(self._pod.info.folder, "main", 0, "test")
        self._log, self._printed = self._pod.log(), []
        self._follower, self._followed = RunLogReader(make_query()), []
        self._runs = {"ml/again": "failed"} | dict.fromkeys(("ml/ended", "ml/short"), "succeeded")
        self._runs["ml/live"] = "running"
        self._turn = threading.Lock()  # a step goes on in its thread when its caller is killed
        for _ in range(7):
            self._print()
        self._heartbeat()

    async def act(self):
        if self._rng.random() < 0.3:
            steps = [self._print, self._print, self._heartbeat, self._follow, self._submit_again]
            await asyncio.to_thread(self._in_turn, self._rng.choice([*steps, self._list]))

    def check(self):
        self._in_turn(self._check)

    def _in_turn(self, step):
        with self._turn:
            step()

    def _check(self):
        self._follow()
        self._list()
        assert self._followed == self._printed
        assert lines_of(read_logs(find_run(self.store, "ml/live"), make_query())) == self._printed
        ended = find_run(self.store, "ml/ended")
        assert lines_of(read_logs(ended, make_query())) == [line(number) for number in range(18)]
        assert verify(ended).findings == []

    def _print(self):
        self._printed.append(line(len(self._printed)))
        self._log.add(stamped(self._printed[-1:], NOON + 1200 * len(self._printed)))

    def _heartbeat(self):
        self._pod.save("running")

    def _follow(self):
        self._followed += lines_of(self._follower.read(find_run(self.store, "ml/live"), last=False))

    def _submit_again(self):
        if self._runs.pop("ml/again", None):
            pod = RecordedPod(self.objects, run="again", submission="second", created=900)
            wait(WriterFile(self.store, pod.info, "sidecar", 10).write(PodState(status="running")))
            self._runs |= {"ml/again@1": "failed", "ml/again@2": "running"}

    def _list(self):
        assert listed(self.store) == self._runs


@pytest.mark.parametrize("victim", ["compact", "the recorder's packer"])
@pytest.mark.parametrize("seed", range(2))
def test_a_kill_at_any_request_loses_and_doubles_no_line_and_no_run(recorded, victim, seed):
    for request in count():
        world = World(recorded, random.Random(f"{seed} {request}"))

        def work(store, world=world):
            if victim == "compact":
                return compact(store, None, Diagnoses(world.store))
            return pack_chain(store, world.chain, Packing(), growing=True)

        has_finished = run_unless_killed(work(killed_at(request, world.objects, world.act)))

        world.check()
        assert run_unless_killed(work(world.store))
        world.check()
        if victim == "compact":  # what the first left beside its packs has gone
            kept = [key for key in world.objects if "/ended/" in key and key.endswith(".zst")]
            assert len(kept) == 3 + 1 + 1  # its hours, a pack of samples and their overview
            assert sum("/.index/runs/" in key for key in world.objects) == 1
        if has_finished:
            break
    assert request > (80 if victim == "compact" else 15)


def logs(**filters):
    return lambda store: lines_of(read_logs(find_run(store, "ml/ended"), make_query(**filters)))


QUESTIONS = {
    "all": logs(),
    "tail": logs(tail=9),
    "since": logs(since=at(4000)),
    "since the last hour": logs(since=at(7200)),
    "until": logs(until=at(5000)),
    "tail until": logs(until=at(5000), tail=6),
    "verify": lambda store: verify(find_run(store, "ml/ended")),
    "samples": lambda store: read_samples(store, find_run(store, "ml/ended").pods[0], in_full=True),
    "ls": listed,
}


@pytest.mark.parametrize("question", QUESTIONS)
def test_packing_between_any_two_requests_of_a_reader_changes_no_answer(recorded, question):
    ask, rng = QUESTIONS[question], random.Random(question)
    expected = ask(memory_store(recorded))
    for request in count():
        for killed in (10**6, rng.randrange(100)):
            objects, numbers = Objects(recorded), count()

            async def before(*_, objects=objects, numbers=numbers, killed=killed, at=request):
                if next(numbers) == at:
                    with suppress(StoreError):
                        store = killed_at(killed, objects)
                        await compact(store, "ml", Diagnoses(memory_store(objects)))

            assert ask(memory_store(objects, before)) == expected, (request, killed)
        if next(numbers) <= request:
            break
    assert request > 8


@pytest.mark.parametrize("seed", range(10))
def test_two_compacts_at_once_leave_the_same_answers(recorded, seed):
    objects, rng = Objects(recorded), random.Random(seed)

    async def dawdle(*_):
        for _ in range(rng.choice([0, 1, 5, 50])):
            await asyncio.sleep(0)

    async def both():
        stores = [memory_store(objects, dawdle) for _ in range(2)]
        await asyncio.gather(*(compact(store, "ml", Diagnoses(store)) for store in stores))

    wait(both())

    for ask in QUESTIONS.values():
        assert ask(memory_store(objects)) == ask(memory_store(recorded))
