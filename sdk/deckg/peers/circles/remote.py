"""Circles that the server collects for."""

import time
from asyncio import to_thread
from functools import partial

from deckg.peers import membership
from deckg.peers.background import Task, repeat
from deckg.peers.circles.attendance import Line, attend, sign_up
from deckg.peers.circles.choices import choices, rest_left
from deckg.peers.circles.seat import Seating, stored_seat
from deckg.peers.listener import AnyRoute
from deckg.peers.node import Node
from deckg.protocol.circle import CIRCLE
from deckg.protocol.schedule import MINUTE


class ServerCircles:
    def __init__(self, node: Node) -> None:
        self._node, self._schedule, self._pace = node, node.options.schedule, node.options.schedule.server
        self._seating = Seating(node.home, "server")
        self._line = Line("the server", node.member.city_key, partial(node.server.call, CIRCLE))
        # By the wall clock, which goes on while a machine sleeps.
        self._called = 0.0
        self._pause = 0.0
        self._rested_since: float | None = None

    def routes(self) -> list[AnyRoute]:
        return []

    def tasks(self) -> list[Task]:
        retry = min(MINUTE, self._node.options.server_interval)
        return [repeat(self._take_part, self._pace.soonest, retry_seconds=retry)]

    async def _take_part(self) -> None:
        now, server = time.time(), self._node.server
        willing, seat = await to_thread(lambda: (self._is_willing(), self._seating.current()))
        if seat is not None and await to_thread(self._seating.is_overdue, seat, self._pace):
            await to_thread(self._seating.leave)
            return
        stale = (
            seat and not seat.in_circle and (not willing or await to_thread(self._seating.is_outdated, seat))
        )
        if abs(now - self._called) < (min(self._pause, MINUTE) if stale else self._pause):
            return
        if seat:
            seat = await attend(self._seating, seat, self._line, willing=willing)
            if seat is None:
                await server.tallies.swap(server.call)
            pause = await to_thread(self._seating.pause, seat, self._pace) if seat else self._pace.soonest
        elif willing:
            accepted = await sign_up(self._seating, self._line)
            pause = self._pace.soonest if accepted else self._node.options.server_interval
        else:
            return
        self._called, self._pause = now, pause

    def _is_willing(self) -> bool:
        """The server groups devices by their votes, so one that has not synced waits."""
        home = self._node.home
        if not membership.synced(home).count or rest_left(home.store, self._schedule, time.time()):
            self._rested_since = None
            return False
        self._rested_since = self._rested_since or time.monotonic()
        if (lan := stored_seat(home.store, "lan")) and lan.in_circle:
            return False
        head_start = time.monotonic() - self._rested_since < self._schedule.lan_first
        # A sign-up from an earlier run stands, or a device that is rarely online would keep losing its place.
        return (
            not (head_start and choices(home.store).networks) or stored_seat(home.store, "server") is not None
        )
