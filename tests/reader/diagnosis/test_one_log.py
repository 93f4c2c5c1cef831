"""The shapes of log that mislead: which line is the key line, and what it means."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.diagnosis import Replica, diagnose, steps, traceback
from tests.support.hostile_lines import PIECES, hostile_log

BUG = "TypeError: 'NoneType' object is not subscriptable"
CUDA = "torch.OutOfMemoryError: CUDA out of memory. Tried to allocate 2.00 GiB"
REFUSED = "ConnectionRefusedError: [Errno 111] Connection refused"
FULL = "OSError: [Errno 28] No space left on device"
MISSING = "FileNotFoundError: [Errno 2] No such file or directory: 'cache.json'"
DURING = ["", "During handling of the above exception, another exception occurred:", ""]
BECAUSE = ["", "The above exception was the direct cause of the following exception:", ""]
NOISE = [f"ERROR exporter {n}: could not flush: channel is closed" for n in range(3000)]
ASSERT = "Indexing.cu:9: select: block: [6,0,0], thread: [5,0,0] Assertion `index < size` failed."
ECC = "CUDA error: uncorrectable ECC error encountered"
SEGMENT = "shmutils.cc:1 NCCL WARN Error while creating shared memory segment /dev/shm/nccl-a"
TAR = "tar: a: No space left on device\ntar: Error is not recoverable: exiting now"
BAR = "\r 10%|#  | 1/10 [00:01<00:09, 1.0it/s]\r 20%|## | 2/10 [00:02<00:08, 1.0it/s]"
REQUEST = 'INFO: 10.0.0.1:{} - "POST /v1/chat/completions/with/a/long/path HTTP/1.1" '


def paced(line):
    return [each for second in range(2, 10) for each in (second, line.format(second))]


def burst(line):
    return [line.format(n) for n in range(8)]


SHAPES = {
    "ignored at shutdown": (
        [*traceback(BUG), "Exception ignored in: <function close>", *traceback(FULL, top="close")],
        *("program-error", BUG),
    ),
    "retried": (
        ["WARNING retrying", *traceback(REFUSED, top="fetch"), *steps(1, 5), *traceback(BUG)],
        *("program-error", BUG),
    ),
    "caught at the top, and outlived": ([*traceback(CUDA), *steps(1, 5)], "unknown", None),
    "buffered output comes last": (
        [*traceback(CUDA), *(f"step {n} loss 0.5" for n in range(9))],
        *("gpu-out-of-memory", CUDA),
    ),
    "caught before a segfault": (Replica(traceback(MISSING), 139), "crash", None),
    "Python's root is first": (
        [*traceback(FULL), *BECAUSE, *traceback("RuntimeError: no save")],
        *("disk-full", FULL),
    ),
    "a handler fails too": ([*traceback(BUG), *DURING, *traceback(FULL)], "program-error", BUG),
    "a fallback fails": (
        [*traceback(MISSING), *DURING, *traceback(BUG, code="stats = compute()")],
        *("program-error", BUG),
    ),
    "Java's root is last": (
        [
            'Exception in thread "main" java.lang.IllegalStateException: stage 2',
            "\tat com.example.Job.main(Job.java:9)",
            "Caused by: java.net.UnknownHostException: db",
            "\tat java.base/java.net.InetAddress.get(InetAddress.java:801)",
            "\t... 1 more",
        ],
        *("network", "Caused by: java.net.UnknownHostException: db"),
    ),
    "Go's root ends the line": (
        ["2026/01/02 03:00:01 export: write part 3: no space left on device"],
        *("disk-full", "2026/01/02 03:00:01 export: write part 3: no space left on device"),
    ),
    "Rust's first panic": (
        Replica(
            [
                *("thread 'reader' panicked at src/io.rs:4:9:", "the ledger is off by one"),
                *("thread 'main' panicked at src/main.rs:9:5:", "a worker gave no result"),
            ],
            101,
        ),
        *("program-error", "the ledger is off by one"),
    ),
    "the message is below": (
        traceback("RuntimeError: Error(s) in loading state_dict for Net:\n\tsize mismatch for w"),
        *("bad-checkpoint", "size mismatch for w"),
    ),
    "the message is above": (
        ["cp: error writing 'a': No space left on device", *traceback("RuntimeError: job failed")],
        *("disk-full", "cp: error writing 'a': No space left on device"),
    ),
    "the reason comes before the giving up": (
        [f"WARNING attempt 3: {REFUSED}", *traceback("RuntimeError: no answer after 3 attempts")],
        *("network", f"WARNING attempt 3: {REFUSED}"),
    ),
    "a warning explains a library's bare status": (
        [SEGMENT, *traceback("RuntimeError: NCCL error: unhandled system error")],
        *("shared-memory", SEGMENT),
    ),
    "a listing is no work": (
        Replica([FULL, *(f"/out/part-{n}" for n in range(6))], 134),
        *("disk-full", FULL),
    ),
    "only the class has telling words": (
        traceback("lake.PartitionMissing: day=3"),
        *("missing-file", "lake.PartitionMissing: day=3"),
    ),
    "an error that was done without explains nothing": (
        [f"WARNING going on without: {REFUSED}", *traceback("RuntimeError: 3 of 9 checks failed")],
        *("program-error", "RuntimeError: 3 of 9 checks failed"),
    ),
    "a command's whole output in one line": (
        [f"ERROR stderr={TAR!r}"],
        *("disk-full", f"ERROR stderr={TAR!r}"),
    ),
    "stacked prefixes and colours": (
        traceback(BUG, "\x1b[36m(Worker pid=7)\x1b[0m [rank3]: ERROR 01-02 03:00:01 [a.py:5] "),
        *("program-error", BUG),
    ),
    "inside a JSON record": (
        [json.dumps({"level": "ERROR", "msg": "no", "exc_info": "\n".join(traceback(CUDA))})],
        *("gpu-out-of-memory", CUDA),
    ),
    "a JSON record's status": (
        [json.dumps({"level": "ERROR", "msg": "no batch", "status": 429})],
        *("rate-limit", "no batch: status 429"),
    ),
    "a wrapper cleans up": (
        [*traceback(BUG), "cleaning the work folder", f"rm: {MISSING}", "finished with status 1"],
        *("program-error", BUG),
    ),
    "a script goes on to an error of its own": (
        ["cat: BUILD: No such file or directory", "build dev", 1.1, "refusing to run on a Sunday"],
        *("program-error", "refusing to run on a Sunday"),
    ),
    "a retry that worked": (
        [f"ERROR {REFUSED}, trying again", "2026-01-02 03:00:01,100 INFO rolling up orders"],
        *("unknown", None),
    ),
    "a monitor prints on": (
        [*paced("monitor rss={}"), FULL, 10, "monitor rss=10", 11, "monitor rss=11"],
        *("disk-full", FULL),
    ),
    "a clean-up's burst follows the loop": (
        [*paced("block {} matched"), *traceback(FULL, top="main"), *burst("dropping table {}")],
        *("disk-full", FULL),
    ),
    "a server fails its last requests": (
        [*paced(REQUEST + "200"), *traceback(CUDA, top="serve"), *burst(REQUEST + "500")],
        *("gpu-out-of-memory", CUDA),
    ),
    "a new loop goes on at its own pace": (
        [*traceback(REFUSED), *paced("shard {}: 300 entries")],
        *("unknown", None),
    ),
    "a thread panics, and the log goes on": (
        Replica(["thread 'a' panicked at a.rs:1:1:", "no", *paced(" INFO book={} entries=9")], 3),
        *("unknown", None),
    ),
    "the alert fails too": (
        ["a.py: error: unrecognized arguments: -x", "curl: (22) The URL returned error: 403"],
        *("bad-arguments", "a.py: error: unrecognized arguments: -x"),
    ),
    "a distributed checkpoint relays a rank's error": (
        [*traceback("CheckpointException: CheckpointException ranks:[2]"), *traceback(FULL)],
        *("disk-full", FULL),
    ),
    "glued to a bar": ([BAR + traceback(BUG)[0], *traceback(BUG)[1:]], "program-error", BUG),
    "noise follows": ([*traceback(BUG), "Shutting down", *NOISE], "program-error", BUG),
    "no space is /dev/shm": (
        traceback(FULL, code="SharedMemory(create=True)  # multiprocessing/shared_memory.py"),
        *("shared-memory", FULL),
    ),
    "out of memory is threads": (
        ["java.lang.OutOfMemoryError: unable to create native thread"],
        *("resource-limit", "java.lang.OutOfMemoryError: unable to create native thread"),
    ),
    "no such file is a library": (
        traceback("OSError: libz.so: cannot open shared object file: No such file or directory"),
        "missing-dependency",
        "OSError: libz.so: cannot open shared object file: No such file or directory",
    ),
    "a watchdog carries a fault": (
        Replica([f"Process group watchdog thread terminated with exception: {ECC}"], 134),
        *("gpu-hardware", f"Process group watchdog thread terminated with exception: {ECC}"),
    ),
    "no telling word": (
        [*steps(1, 5), "the ledger is off by 3 cents"],
        *("unknown", "the ledger is off by 3 cents"),
    ),
    "last words after a harmless error, and before a footer": (
        [
            "ERROR: No matching distribution found for x",
            "checking",
            "only 2 of 9 sums agree",
            "bye",
        ],
        *("program-error", "only 2 of 9 sums agree"),
    ),
    "an error's words in the data": (
        [*steps(1, 5), 'INFO sample: "x"', 'answer 6: "try No space left on device again"'],
        *("unknown", None),
    ),
    "a device-side assert spoils the next call": (
        [ASSERT, *traceback("RuntimeError: CUDA error: CUBLAS_STATUS_EXECUTION_FAILED")],
        *("gpu-kernel", ASSERT),
    ),
    "a count of none skipped is no recovery": (
        [*traceback(CUDA), *burst("step {} | skipped 0")],
        *("gpu-out-of-memory", CUDA),
    ),
    "a failure hook fails too": (
        [*traceback(CUDA), 2, "uploading train.log", 3, f"uploader: {REFUSED}", "bye"],
        *("gpu-out-of-memory", CUDA),
    ),
    "no cause at all": (steps(1, 5), "unknown", None),
    "settings that sound bad": (
        ["NCCL_TIMEOUT=30", "on_error=skip", *steps(1, 5), "INFO val error: 0.03, 0 failed"],
        *("unknown", None),
    ),
}


@pytest.mark.parametrize(("log", "category", "key_line"), SHAPES.values(), ids=SHAPES)
def test_the_key_line_and_its_category(log, category, key_line):
    found = diagnose(log)

    assert (found.category, found.key_line) == (category, key_line)


def test_interleaved_ranks_are_read_apart_and_only_the_users_frames_are_shown():
    lost = "RuntimeError: [gloo/transport/tcp/pair.cc:553] Connection closed by peer"
    both = zip(traceback(lost, "[rank0]: "), traceback(BUG, "[rank1]: "), strict=True)

    found = diagnose([line for pair in both for line in pair])

    assert (found.key_line, found.rank) == (BUG, 1)
    assert found.frames == ["/app/train.py:9, in <module>: step(batch)"]
    assert found.remedy.startswith("Fix the TypeError at /app/train.py:9")


def test_an_error_that_was_outlived_is_named_as_that():
    found = diagnose([*traceback(REFUSED, top="fetch"), *steps(1, 5)])

    assert (found.category, found.confidence, found.retry) == ("unknown", "low", None)
    assert any(
        fact.startswith("The job continued after") and REFUSED in fact for fact in found.evidence
    )


@pytest.mark.parametrize(
    ("exception", "domain", "retry"),
    [(CUDA, "job", False), (f"RuntimeError: {ECC}", "infrastructure", True)],
)
def test_the_domain_and_the_worth_of_a_retry(exception, domain, retry):
    found = diagnose(traceback(exception))

    assert (found.domain, found.retry, found.confidence) == (domain, retry, "high")


@pytest.mark.parametrize(
    ("one", "same", "other"),
    [
        (
            f"{CUDA}. GPU 0 has 1.50 GiB free. Process 7 has 2 GiB",
            f"{CUDA[:-8]}512.00 MiB. GPU 3 has 20 MiB free",
            "RuntimeError: CUDA error: an illegal memory access was encountered",
        ),
        (
            "RuntimeError: <Box at 0x7fae12> from 10.0.0.7:80 burst at step 9 in /tmp/tmpab_x9kqz",
            "RuntimeError: <Box at 0xffffde> from 10.1.20.3:8 burst at step 70 in /tmp/tmpzzqwerty",
            "RuntimeError: <Box at 0x7fae12> from 10.0.0.7:80 leaked at step 9",
        ),
        ("KeyError: 'label'", "KeyError: 'label'", "KeyError: 'image'"),
    ],
)
def test_a_fingerprint_tells_failures_apart_but_not_their_numbers(one, same, other):
    first = diagnose(traceback(one, "[rank0]: ")).fingerprint

    assert diagnose([*steps(1, 9), *traceback(same, "[rank17]: ")]).fingerprint == first
    assert diagnose(traceback(other, "[rank0]: ")).fingerprint != first


def test_a_credential_in_the_key_line_is_in_no_field():
    url = f"postgres://{'u' * 150}:made-up-password-{'x' * 60}@db/runs"

    found = diagnose(traceback(f"RuntimeError: burst at {url}", code="f(token='made-up-token')"))

    assert "[redacted]" in found.key_line
    assert "made-up" not in repr(found)


def test_a_credential_that_an_earlier_line_named_is_in_no_field():
    found = diagnose(
        ["API_TOKEN=made-up-value", *traceback("RuntimeError: burst on made-up-value")]
    )

    assert "made-up" not in repr(found)


def test_a_password_among_a_commands_arguments_is_not_in_the_key_line():
    error = "CalledProcessError: Command '['mysql', '--password', 'made-up']' returned non-zero"

    assert "'--password', '[redacted]']" in diagnose(traceback(error)).key_line


def test_a_remedy_that_names_a_credential_is_not_redacted():
    found = diagnose(
        traceback("botocore.exceptions.NoCredentialsError: Unable to locate credentials")
    )

    assert "AWS_SECRET_ACCESS_KEY" in found.remedy
    assert "redacted" not in found.remedy


def test_the_name_of_a_missing_key_is_no_credential():
    line = "botocore.errorfactory.NoSuchKey: An error occurred (NoSuchKey) when calling GetObject"

    assert diagnose(traceback(line)).key_line == line


@pytest.mark.parametrize("piece", PIECES.values(), ids=PIECES)
def test_hostile_lines_do_not_hide_the_error_after_them(piece):
    hostile = [line.decode() for line in hostile_log(piece, 20_000, 3)]

    assert diagnose([*hostile, *steps(1, 20), *traceback(CUDA)]).key_line == CUDA


FRAGMENTS = sorted(
    {x for log, _, _ in SHAPES.values() for x in getattr(log, "lines", log)[:20]}
    | set(PIECES.values()),
    key=str,
)
LOGS = st.lists(st.sampled_from(FRAGMENTS), max_size=25)
ENDS = st.sampled_from([(1, None), (137, None), (139, None), (143, 200), (0, None)])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.tuples(LOGS, ENDS), min_size=1, max_size=3))
def test_any_jumble_of_lines_gets_a_whole_answer(replicas):
    found = diagnose(*(Replica(log, code, None, deleted) for log, (code, deleted) in replicas))

    assert found.summary
    assert (found.category == "none") == (not found.remedy) == (found.fingerprint is None)
