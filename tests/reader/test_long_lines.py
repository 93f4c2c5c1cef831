import hashlib
import json
import tracemalloc
from io import BytesIO
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape_reader.query.catalog import find_run
from jobtape_reader.query.logs import instance, items
from jobtape_reader.query.logs.formats import RawFormat
from jobtape_reader.query.logs.query import Query
from jobtape_reader.terminal.logs import print_logs
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod

MB = 10**6


def record_one_long_line(store, megabytes, filler=b"x"):
    pod = RecordedPod(store)
    log = pod.log().add(stamped([b"before", b""])[:-1])
    for _ in range(megabytes):
        log.add(filler * (MB // len(filler)))
    log.add(b"\n" + stamped([b"after"], NOON + 5)).end()
    pod.save()


@pytest.mark.parametrize("tail", [None, 2])
def test_a_line_of_100_mb_comes_back_whole_in_bounded_memory(store, tail):
    record_one_long_line(store, 100)
    digest = hashlib.sha256()
    sink = SimpleNamespace(isatty=bool, flush=bool, writelines=lambda x: [*map(digest.update, x)])
    tracemalloc.start()

    print_logs(find_run(store, "train"), Query(tail=tail), sink, "raw")

    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    expected = (b"" if tail else b"before\n") + b"x" * 100 * MB + b"\nafter\n"
    assert digest.digest() == hashlib.sha256(expected).digest()
    assert peak < 40 * MB


def test_a_line_of_two_million_characters_is_one_line_in_every_format(cli, store):
    record_one_long_line(store, 2)
    expected = ["before", "x" * 2 * MB, "after"]

    assert cli("logs", "train").lines == [f"main | {line}" for line in expected]
    assert [json.loads(x)["value"] for x in cli("logs", "train", "-o", "jsonl").lines] == expected


def test_the_parts_of_a_longer_line_cut_no_character(cli, store):
    record_one_long_line(store, 5, "語".encode())

    _, *parts, _ = [json.loads(x)["value"] for x in cli("logs", "train", "-o", "jsonl").lines]

    assert len(parts) == 2
    assert "".join(parts) == "語" * (MB // 3) * 5


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    lines=st.lists(st.binary(max_size=90).map(lambda line: line.replace(b"\n", b"")), max_size=6),
    last=st.sampled_from([b"", b"open", b"open" * 30]),
    chunk=st.integers(1, 200),
    skipped=st.integers(0, 7),
    timestamps=st.booleans(),
)
def test_where_chunks_end_never_changes_the_bytes(lines, last, chunk, skipped, timestamps):
    stored = stamped([*lines, last])[:-1] if last else stamped(lines)
    splitter = items.LineSplitter(origin=None, longest_line=20, batch=40)
    cut = list(splitter.split(stored[i : i + chunk] for i in range(0, len(stored), chunk)))
    cut += splitter.flush()

    printed = b"".join(RawFormat(None, timestamps=timestamps)([instance._skip(cut, skipped)]))

    expected = BytesIO(stored).readlines()[skipped:]
    assert printed == b"".join(line if timestamps else line[31:] for line in expected)
