"""Parses RUN as people type it, and suggests what they may have meant."""

import re
from typing import NamedTuple

from jobtape_archive.common.names import close_names
from jobtape_archive.common.printable import one_line
from jobtape_archive.errors import UsageError

_PART = r"(?!\.\.?(?:[/@]|\Z))[^/@\x00-\x1f\ud800-\udfff]{1,255}"
_RUN = re.compile(rf"(?:({_PART})/)?({_PART})(?:@([1-9][0-9]{{0,8}}))?")


class RunNotFoundError(UsageError, LookupError):
    """The archive has no such run, or has several of that name."""


class RunName(NamedTuple):
    namespace: str | None
    name: str
    attempt: int | None


def parse_run(text: str) -> RunName:
    """Split [NAMESPACE/]NAME[@ATTEMPT], or raise UsageError."""
    match = _RUN.fullmatch(text)
    if not match:
        raise UsageError(
            f"{text[:300]!r} is not a valid run name. Write NAME or NAMESPACE/NAME. To choose an "
            "attempt, add its number, as in NAME@1."
        )
    return RunName(match[1], match[2], int(match[3]) if match[3] else None)


def full_name_of(namespace: str, name: str, attempt: int, attempts: int) -> str:
    """Return NAMESPACE/NAME, with @ATTEMPT if the run has more than one attempt."""
    return f"{namespace}/{name}@{attempt}" if attempts > 1 else f"{namespace}/{name}"


def in_namespace(run: str, namespace: str | None) -> str:
    """Return RUN prefixed with the namespace from -n. Raises UsageError if the two disagree."""
    if not namespace:
        return run
    check_namespace(namespace)
    own = parse_run(run).namespace
    if own not in (None, namespace):
        raise UsageError(f"{run} is in the namespace {own}, but -n says {namespace}. Leave -n out.")
    return run if own else f"{namespace}/{run}"


def check_namespace(text: str) -> None:
    """Raise UsageError for text that cannot be a namespace's folder in the store."""
    if not re.fullmatch(_PART, text):
        raise UsageError(
            f"{text[:300]!r} is not a valid namespace name. Write one such as `default`."
        )


def no_such_run(text: str, store_url: str, known: list[str]) -> RunNotFoundError:
    """Return the error for a RUN that was not found, with the nearest of the known names."""
    if close := close_names(text, known):
        advice = f"Did you mean {one_line(' or '.join(close))}?"
    elif known:
        advice = "`jobtape ls` lists the runs in that store."
    else:
        advice = "No run was found there at all: check --store or JOBTAPE_STORE."
    return RunNotFoundError(f"There is no run {text} in {store_url}. {advice}")
