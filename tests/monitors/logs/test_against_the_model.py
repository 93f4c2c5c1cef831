"""Random writes, rotations and faults drive the real resume and merge code."""

import asyncio
import re
import tempfile
from contextlib import ExitStack, closing
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, rule, run_state_machine_as_test

from jobtape_archive.common import clock
from jobtape_archive.format.logs.links import END, START, Link
from jobtape_monitors.logs import continuity
from jobtape_monitors.logs.api import poll
from jobtape_monitors.logs.api.stream import Stream
from jobtape_monitors.logs.assembler import LogAssembler
from tests.support.model_node import Node, as_api_text
from tests.support.model_writer import ModelWriter, read_back, state_of

SOURCES = st.sampled_from(["api", "api", "poll", "files"])
WHO = st.integers(0, 1)
CHUNKS = st.sampled_from([1 << 16, 1, 7, 33, 100])
TEXTS = st.sampled_from(
    ["{n}\n", "{n}a\n{n}b\n{n}c\n", "same\n" * 5, "\n", "{n} cut ", "x" * 150 + "{n}\n", "y" * 90]
)
STAMPS = re.compile(rb"(?m)^\d{4}-\d\d-\d\dT[\d:]{8}\.\d{9}Z ")


class Recording(RuleBasedStateMachine):
    @initialize(sources=st.lists(SOURCES, min_size=1, max_size=2), chunk=CHUNKS)
    def start(self, sources, chunk):
        self.stack = ExitStack()
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        self.loop = self.stack.enter_context(closing(asyncio.new_event_loop()))
        self.node = Node(Path(folder), files_kept=3)
        self.stack.enter_context(clock.use(self.node))
        self.node.chunk_bytes = chunk
        self.all, self.count = [], 0
        self.live = [self.new_writer(source) for source in sources]

    def new_writer(self, source, informed=True):
        self.all.append(ModelWriter(self.node, source, self.all * informed, segment_bytes=120))
        self.all[-1].assembler.start_proof.enough_to_rotate = 1
        return self.all[-1]

    def writer(self, who):
        return self.live[who % len(self.live)]

    def text(self, pattern):
        self.count += 1
        return pattern.format(n=self.count).encode()

    @rule(patterns=st.lists(TEXTS, min_size=1, max_size=4), earlier=st.sampled_from([0, 0, 0.9]))
    def write(self, patterns, earlier):
        for pattern in patterns:
            self.node.write(self.text(pattern), earlier)

    @rule(seconds=st.sampled_from([0.1, 1, 4, 40]))
    def wait(self, seconds):
        self.node.now += seconds

    @rule(watched=st.booleans(), late=st.none() | TEXTS)
    def rotate(self, watched, late):
        self.node.write(self.text("{n} fills the file\n") * 3)
        while not self.node.may_rotate():
            self.node.now += 1
            if watched:
                self.node.write(self.text("{n} keeps the probes going\n"))
                for writer in self.live:
                    self.loop.run_until_complete(writer.work())
        self.node.rotate()
        if late:
            self.node.write(self.text(late), late=True)

    @rule(who=WHO, steps=st.sampled_from([200, 200, 1, 3]), flush=st.booleans())
    def work(self, who, steps, flush):
        self.loop.run_until_complete(self.writer(who).work(steps))
        if flush:
            self.loop.run_until_complete(self.writer(who).flush())

    @rule(who=WHO, how=st.sampled_from(["close", "break", "error", "stall", "resume"]), keep=CHUNKS)
    def disturb_streams(self, who, how, keep):
        for reply in self.writer(who).api.replies:
            if not (how == "error" and reply.mid_line):  # there it cannot be told from the line
                reply.disturb(how, keep)

    @rule(who=WHO, down=st.booleans())
    def lose_the_api_server(self, who, down):
        self.writer(who).api.down = down

    @rule(who=WHO, source=SOURCES, killed=st.booleans(), informed=st.booleans())
    def restart(self, who, source, killed, informed):
        old = self.writer(who)
        self.loop.run_until_complete(old.source.close() if killed else old.stop())
        self.live[self.live.index(old)] = self.new_writer(source, informed)

    def teardown(self):
        if not hasattr(self, "node"):
            return
        with self.stack:
            self.node.exit()
            for writer in self.live:
                self.loop.run_until_complete(writer.finish())
            self.check()

    def check(self):
        items, truth = read_back(*self.all), self.node.truth
        holes = [item for item in items if isinstance(item, Link)]
        assert bool(holes) == (state_of(*self.all) != "complete")
        assert is_truth_with_holes(items, truth), show(items, self.node)
        files = [START.file, *(file[0].stamp for file in self.node.files if file), END.file]
        for hole in holes:
            if hole.kind == "seam":  # it hides no whole file
                assert (hole.start.file, hole.end.file) in pairwise(files), hole
        if not holes:
            assert b"".join(items) == truth or len(self.node.files) > 1
        assert all(writer.slots.free == 10 for writer in self.all)


