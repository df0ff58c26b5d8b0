"""Who is answered. Any website can aim requests at loopback, and so can any account on the machine."""

import base64
import time
from collections.abc import Collection
from contextlib import suppress

from aiohttp import hdrs, web
from yarl import URL

from deckg.api.problems import ProblemError, ProblemType
from deckg.api.site import is_address
from deckg.net.limits import RateLimit
from deckg.store import Store, connections

STRANGER_COST = 50  # of a call without a valid token, where one with it costs 1

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
        "manifest-src 'self'; worker-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """With no `store` of connections, nobody needs a token."""

    def __init__(self, store: Store | None, names: Collection[str]) -> None:
        self._store, self._names, self._rates = store, {"localhost", *names}, RateLimit()

    def screen(self, request: web.Request) -> None:
        """A name that is not the device's own would be DNS rebinding. An address cannot be rebound."""
        host = _url(f"//{request.headers.get(hdrs.HOST, '')}").raw_host or ""
        if host not in self._names and not is_address(host):
            raise ProblemError(
                ProblemType.FORBIDDEN, "the device does not answer to this name; see `deckg serve --name`"
            )
        if request.method in (hdrs.METH_GET, hdrs.METH_HEAD):  # pages, which hold nothing of the owner's
            self._count(f"pages {request.remote}", 1)
            return
        if site := request.headers.get("Sec-Fetch-Site"):
            is_foreign = site not in ("same-origin", "none")
        else:
            origin = request.headers.get(hdrs.ORIGIN)
            is_foreign = origin is not None and origin.partition("://")[2] != request.host
        if is_foreign:
            raise ProblemError(ProblemType.FORBIDDEN, "the device is closed to pages of other origins")

    def admit(self, request: web.Request, *, trackers: bool = False) -> None:
        if self._store is None:
            return
        connection = connections.with_token(self._store, _token(request))
        if connection is None:
            self.count_stranger(request)
            raise ProblemError(
                ProblemType.NOT_CONNECTED, "this needs a token; `deckg connect NAME` gives one"
            )
        self._count(f"connection {connection.name}", 1)
        if connection.tracker and not trackers:
            raise ProblemError(ProblemType.FORBIDDEN, "a tracker's connection can only add positions")

    def count_stranger(self, request: web.Request) -> None:
        self._count(f"address {request.remote}", STRANGER_COST)

    def _count(self, caller: str, cost: int) -> None:
        if not self._rates.allows(caller, cost, time.monotonic()):
            raise ProblemError(ProblemType.TOO_MANY, "too many requests; try again in a moment")


def _token(request: web.Request) -> str:
    """A bearer token, or the password of basic authentication, which is all that some trackers can send."""
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(token).decode().rpartition(":")[2]
    return token.strip() if scheme.lower() == "bearer" else ""


def _url(text: str) -> URL:
    try:
        return URL(text)
    except ValueError:
        return URL()
