"""The base of all that is stored as JSON, and the version of the archive's format."""

import msgspec

FORMAT = 1


class Document(msgspec.Struct, kw_only=True):
    """A JSON object that says which format it is in."""

    format: int = FORMAT
