"""TLS on an accepted connection, in little memory.

asyncio's `ssl=` gives even a silent connection a buffer of 256 KiB, and has no setting for it. This holds one
TLS record, and reads no further while the application is not reading.
"""

import asyncio
import ssl
from contextlib import suppress
from typing import Any, cast

RECORD_BYTES = 17 << 10


class AcceptedTls(asyncio.BufferedProtocol, asyncio.Transport):
    """The socket's protocol, and the transport of `application`, which starts after the handshake."""

    def __init__(
        self, context: ssl.SSLContext, application: asyncio.Protocol, handshake_seconds: float
    ) -> None:
        super().__init__()
        self._application, self._handshake_seconds = application, handshake_seconds
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_side=True)
        self._buffer = memoryview(bytearray(RECORD_BYTES))
        self._secured = False

    # What the socket tells its protocol

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._socket = cast(asyncio.Transport, transport)
        self._deadline = asyncio.get_running_loop().call_later(self._handshake_seconds, self.abort)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        self._incoming.write(self._buffer[:nbytes])
        try:
            with suppress(ssl.SSLWantReadError):
                if not self._secured:
                    self._shake_hands()
                while not self.is_closing() and (data := self._tls.read(RECORD_BYTES)):
                    self._application.data_received(data)
                self.close()  # the caller has said goodbye
        except ssl.SSLError:
            self.abort()
        self._flush()

    def pause_writing(self) -> None:
        if self._secured:
            self._application.pause_writing()

    def resume_writing(self) -> None:
        if self._secured:
            self._application.resume_writing()

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        if self._secured:
            self._application.connection_lost(exc)

    # What the application asks of its transport

    def write(self, data: "bytes | bytearray | memoryview[Any]") -> None:
        if data and not self.is_closing():
            self._tls.write(data)
            self._flush()

    def close(self) -> None:
        if not self.is_closing():
            with suppress(ssl.SSLError):  # it would wait for the caller's goodbye
                self._tls.unwrap()
            self._flush()
            self._socket.close()

    def abort(self) -> None:
        self._socket.abort()

    def is_closing(self) -> bool:
        return self._socket.is_closing()

    def pause_reading(self) -> None:
        self._socket.pause_reading()

    def resume_reading(self) -> None:
        self._socket.resume_reading()

    def get_extra_info(self, name: str, default: Any = None) -> Any:
        own = {"ssl_object": self._tls, "sslcontext": self._tls.context}
        return own[name] if name in own else self._socket.get_extra_info(name, default)

    def _shake_hands(self) -> None:
        self._tls.do_handshake()
        self._deadline.cancel()
        self._secured = True
        self._application.connection_made(self)

    def _flush(self) -> None:
        if (encrypted := self._outgoing.read()) and not self.is_closing():
            self._socket.write(encrypted)
