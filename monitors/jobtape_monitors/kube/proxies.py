"""Chooses the proxy for an API server, by kubectl's rules.

urllib's rules differ: they know no address ranges in NO_PROXY, and prefer lower-case variables.
"""

import os
from contextlib import suppress
from ipaddress import ip_address, ip_network

from yarl import URL

from jobtape_archive.errors import UsageError


def proxy_for(server: URL, proxy_url: str) -> str | None:
    """Return the cluster's `proxy-url`, or else the environment's proxy, or None."""
    if proxy_url:
        return _checked(proxy_url, "the kubeconfig's `proxy-url`", "remove it")
    name, proxy = _variable(f"{server.scheme}_proxy")
    exceptions = _variable("no_proxy")[1].lower().replace(",", " ").split()
    if not proxy or is_loopback(server) or any(_matches(server, each) for each in exceptions):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    return _checked(proxy, name, f"add {server.host} to NO_PROXY")


def is_loopback(server: URL) -> bool:
    return server.host == "localhost" or _is_in(server, "127.0.0.0/8") or _is_in(server, "::1")


def _variable(name: str) -> tuple[str, str]:
    name = name.upper() if os.environ.get(name.upper()) else name
    return name, os.environ.get(name, "").strip()


def _matches(server: URL, exception: str) -> bool:
    pattern = exception.removesuffix(f":{server.port}").strip("[]")
    if pattern == "*" or _is_in(server, pattern):
        return True
    host, domain = server.host or "", pattern.removeprefix("*").removeprefix(".")
    return host == pattern or host.endswith(f".{domain}")


def _is_in(server: URL, network: str) -> bool:
    try:
        return ip_address(server.host or "") in ip_network(network, strict=False)
    except ValueError:
        return False


def _checked(proxy: str, source: str, way_around: str) -> str:
    """Return a proxy that aiohttp can use. No message quotes it, as it may hold a password."""
    if proxy.lower().startswith("socks"):
        raise UsageError(
            f"Cannot use the SOCKS proxy in {source}: jobtape supports only http:// and https:// "
            f"proxies. Use such a proxy, or {way_around}, or run `kubectl proxy` and use a "
            "context whose server is http://127.0.0.1:8001."
        )
    with suppress(ValueError):
        address = URL(proxy)
        if address.scheme in ("http", "https") and address.host and address.port:
            return proxy
    raise UsageError(
        f"Cannot use the proxy in {source}: it is not an http:// or https:// URL. Fix the URL, or "
        f"{way_around}."
    )
