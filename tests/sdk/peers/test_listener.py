import asyncio
import socket
from contextlib import ExitStack

import pytest

from deckg.peers import listener
from deckg.peers.listener import SHARE, Room


@pytest.fixture
def enter(monkeypatch):
    """Offer a room a connection from a host. Gives the caller's end, or None if it is turned away."""
    monkeypatch.setattr(listener, "GRACE_SECONDS", 3600)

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
