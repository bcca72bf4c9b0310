"""Keeps other sites and other machines away from the page's data."""

import hmac
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cross-Origin-Opener-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-store",
}


def guard(token: str | None) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Another site can point a name of its own at 127.0.0.1; it cannot send this machine's name.
        if token is None and not _names_loopback(request):
            raise web.HTTPForbidden(text="Without STREAMIDS_TOKEN, the page answers only as localhost.")
        if request.path.startswith("/api/"):
            if request.headers.get("Sec-Fetch-Site", "same-origin") not in ("same-origin", "none"):
                raise web.HTTPForbidden(text="Other sites may not use this page.")
            if token and not _presents(request, token):
                raise web.HTTPUnauthorized(text="The token is missing or wrong.")
            if request.method == "POST":
                _check_post(request, behind_token=token is not None)
        return await handler(request)

    return check


async def add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _names_loopback(request: web.Request) -> bool:
    try:
        return request.url.host == "localhost" or ip_address(request.url.host or "").is_loopback
    except ValueError:
        return False


def _presents(request: web.Request, token: str) -> bool:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    return hmac.compare_digest(given, f"Bearer {token}".encode())


def _check_post(request: web.Request, behind_token: bool) -> None:
    # A browser sends this type to another site only after a preflight, which is never granted.
    if request.content_type != "application/json":
        raise web.HTTPUnsupportedMediaType(text="Send application/json.")
    # A proxy in front has another origin, which a token or the browser's own word then vouches for.
    own, is_vouched = f"http://{request.host}", behind_token or "Sec-Fetch-Site" in request.headers
    if not is_vouched and request.headers.get("Origin", own) != own:
        raise web.HTTPForbidden(text="Other sites may not use this page.")
