"""RUN as people type it, and what they may have meant."""

import re
from difflib import SequenceMatcher
from typing import NamedTuple

from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import UsageError

_PART = r"(?!\.\.?(?:[/@]|\Z))[^/@\x00-\x1f\ud800-\udfff]{1,255}"
_RUN = re.compile(rf"(?:({_PART})/)?({_PART})(?:@([1-9][0-9]{{0,8}}))?")
_CLOSE_ENOUGH = 0.6


class RunNotFoundError(UsageError, LookupError):
    """The archive has no such run, or has several of that name."""


class RunName(NamedTuple):
    namespace: str | None
    name: str
    attempt: int | None


def parse_run(text: str) -> RunName:
    match = _RUN.fullmatch(text)
    if not match:
        raise UsageError(
            f"{text[:300]!r} is not a run's name. Write NAMESPACE/NAME or NAME, "
            "and add @1 for the first attempt."
        )
    return RunName(match[1], match[2], int(match[3]) if match[3] else None)


def check_namespace(text: str) -> None:
    if not re.fullmatch(_PART, text):
        raise UsageError(f"{text[:300]!r} is not a namespace's name. Write one such as `default`.")


def nearest(wanted: str, names: list[str], count: int = 3) -> list[str]:
    """The names most like `wanted`. A shared namespace breaks a tie."""

    def likeness(name: str) -> float:
        typed, known = wanted.rpartition("/")[2].lower(), name.rpartition("/")[2].lower()
        score = SequenceMatcher(None, typed, known).ratio()
        if typed in known or typed.startswith(f"{known}-"):  # a part of it, or one of its pods
            score = max(score, _CLOSE_ENOUGH)
        return score + (0.01 if name.rpartition("/")[0] == wanted.rpartition("/")[0] else 0)

    scored = sorted((-likeness(name), name) for name in names)
    return [name for score, name in scored[:count] if -score >= _CLOSE_ENOUGH]


def no_such_run(text: str, store_url: str, known: list[str]) -> RunNotFoundError:
    if close := nearest(text, known):
        advice = f"Did you mean {one_line(' or '.join(close))}?"
    elif known:
        advice = "`jobtape ls` lists its runs."
    else:
        advice = "No run was found there at all: check --store or JOBTAPE_STORE."
    return RunNotFoundError(f"There is no run {text} in {store_url}. {advice}")
