"""Chooses where a growing file's next piece begins, so that its pieces stay few. No I/O.

A piece has the new bytes. Now and then it begins earlier, and takes the place of the small pieces
since the last merge. No byte is merged twice, so none is sent more than three times: when it is
new, in a merge, and when the file is joined. Each merge waits for as many pieces as came before
it, so that N appends leave about the square root of 8 N pieces at most.
"""

from jobtape_archive.format.files.entry import FileEntry

_FEWEST_TO_MERGE = 64
_LARGEST_MERGE = 64 * 2**20  # a longer upload would fall behind the growing file


def next_pieces(stored: FileEntry) -> tuple[tuple[int, ...], int]:
    """Return where the pieces begin after an append, and how many of them are sealed.

    The last of them is the one to send.
    """
    size, sealed = stored.joined.size, stored.grown.sealed if stored.grown else 0
    pieces = (*stored.pieces, size)
    if len(pieces) - sealed < max(_FEWEST_TO_MERGE, sealed):
        return pieces, sealed
    if size - pieces[sealed] <= _LARGEST_MERGE:
        pieces = pieces[: sealed + 1]
    return pieces, len(pieces)
