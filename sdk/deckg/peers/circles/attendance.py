"""A member's calls to its collector, whether that is a peer, the server or the device itself."""

import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from msgspec.structs import replace

from deckg.errors import PrivacyError, ProtocolError
from deckg.peers.circles.seat import Seat, Seating
from deckg.protocol.circle import CircleRequest, Turn
from deckg.protocol.private_sum import Step


@dataclass(frozen=True)
class Line:
    """A way to reach one collector."""

    name: str
    key: bytes
    ask: Callable[[CircleRequest], Awaitable[Turn]]


async def sign_up(seating: Seating, line: Line) -> bool:
    """Ask for a new seat. If the collector agrees, it replaces the one that the device had."""
    seat = await to_thread(seating.fresh, line.name, line.key, time.time())
    turn = await line.ask(seating.request(seat, sign_up=True))
    if turn.step is Step.ADVERTISE:
        await to_thread(seating.keep, replace(seat, members=turn.members))
    return turn.step is Step.ADVERTISE


async def attend(seating: Seating, seat: Seat, line: Line, *, willing: bool) -> Seat | None:
    """Answer what the collector asks now. Gives the seat as it is afterwards, or None once it is over.

    A device that is not `willing` gives up a sign-up, but does not let down a circle that has formed.
    """
    answer = None
    for _ in Step:  # an honest collector asks no more than this
        turn = await line.ask(seating.request(seat, sign_up=willing, answer=answer))
        if turn.step is Step.DONE:
            await to_thread(seating.leave)
            return None
        if turn.question is None:
            break
        try:
            answer = await to_thread(seating.answer, turn, time.time())
        except (ProtocolError, PrivacyError) as error:
            await to_thread(seating.leave)
            raise type(error)(f"left the circle of {line.name}: {error}") from error
        stored = await to_thread(seating.current)
        seat = stored or seat
    if not seat.in_circle and turn.step is Step.ADVERTISE:
        await to_thread(seating.keep, replace(seat, members=turn.members))
        if willing and await to_thread(seating.is_outdated, seat):
            await sign_up(seating, line)
    return await to_thread(seating.current)