def is_truth_with_holes(items, truth):
    """Whether the runs of text occur in order, with only the declared holes between them."""
    truth, at = STAMPS.sub(b"", truth), 0
    for before, item, after in zip([None, *items], items, [*items[1:], None], strict=False):
        if isinstance(item, Link):
            continue
        run = STAMPS.sub(b"", item)
        if after and after.kind == "gap":
            run = run.removesuffix(b"\n")  # a reader ends the line that a gap has cut
        within_a_gap = before and after and before.end == after.end
        for part in [bytes([byte]) for byte in run] if within_a_gap else [run]:
            if not after:
                return truth[at:].endswith(run) if before else truth == run
            at = truth.find(part, at)
            if at < 0 or (at and not before):
                return False
            at += len(part)
    return bool(items) or not truth


def show(items, node):
    files = b"|\n".join(map(as_api_text, node.files))
    read = b"".join(i if isinstance(i, bytes) else f"[{i}]\n".encode() for i in items)
    return f"{files.decode()}\nwas read as\n{read.decode()}".replace("2026-01-01T12:", "")


def explore(examples, **more):
    options = {"deadline": None, "derandomize": True, "database": None, **more}
    options["suppress_health_check"] = list(HealthCheck)
    run_state_machine_as_test(
        Recording, settings=settings(max_examples=examples, stateful_step_count=30, **options)
    )


def test_what_is_read_back_is_the_truth_less_the_declared_gaps_and_seams():
    explore(600)


def test_it_is_so_too_when_the_recorders_stop_before_the_end(monkeypatch):
    monkeypatch.setattr(ModelWriter, "finish", ModelWriter.stop)

    explore(300)


def keep_what_is_sent_again(monkeypatch):
    monkeypatch.setattr(LogAssembler, "feed", lambda self, _, data: self._buffer.extend(data))


def anchor_on_the_last_of_equal_lines(monkeypatch):
    def move_anchor(self, data):
        if (last := data.rfind(b"\n", 0, -1) + 1) or not self._mid_line:
            self.anchor = poll.Anchor(self.offset + last, data[last : last + 31], 1)

    monkeypatch.setattr(Stream, "_move_anchor", move_anchor)


def overlook_a_rotation_between_two_requests(monkeypatch):
    monkeypatch.setattr(poll, "ROTATED", continuity.PROVED)


@pytest.mark.parametrize(
    "sabotage",
    [
        keep_what_is_sent_again,
        anchor_on_the_last_of_equal_lines,
        overlook_a_rotation_between_two_requests,
    ],
)
def test_the_model_catches_broken_resume_logic(sabotage, monkeypatch):
    sabotage(monkeypatch)
    # The source's own checks may notice first. It is the comparison with the truth that must.
    monkeypatch.setattr(ModelWriter, "finish", ModelWriter.stop)

    with pytest.raises(AssertionError, match="was read as"):
        explore(2000, phases=[Phase.generate], report_multiple_bugs=False)
