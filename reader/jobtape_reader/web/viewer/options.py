"""The viewer's settings, and the checks that keep it from being exposed by mistake."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import ip_address

from jobtape_archive.errors import UsageError
from jobtape_reader.query.names import check_namespace

SHORTEST_TOKEN = 16

_PREFIX = re.compile(r"(?:/(?!\.\.?(?:/|$))[A-Za-z0-9._~-]+)*")
_HOST_NAME = re.compile(r"[a-z0-9_.-]{1,253}")


@dataclass(frozen=True, kw_only=True)
class ViewerOptions:
    host: str
    port: int
    prefix: str  # such as /jobtape; empty for none
    token: str | None = field(repr=False)
    allowed_hosts: frozenset[str]
    namespaces: Sequence[str]  # none means all
    rules: str | os.PathLike[str] | None


def make_options(
    *,
    host: str,
    port: int,
    path_prefix: str = "",
    token: str | None = None,
    proxy_login: bool = False,
    allowed_hosts: Sequence[str] = (),
    namespaces: Sequence[str] = (),
    rules: str | os.PathLike[str] | None = None,
) -> ViewerOptions:
    """Build the options from what a person typed. Raises UsageError."""
    host, token = host.strip().strip("[]"), token if token is None else token.strip()
    if token is not None and not (len(token) >= SHORTEST_TOKEN and token.isprintable()):
        raise UsageError(
            f"The token must be one line of at least {SHORTEST_TOKEN} characters. "
            "Make one with `openssl rand -hex 16`."
        )
    if not (is_loopback(host) or token or proxy_login):
        raise UsageError(
            f"The viewer would listen on {host or 'every address'} without a login, so anyone who "
            "reaches this machine could read every log and file. Set JOBTAPE_VIEWER_TOKEN or "
            "give --token-file. If the viewer can be reached only through a proxy that "
            "authenticates users, give --proxy-login."
        )
    if not 0 <= port <= 65535:
        raise UsageError(f"There is no port {port}. Give one up to 65535, or 0 for any free one.")
    prefix = f"/{path_prefix.strip().strip('/')}".rstrip("/")
    if not _PREFIX.fullmatch(prefix):
        raise UsageError(
            f"{path_prefix!r:.80} cannot be a path prefix. Write one such as /jobtape."
        )
    namespaces = _words(namespaces)
    for namespace in namespaces:
        check_namespace(namespace)
    return ViewerOptions(
        host=host,
        port=port,
        prefix=prefix,
        token=token,
        allowed_hosts=frozenset(map(_host_name, _words(allowed_hosts))),
        namespaces=namespaces,
        rules=rules,
    )


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def _words(lists: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(word for text in lists for word in text.replace(",", " ").split()))


def _host_name(typed: str) -> str:
    name = re.sub(r":\d+$", "", typed.lower()).rstrip(".")
    if not _HOST_NAME.fullmatch(name):
        raise UsageError(
            f"{typed!r:.80} is not a valid host name. Give --allow-host a name such as "
            "runs.example.com, with no https:// and no path."
        )
    return name
