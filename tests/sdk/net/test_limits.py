import asyncio
import socket
from contextlib import AsyncExitStack, ExitStack

import pytest

from deckg.net import limits
from deckg.net.dialler import RefusedError
from deckg.net.limits import SHARE, UPLOAD_BYTES, UPLOADS, Room, Uploads


@pytest.fixture
def enter(monkeypatch):
    """Offer a room a connection from a host. Gives the caller's end, or None if it is turned away."""
    monkeypatch.setattr(limits, "GRACE_SECONDS", 3600)

    async def enter(room, host):
        near, far = map(sockets.enter_context, socket.socketpair())
        return far if await room.takes(near, host) else None

    with ExitStack() as sockets:
        yield enter


async def test_one_address_may_fill_the_room_and_gives_way_to_another(enter):
    room = Room(2 * SHARE)
    first, *others = [await enter(room, "greedy") for _ in range(2 * SHARE)]
    assert all(others)
    assert await enter(room, "greedy") is None
    assert await enter(room, "modest")
    assert first.recv(1) == b""


async def test_among_equals_a_newcomer_waits_its_turn(enter):
    room = Room(2)
    await enter(room, "first")
    with socket.socket() as second:
        await room.takes(second, "second")
        third = asyncio.create_task(enter(room, "third"))
        assert not (await asyncio.wait([third], timeout=0.1))[0]
    assert await third


async def test_a_slow_sender_holds_few_uploads_and_keeps_nobody_out(monkeypatch):
    monkeypatch.setattr(limits, "TURN_SECONDS", 0.01)
    uploads, large = Uploads(turns=1), UPLOAD_BYTES + 1
    async with AsyncExitStack() as held:
        for caller, length in [*[("slow", large)] * UPLOADS, ("slow", 100), ("other", large)]:
            await held.enter_async_context(uploads.holding(caller, length))
        with pytest.raises(RefusedError, match="at once"):
            await held.enter_async_context(uploads.holding("slow", large))
    async with uploads.holding("slow", large):
        pass
