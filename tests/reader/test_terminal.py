import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape_archive.common.printable import one_line, printable

SEQUENCES = {
    "clear the screen": "\x1b[2J",
    "move the cursor": "\x1b[3;10H",
    "switch screens": "\x1b[?1049h",
    "set the title": "\x1b]0;title\x07",
    "write the clipboard": "\x1b]52;c;aGk=\x1b\\",
    "ask the terminal": "\x1bP$qm\x1b\\",
    "reset the terminal": "\x1bc",
    "switch the character set": "\x1b(0",
    "set a keyboard mode": "\x1b[>4;2m",
    "bell, backspace and nul": "\x07\x08\x00",
    "reverse the text": "\u202e",
}


@pytest.mark.parametrize("colours", [False, True])
@pytest.mark.parametrize("sequence", SEQUENCES.values(), ids=SEQUENCES)
def test_a_control_sequence_is_dropped_whole(sequence, colours):
    assert printable(f"before{sequence}after", colours=colours) == "beforeafter"


def test_colours_stay_only_if_asked_for():
    text = "\x1b[1;31mred\x1b[0m \x1b[38:5:208morange\x1b[m"
    assert printable(text, colours=True) == text
    assert printable(text) == "red orange"


def test_a_progress_bar_is_reduced_to_its_last_state():
    assert printable("10%\r50%\r100%\r\x1b[K\ndone\r\n") == "100%\ndone\n"


def test_bytes_that_are_not_utf8_get_a_stand_in():
    assert printable(b"a\xffb\x96c\xe2\x82") == "a\ufffdb\ufffdc\ufffd"


def test_ordinary_text_is_unchanged():
    assert printable("größe\t日本語 🎉\n") == "größe\t日本語 🎉\n"
    assert one_line("two\nlines\there") == "two lines here"


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("\x1b[]P\\;0m\x07\x9b\r\n\x00aJ?"), st.booleans())
def test_no_control_survives_and_every_newline_does(text, colours):
    shown = printable(text, colours=colours)

    assert shown.count("\n") == text.count("\n")
    assert printable(shown, colours=colours) == shown
    assert not set(printable(shown)) & set("\x1b\x07\x9b\r\x00")
