"""Notices a store's URL that is mistyped, and would otherwise be taken for a folder's name."""

import re

from jobtape_archive.errors import UsageError

_KNOWN = "s3a?|gs|gcs|az|abfss?|pvc|file|local|https?|s?ftp|hdfs"
_SCHEME_AND_SEPARATOR = re.compile(
    rf"""(?P<known>{_KNOWN}) \s* (?: :[:\s]*[/\\]* | ;?[/\\]{{2,}} | ;[/\\] )
    | (?P<other>[a-z][a-z0-9+]+) :[/\\]+  # one letter is a Windows drive""",
    re.IGNORECASE | re.VERBOSE,
)


def check_spelling(store: str) -> None:
    """Raise UsageError, with the right spelling, for the likes of `s3:/runs` and ` s3://runs`."""
    found = _SCHEME_AND_SEPARATOR.match(store.strip())
    if not found:
        return
    scheme, rest = found["known"] or found["other"], found.string[found.end() :]
    if store == found.string and store.startswith(f"{scheme}://") and not rest[:1].isspace():
        return
    rest = "..." if re.search("[@?]", rest) else rest.strip().replace("\\", "/")  # hides secrets
    root = "/" if scheme.lower() in ("file", "local") else ""
    right = f"{scheme.lower()}://{root}{rest}"
    fault = "a stray space" if re.search(r"\s", store) else "no :// after its scheme"
    raise UsageError(
        f"The store's URL has {fault}. Write it as {right!r}, or begin a folder's name with ./"
    )
