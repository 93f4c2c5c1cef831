"""Turns a job's terminal colours into styled text, and gives each replica a hue of its own."""

from functools import lru_cache
from itertools import cycle

from markupsafe import Markup, escape
from rich.ansi import AnsiDecoder
from rich.color import Color
from rich.style import Style

from jobtape_archive.common.printable import printable
from jobtape_reader.query.catalog import RunRecord

_HUES = (250, 150, 310, 60, 200, 350, 280, 115)  # in OKLCH
_MARKS = ("bold", "dim", "italic", "underline", "reverse")
_MOST_STYLES = 1000  # in one line


def replica_hues(run: RunRecord) -> dict[str, int]:
    """Return each pod's hue, by UID. All the pods of one replica share a hue."""
    return {pod.info.uid: hue for pods, hue in zip(run.replicas, cycle(_HUES)) for pod in pods}


def coloured(printed: bytes, longest: int) -> tuple[Markup, str]:
    """Return a line as HTML, cut after `longest` characters, and as plain text in full."""
    text = printable(printed.rstrip(b"\n"), colours=True)
    more = " […]"
    if not 0 < text.count("\x1b") <= _MOST_STYLES:
        plain = printable(text) if "\x1b" in text else text
        return escape(plain[:longest] + more * (len(plain) > longest)), plain
    decoded = AnsiDecoder().decode_line(text)
    plain, parts, done = decoded.plain, [], 0
    for start, end, style in decoded.spans:
        if start < longest and isinstance(style, Style):
            parts += [plain[done:start], _tag(style).format(plain[start : min(end, longest)])]
            done = end
    return Markup().join([*parts, plain[done:longest], more * (len(plain) > longest)]), plain


@lru_cache(maxsize=1024)
def _tag(style: Style) -> Markup:
    """Return the markup around text of this style. The style sheet keeps each colour readable."""
    colours = {"ink": _hex(style.color), "paper": _hex(style.bgcolor)}
    marks = {name: getattr(style, name) for name in _MARKS}
    classes = " ".join(name for name, value in (colours | marks).items() if value)
    variables = ";".join(f"--{name}:{value}" for name, value in colours.items() if value)
    return Markup(f'<span class="{classes}" style="{variables}">{{}}</span>')


def _hex(colour: Color | None) -> str | None:
    return colour.get_truecolor().hex if colour and not colour.is_default else None
