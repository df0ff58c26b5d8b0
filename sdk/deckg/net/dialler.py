"""Make calls over TLS."""

import io
import os
import ssl
from typing import Any, Self, TypeVar, cast

import aiohttp
from aiohttp.connector import Connection

from deckg import wire
from deckg.errors import NetworkError, ProtocolError
from deckg.protocol.calls import Call, Q, R
from deckg.protocol.certificates import PEER_NAME
from deckg.protocol.link import Address, fingerprint
from deckg.text import tidy

T = TypeVar("T")

CONNECT_SECONDS = 10
SILENCE_SECONDS = 120
CONNECTIONS = 16


class RefusedError(NetworkError):
    """The other side was reached, and said no."""

    def __init__(self, reason: str, status: int = 403) -> None:
        super().__init__(reason)
        self.status = status


def to_body(message: object) -> bytes:
    return message if isinstance(message, bytes) else wire.encode(message)


def from_body(body: bytes, kind: type[T]) -> T:
    return cast(T, body) if kind is bytes else wire.decode(body, kind)


def pinned_name(pin: str) -> str:
    """Dialling under this name reaches only the listener whose certificate has the fingerprint `pin`."""
    return f"{pin}.{PEER_NAME}"


class _PinningConnector(aiohttp.TCPConnector):
    """aiohttp's own pinning cannot be combined, call by call, with a client certificate."""

    async def connect(self, req: aiohttp.ClientRequest, *args: Any, **kwargs: Any) -> Connection:
        connection = await super().connect(req, *args, **kwargs)
        name = req.server_hostname or ""
        if name.endswith(pinned_name("")):
            tls = connection.transport and connection.transport.get_extra_info("ssl_object")
            if not tls or name != pinned_name(fingerprint(tls.getpeercert(binary_form=True))):
                connection.close()
                raise aiohttp.ClientConnectionError("another listener has taken its place")
        return connection


class Dialler:
    """One connection to a call: an open one costs more memory than a handshake costs time."""

    async def __aenter__(self) -> Self:
        self._session = aiohttp.ClientSession(
            connector=_PinningConnector(force_close=True, limit=CONNECTIONS),
            cookie_jar=aiohttp.DummyCookieJar(),
            skip_auto_headers=("User-Agent", "Accept-Encoding"),
            auto_decompress=False,
        )
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def call(
        self, address: Address, context: ssl.SSLContext, name: str, call: Call[Q, R], request: Q
    ) -> R:
        """Call whoever listens at `address`, if `context` accepts their certificate for `name`."""
        timeout = aiohttp.ClientTimeout(call.seconds, sock_connect=CONNECT_SECONDS, sock_read=SILENCE_SECONDS)
        try:
            async with self._session.post(
                f"https://{address}{call.path}",
                data=to_body(request),
                ssl=context,
                server_hostname=name,
                timeout=timeout,
                allow_redirects=False,
            ) as response:
                if response.status != 200:
                    reason = tidy((await response.content.read(300)).decode(errors="replace"))
                    raise RefusedError(reason or f"HTTP status {response.status}", response.status)
                if response.content_length is None or response.content_length > call.reply_limit:
                    raise ProtocolError(
                        f"{address} sent a reply that is not within {call.reply_limit:,} bytes"
                    )
                body = io.BytesIO()  # `response.read` would hold a pack twice
                async for chunk in response.content.iter_any():
                    body.write(chunk)
                return from_body(body.getvalue(), call.reply)
        except (aiohttp.ClientError, OSError) as error:
            raise NetworkError(f"cannot reach {address}: {_cause(error)}") from error


def _cause(error: Exception) -> str:
    match error:
        case TimeoutError():
            return "it does not answer"
        case aiohttp.ClientConnectorCertificateError():
            return "it does not belong to this city"
        case aiohttp.ClientSSLError():
            return "it does not speak TLS 1.3"
        case aiohttp.ClientConnectorDNSError():
            return "its name is unknown"
        case aiohttp.ClientConnectorError() if error.errno:
            return os.strerror(error.errno).lower()
    return tidy(str(error))[:200] or "it hung up"
