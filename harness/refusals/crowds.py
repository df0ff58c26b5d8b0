"""Many connections that say little, or say it slowly. An honest device is served in their midst."""

import ssl
from contextlib import ExitStack, suppress

from deckg.peers import node
from deckg.protocol import calls
from deckg.protocol.certificates import MAX_REVOKED, Revocations
from deckg_server.service import state
from harness.refusals import damage
from harness.refusals.calling import STRANGER, connect, head, request
from harness.refusals.requests import assert_serves
from harness.refusals.rig import Member, unchanged

PESTERER = "127.0.2.1"


def at_the_server(rig):
    crowd(rig, rig.server, state.CONNECTIONS, STRANGER, rig.enrolled)


def at_a_device(rig):
    with rig.online(rig.joined()) as process:
        crowd(rig, process, node.CONNECTIONS, Member(rig.key).context, lambda: Member(rig.key))


def crowd(rig, process, room, anyone, member):
    """`anyone` is the least that TLS lets in, and `member` makes a device with a full allowance."""
    names = [f"{n:011}" for n in range(MAX_REVOKED)]
    longest = request(calls.REVOCATIONS, damage.changed(Revocations(2**62), ["names"], names))
    notes = [f"Note-{n}: {'x' * 2000}" for n in range(400)]
    upgrade = request(calls.PACK, b"\x80", "Connection: upgrade", "Upgrade: websocket") + bytes(1 << 20)
    few = min(room, 100)
    many = room if rig.depth > 1 else few
    for what, count, context, data in [
        ("silent", room + 500, None, b""),
        ("half a handshake", room + 500, None, b"\x16\x03\x01\x3f\xff\x01"),
        ("unfinished headers", many, anyone, head(calls.PACK, 1, *notes[:29])[:-2]),
        ("endless headers", many, anyone, head(calls.PACK, 1, *notes)[:-2]),
        ("all but the last byte", few, member().context, longest[:-1]),
        ("long lists at once", few, member().context, longest),
        ("unread replies", few, member().context, request(calls.PACK, b"\x80") * 100),
        ("another protocol", few, member().context, upgrade),
    ]:
        honest = member()
        with unchanged(process.folder), ExitStack() as held:
            for _ in range(count):
                with suppress(ConnectionError, ssl.SSLError):
                    held.enter_context(connect(process, context, PESTERER)).sendall(data)
            with rig.record.timing("crowd", f"{what} at {process.program}"):
                assert_serves(rig, process, honest)
