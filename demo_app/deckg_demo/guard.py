"""Keep the page to its own browser tab: it shows a history, and any website can aim requests at loopback."""

import hmac
import re

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

# Any other name would be DNS rebinding. Any port will do, so that an SSH tunnel works.
_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d{1,5})?")

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def guard(key: str | None) -> Middleware:
    """With a `key`, other accounts on this machine are kept out as well."""

    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        if reason := _refusal(request, key):
            return web.json_response({"error": reason}, status=403)
        return await handler(request)

    return check


async def add_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(HEADERS)


def _refusal(request: web.Request, key: str | None) -> str | None:
    headers, host = request.headers, request.headers.get("Host", "")
    if not _OWN_HOST.fullmatch(host):
        return "this page answers only as 127.0.0.1 or localhost"
    if not request.path.startswith("/api/"):
        return None
    foreign = headers.get("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if foreign or headers.get("Origin", f"http://{host}") != f"http://{host}":
        return "this page is closed to other origins"
    if request.method == "POST" and request.content_type != "application/json":  # which no form can send
        return "a request must be application/json"
    given = headers.get("Authorization", "").encode(errors="replace")
    if key and not hmac.compare_digest(given, f"Bearer {key}".encode()):
        return "open the whole link that deckg-demo printed, with the part after #"
    return None
