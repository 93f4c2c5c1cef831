"""Runs the real sources, assembler, segments and merge against the model node, with no store."""

import math
from contextlib import suppress

from jobtape_archive.errors import JobtapeError
from jobtape_archive.format.logs.links import LogSummary, judge, proved_stretches
from jobtape_archive.format.logs.merge import LogMerger, in_log_order
from jobtape_archive.format.logs.segments import Chain, open_segment
from jobtape_monitors.logs.api.follow import FollowSlots, FollowSource
from jobtape_monitors.logs.api.poll import PollSource
from jobtape_monitors.logs.assembler import LogAssembler
from jobtape_monitors.logs.continuity import StartProof
from jobtape_monitors.logs.node.source import FileSource
from tests.support.model_node import SMALLEST_FILE, STARTED, Api


class ModelWriter:
    def __init__(self, node, source, earlier=(), slots=None, since=math.inf, **options):
        self.node, self.api, self.segments = node, Api(node), []
        self.chain = Chain("log", LogSummary(container="main", instance=0))
        self.assembler = LogAssembler(StartProof(STARTED, since), **options)
        self.assembler.stored = proved_stretches(links_of(earlier))
        self.slots = slots or FollowSlots(10)
        common = self.assembler, self._on_data
        if source == "files":
            self.source = FileSource(node.path, *common)
            self.source.chunk_bytes = max(node.chunk_bytes, 30)
        elif source == "poll":
            self.source = PollSource(self.api, *common, 2)
        else:
            self.source = FollowSource(self.api, *common, 2, self.slots)
            self.source.smallest_file = SMALLEST_FILE

    async def work(self, steps=200):
        """Take steps until the source asks for a rest."""
        with suppress(JobtapeError):
            for _ in range(steps):
                if await self.source.step() >= 0.5:
                    return

    async def work_for(self, seconds):
        until = self.node.now + seconds
        while self.node.now < until:
            await self.work()
            self.node.wait(0.5)

    async def flush(self):
        with suppress(JobtapeError):
            await self.source.confirm()
        self._store(partial=True)

    async def stop(self):
        with suppress(JobtapeError):
            await self.source.catch_up()
        await self.source.close()
        self.assembler.stop()
        self._store(partial=True)

    async def finish(self):
        self.api.down = False
        try:
            await self.source.read_to_end(self.node.finished)
        except JobtapeError:  # from a stream that was already broken
            await self.source.read_to_end(self.node.finished)
        await self.source.close()
        self._store(partial=True)

    async def _on_data(self):
        self._store(partial=False)

    def _store(self, partial):
        for piece in self.assembler.take(partial=partial):
            sealed, blob = self.chain.seal(piece, self.source.name)
            self.chain.stored(sealed)
            self.segments.append(open_segment(sealed.key, blob))


def links_of(writers):
    return [link for writer in writers for link in writer.chain.summary.links]


def state_of(*writers):
    return judge(links_of(writers), recording=False).state


def read_back(*writers):
    """Runs of stamped bytes, and the seams and gaps between them."""
    merge, items = LogMerger(), []
    merge.learn(links_of(writers))
    merged = [i for s in in_log_order(w.segments for w in writers) for i in merge.add(s)]
    for item in [*merged, *merge.end(recording=False, all_read=True)]:
        if items and isinstance(item, bytes) and isinstance(items[-1], bytes):
            items[-1] += item
        else:
            items.append(item)
    return items
