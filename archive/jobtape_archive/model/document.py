"""The base of all that is stored as JSON, and the version of the archive's format."""

from typing import ClassVar

import msgspec


class Document(msgspec.Struct, kw_only=True):
    """A JSON object that says which format it is in.

    Each kind of document carries the number of the format that last changed it. So an older
    release still reads the kinds that it knows, and refuses only the others.
    """

    newest_format: ClassVar[int] = 1
    format: int = 1
