"""Decides who may read: by the Host header, and by the token if there is one."""

import hashlib
import hmac
from contextlib import suppress
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler
from yarl import URL

from jobtape_archive.common.printable import one_line
from jobtape_reader.web.rendering import render
from jobtape_reader.web.viewer.options import ViewerOptions, is_loopback
from jobtape_reader.web.viewer.replies import Page, Replies

HEALTH = "/healthz"  # at the root, whatever the prefix

_COOKIE_SECONDS = 30 * 86400
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; connect-src 'self'; "
    "style-src 'self'; style-src-attr 'unsafe-inline'; img-src data:; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


class Access:
    def __init__(self, options: ViewerOptions, replies: Replies) -> None:
        self._options, self._replies = options, replies
        self._public = f"{options.prefix}/-/assets/"
        # The cookie is derived from the token, so it does not reveal it, and changes with it.
        self._cookie = _derived(options.token, "value")
        # A browser shares its cookies between ports, where another viewer may be.
        self._cookie_name = f"jobtape-{_derived(options.token, 'name')[:8]}"

    def protect(self, app: web.Application) -> None:
        @web.middleware
        async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
            if request.path != HEALTH:
                self._check_host(request)
                is_allowed = request.path.startswith(self._public) or self._is_signed_in(request)
                # A reader who has signed in may send the form again, from another tab.
                if not is_allowed or (self._options.token and request.method == "POST"):
                    return await self._sign_in(request)
            return await handler(request)

        app.middlewares.append(check)
        app.on_response_prepare.append(_add_headers)

    def _check_host(self, request: web.Request) -> None:
        """Refuse an unknown Host header, which protects against DNS rebinding."""
        options, name = self._options, ""
        with suppress(ValueError):
            name = (URL.build(authority=request.host).raw_host or "").lower().rstrip(".")
        if options.token and not options.allowed_hosts and not is_loopback(options.host):
            return  # the browser would not send our cookie under such a name
        if name not in {"localhost", options.host.lower(), *options.allowed_hosts}:
            try:
                ip_address(name)
            except ValueError:
                raise web.HTTPMisdirectedRequest(
                    text=f"This viewer does not accept the host name {one_line(name)[:253]!r}. If "
                    "that name is correct, start the viewer with --allow-host NAME, or add "
                    "the name to the chart's viewer.hosts.\n"
                ) from None

    def _is_signed_in(self, request: web.Request) -> bool:
        if not self._options.token:
            return True
        scheme, _, bearer = request.headers.get("Authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and _are_equal(bearer, self._options.token)
        return has_token or _are_equal(request.cookies.get(self._cookie_name, ""), self._cookie)

    async def _sign_in(self, request: web.Request) -> web.StreamResponse:
        """Show or check the sign-in form, at the requested URL so that deep links still work."""
        assert self._options.token
        is_try = request.method == "POST"
        if is_try and _are_equal(str((await request.post()).get("token")), self._options.token):
            reply = self._replies.redirect(f"/{request.raw_path.lstrip('/')}", status=303)
            reply.set_cookie(
                self._cookie_name,
                self._cookie,
                max_age=_COOKIE_SECONDS,
                path=self._options.prefix or "/",
                secure=request.headers.get("X-Forwarded-Proto") == "https",
                httponly=True,
                samesite="Lax",
            )
            return reply
        reply = self._replies.whole(
            Page("Sign in", render("viewer/login.html", is_wrong=is_try), 401)
        )
        reply.headers["WWW-Authenticate"] = "Bearer"
        return reply


def _derived(token: str | None, purpose: str) -> str:
    return hmac.new((token or "").encode(), purpose.encode(), "sha256").hexdigest()


def _are_equal(given: str, secret: str) -> bool:
    """Compare in constant time, so that not even the secret's length leaks."""
    digests = (hashlib.sha256(x.strip().encode(errors="replace")).digest() for x in (given, secret))
    return hmac.compare_digest(*digests)


async def _add_headers(_: web.Request, reply: web.StreamResponse) -> None:
    reply.headers["Server"] = "jobtape"
    for name, value in _HEADERS.items():
        reply.headers.setdefault(name, value)
