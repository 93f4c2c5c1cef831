"""The node's files and the API's replies come to the same stamped lines, however they are cut."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape_monitors.logs.api.text import ApiText, NodeError
from jobtape_monitors.logs.node.cri_text import CriText, first_stamp

STAMP = b"2026-01-02T03:04:05.120000000Z"
SPELLINGS = [
    STAMP,
    b"2026-01-02T03:04:05.12Z",  # containerd
    b"2026-01-02T03:04:05.120000000+00:00",  # CRI-O
    b"2026-01-01T22:34:05.120000000-04:30",  # a node that is not set to UTC
]
TEXTS = st.sampled_from(
    [
        b"",
        b" ",
        b"plain",
        b"\r\xff\x00",
        b"x" * 200,
        STAMP + b" stdout F mine",
        b"Z stderr F +00:00",
        b"Z stdout F ",
        b"stderr F ",
    ]
)
QUICK = settings(derandomize=True, database=None, max_examples=400, deadline=None)


def fed(parser, data, size):
    return b"".join(parser.feed(data[at : at + size]) for at in range(0, len(data), size))


@QUICK
@given(
    records=st.lists(
        st.tuples(
            st.sampled_from(SPELLINGS),
            st.sampled_from([b"stdout", b"stderr"]),
            st.sampled_from([b"F", b"F", b"P"]),
            TEXTS,
        )
    ),
    size=st.sampled_from([1, 7, 50, 300, 1 << 20]),
)
def test_cri_records_become_the_lines_that_the_api_would_give(records, size):
    expected, mid_line = b"", False
    for _, _, tag, text in records:
        expected += (b"" if mid_line else STAMP + b" ") + text + (b"\n" if tag == b"F" else b"")
        mid_line = tag == b"P"
    file = b"".join(b" ".join(record) + b"\n" for record in records)

    assert fed(CriText(max_held=100, block=1000), file, size) == expected


@QUICK
@given(
    lines=st.lists(st.tuples(st.sampled_from(SPELLINGS), TEXTS)),
    error=st.sampled_from([b"", b"failed to try resolving symlinks", b"\nnot found\n"]),
    size=st.sampled_from([1, 7, 50, 1 << 20]),
)
def test_a_replys_stamps_become_utc_and_the_nodes_error_is_set_aside(lines, error, size):
    parser = ApiText()

    text = fed(parser, b"".join(b"%s %s\n" % line for line in lines) + error, size)
    parser.end()

    assert text == b"".join(b"%s %s\n" % (STAMP, line) for _, line in lines)
    assert parser.error == error


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_is_known_by_one_stamp_however_it_is_spelt(spelling):
    assert first_stamp(spelling + b" stdout F hello\n") == STAMP.decode()
    assert first_stamp(spelling[:20]) is None


def test_dockers_json_files_are_refused_with_the_remedy():
    with pytest.raises(NodeError, match="--log-source api"):
        first_stamp(b'{"log":"hello\\n","stream":"stdout"}\n')
