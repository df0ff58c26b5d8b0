"""Circles that the server collects for."""

import time
from asyncio import to_thread
from functools import partial

from deckg.circles.member import CollectorLink, Participant, sign_up, stored_participation, take_turns
from deckg.fleet import membership
from deckg.fleet.membership import choices, rest_left
from deckg.net.background import Task, repeat
from deckg.net.listener import AnyRoute
from deckg.peers.node import Node
from deckg.protocol.circle import CIRCLE
from deckg.protocol.schedule import MINUTE


class ServerCircles:
    def __init__(self, node: Node) -> None:
        self._node, self._schedule, self._pace = node, node.options.schedule, node.options.schedule.server
        self._participant = Participant(node.home, "server")
        self._link = CollectorLink("the server", node.member.city_key, partial(node.server.call, CIRCLE))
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
        now, server, participant = time.time(), self._node.server, self._participant
        willing, part = await to_thread(lambda: (self._is_willing(), participant.current()))
        if part is not None and await to_thread(participant.is_overdue, part, self._pace):
            await to_thread(participant.leave)
            return
        pause = self._pause
        if part and not part.in_circle and (not willing or await to_thread(participant.is_outdated, part)):
            pause = min(pause, MINUTE)  # its sign-up must soon be taken back or renewed
        asked, server.asked = server.asked, False
        if not asked and abs(now - self._called) < pause:
            return
        if part:
            part = await take_turns(participant, part, self._link, willing=willing)
            if part is None:
                await server.tallies.swap(server.call)
            pause = await to_thread(participant.pause, part, self._pace) if part else self._pace.soonest
        elif willing:
            accepted = await sign_up(participant, self._link)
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
        if (lan := stored_participation(home.store, "lan")) and lan.in_circle:
            return False
        head_start = time.monotonic() - self._rested_since < self._schedule.lan_first
        # A sign-up from an earlier run stands, or a device that is rarely online would keep losing its place.
        return (
            not (head_start and choices(home.store).networks)
            or stored_participation(home.store, "server") is not None
        )
