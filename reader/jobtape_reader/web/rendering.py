"""Fills in the templates. Whatever they print is escaped, printable and of a bounded length."""

from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from functools import cache
from importlib import resources
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from rich.filesize import decimal

from jobtape_archive.common import clock
from jobtape_archive.common.durations import format_duration
from jobtape_archive.common.printable import printable
from jobtape_reader.diagnosis.instruments.stack_groups import frame_text, title_of

LONGEST_TEXT = 2000


def render(template: str, **context: object) -> Markup:
    return Markup(_environment().get_template(template).render(context))


def compile_templates() -> None:
    """Compile all the templates now, so that the first request does not have to."""
    for name in _environment().list_templates():
        _environment().get_template(name)


def assets(names: Iterable[str]) -> str:
    """Return these styles or scripts, one after another."""
    folder = resources.files("jobtape_reader.web") / "assets"
    return "\n".join((folder / name).read_text(encoding="utf-8") for name in names)


def shortened(text: str, limit: int) -> str:
    left_out = len(text) - limit
    text = printable(text[:limit])
    return f"{text} [… {left_out:,} more characters are left out]" if left_out > 0 else text


def _safe_to_show(value: object) -> object:
    if value is None:
        return "-"
    return value if isinstance(value, (Markup, int)) else shortened(str(value), LONGEST_TEXT)


def _utc(time: datetime | None) -> str | None:
    return f"{time.astimezone(UTC):%Y-%m-%d %H:%M:%S}" if time else None


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("jobtape_reader.web"),
        auto_reload=False,
        autoescape=True,
        finalize=_safe_to_show,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        span=format_duration,
        ago=lambda time: f"{format_duration(clock.now() - time)} ago",
        seconds=lambda seconds: format_duration(timedelta(seconds=seconds)),
        size=decimal,
        utc=_utc,
        number="{:,}".format,
        counted=_counted,
        stack_title=title_of,
        frame_text=frame_text,
    )
    environment.globals.update(version=version("jobtape"), now=clock.now)
    return environment
