"""Keeping other sites in the same browser, and other users of the machine, away from the companion."""

import secrets

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from gazeedge.host.presence import LOOPBACK

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def guard(token: str) -> Middleware:
    """Only the page's own files, which hold no data, are served without the token."""
    expected = f"Bearer {token}".encode()

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        host = request.headers.get("Host", "")
        if host.partition(":")[0] not in (LOOPBACK, "localhost"):  # another name for this address is DNS rebinding
            raise web.HTTPForbidden(text=f"open the page at {LOOPBACK}")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="other sites may not call the companion")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        if request.match_info.route.name not in ("index", "static") and not secrets.compare_digest(given, expected):
            raise web.HTTPUnauthorized(text="the companion's key is missing or out of date")
        return await handler(request)

    return check


async def add_security_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
