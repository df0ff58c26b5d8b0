"""A caller that sends whatever bytes it is given."""

import http.client
import itertools
import socket
import ssl

from deckg.net import tls
from harness.refusals.rig import PATIENCE

STRANGER = tls.for_first_contact()
HUNG_UP = None  # in place of a status

# Before joining, the rate limit goes by address.
_SOURCES = itertools.cycle(f"127.0.1.{n}" for n in range(1, 255))


def connect(process, context=None, source=None):
    address = process.address.host, process.address.port
    connection = socket.create_connection(address, PATIENCE, (source or next(_SOURCES), 0))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return context.wrap_socket(connection) if context else connection


def head(call, length, *headers):
    stated = [] if length is None else [f"Content-Length: {length}"]
    return "\r\n".join([f"POST {call.path} HTTP/1.1", "Host: deckg", *stated, *headers, "", ""]).encode()


def request(call, body, *headers):
    return head(call, len(body), *headers) + body


def send(process, context, data):
    """The reply's status and body."""
    try:
        with connect(process, context) as connection, http.client.HTTPResponse(connection) as reply:
            connection.sendall(data)
            reply.begin()
            return reply.status, reply.read()
    except (ConnectionError, ssl.SSLError):
        return HUNG_UP, b""
