"""Checks the addresses that a collector is given."""

from contextlib import suppress

from yarl import URL

from jobtape_archive.errors import UsageError


def checked_url(text: str, flag: str) -> URL:
    """Parse a web address. The error does not repeat it, as it may be a credential."""
    with suppress(ValueError):
        url = URL(text.strip())
        if url.scheme in ("http", "https") and url.host:
            return url
    raise UsageError(f"{flag} is not a URL. Give one that begins with https:// or http://.")
