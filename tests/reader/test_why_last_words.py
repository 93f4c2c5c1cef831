import tracemalloc
from itertools import chain, repeat

import pytest

from jobtape_reader.diagnosis.last_words import last_words
from jobtape_reader.diagnosis.tails import tail_of
from tests.support.pod_objects import at, printed


def traceback(exception, prefix=""):
    lines = ["Traceback (most recent call last):", '  File "x.py", line 1', "    f()", exception]
    return [prefix + line for line in lines]


CUDA = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
FULL = "OSError: [Errno 28] No space left on device"
CHAINED = ["", "During handling of the above exception, another exception occurred:", ""]
TORCHRUN = traceback("torch.distributed.elastic.multiprocessing.errors.ChildFailedError:")
NCCL = "[Rank 1] Watchdog caught collective operation timeout: WorkNCCL(OpType=ALLREDUCE)"
GLOO = "RuntimeError: [../gloo/transport/tcp/pair.cc:534] Connection closed by peer"


@pytest.mark.parametrize(
    ("lines", "kind", "line"),
    [
        (traceback("KeyError: 'loss'"), "traceback", "KeyError: 'loss'"),
        (traceback("AssertionError", "[rank3]: ") + TORCHRUN, "traceback", "AssertionError"),
        (traceback(CUDA) + TORCHRUN, "gpu-memory", CUDA),
        ([*traceback(FULL), *CHAINED, *traceback("RuntimeError: no save")], "disk-full", FULL),
        (["cp: write error: No space left on device"], "disk-full", None),
        ([NCCL, "terminate called after throwing an instance"], "lost-peer", NCCL),
        (traceback(GLOO), "lost-peer", GLOO),
        (
            traceback("RuntimeError: Bus error. Workers are out of shared memory"),
            "shared-memory",
            None,
        ),
        ([CUDA, *["step"] * 9, *traceback("ValueError: nan")], "traceback", "ValueError: nan"),
    ],
)
def test_the_usual_last_words_are_known(lines, kind, line):
    words = last_words(lines)

    assert (words.kind, words.line) == (kind, line or lines[-1])


def test_ordinary_lines_are_no_last_words():
    assert (
        last_words(["NCCL INFO comm 0x1 rank 0 - Init COMPLETE", "NCCL_TIMEOUT=30", "Done"]) is None
    )


@pytest.mark.parametrize("size", [1, 7, 4096, 10**6])
def test_a_tail_has_a_bars_last_state_and_stand_ins_however_it_is_cut(size):
    bar = b"".join(b"\r\x1b[32m%d/900\x1b[0m" % step for step in range(1, 901))
    log = printed(bar, b"a\xff\x96b\xe2\x82", b"start" + b"-" * 5000 + b"end", b"unfinished")[:-1]

    tail = tail_of(log[start : start + size] for start in range(0, len(log), size))

    assert tail.lines[:2] == ["900/900", "a\ufffd\ufffdb\ufffd"]
    assert tail.lines[2].replace("-", "") == "start [...] end"
    assert tail.lines[3] == "unfinished"
    assert at(1.9) < tail.last_time < at(2.1)


def test_a_line_of_100_megabytes_takes_little_memory():
    chunks = chain([printed("huge")[:-1]], repeat(b"x" * 10**6, 100), [b"\n", printed("error")])

    tracemalloc.start()
    tail = tail_of(chunks)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert (tail.lines[0][:5], tail.lines[1]) == ("hugex", "error")
    assert peak < 5 * 10**6
