"""The addresses that a page links to: routes in the viewer, and fragments in a report."""

from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote, urlencode

from markupsafe import Markup, escape


class Site(NamedTuple):
    """The viewer, at a prefix such as "/jobtape", or "" for none."""

    prefix: str

    def url(self, path: str = "", /, **query: object) -> Markup:
        return escape(f"{self.prefix}/{path}{_query('?', query)}")

    def run(self, namespace: str, name: str, attempt: int) -> "RunLinks":
        return RunLinks(self, f"{quote(namespace, safe='')}/{quote(name, safe='')}@{attempt}")


class RunLinks(NamedTuple):
    """The pages of one attempt. A report has no `site`, and all of its links stay within it."""

    site: Site | None = None
    path: str = ""

    def page(self, name: str = "", /, **query: object) -> Markup:
        assert self.site
        return self.site.url(f"{self.path}/{name}" if name else self.path, **query)

    def log(self, /, **place: object) -> Markup:
        """Return a place in the log: a `line`, or a time to be `at`, and a `replica`."""
        return self.page("logs", **place) if self.site else escape(_query("#", place) or "#logs")


def _query(mark: str, values: dict[str, object]) -> str:
    given = {name: _as_text(value) for name, value in values.items() if value}
    return mark + urlencode(given, doseq=True, safe=":,@/") if given else ""


def _as_text(value: object) -> str | list[object]:
    if isinstance(value, datetime):
        return f"{value.astimezone(UTC).replace(tzinfo=None).isoformat()}Z"
    return value if isinstance(value, list) else str(value)
