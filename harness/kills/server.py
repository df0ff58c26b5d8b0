"""A circle of three online processes, and the server that collects for it, which is killed in mid-round."""

import asyncio
import logging
import threading
from contextlib import ExitStack, closing
from dataclasses import replace

import deckg.circles.server
from deckg.errors import NetworkError
from deckg.net.dialler import RefusedError
from deckg.protocol.schedule import HOUR, Schedule
from deckg.store import messages
from deckg_server.service import Registry, serve
from deckg_server.service.epochs import Epochs
from deckg_server.service.status import read_status
from harness.circles import PACE
from harness.folders import opened
from harness.kills.processes import Child, heard, taken, tell, until
from harness.kills.rounds import expose_collector, has_tally
from harness.networking import quick

# With no deadline that a slow restart could pass, which would rightly leave a straggler out.
SCHEDULE = Schedule(server=replace(PACE, quiet=0.5), rest=0)
PIECES = 13  # of the server's work in a round: forming the circle, and three answers to each of four steps


class Server:
    """A trial lasts one round, which must end in one tally of all three inputs, however often it is cut."""

    def __init__(self, scene):
        self._city, self._rng, self._rounds = scene.city, scene.rng, 0
        self._owners = [scene.newcomer(scene.folder).join() for _ in range(3)]
        for owner in self._owners:
            with owner.device() as device:
                device.set_minimum_circle(3)
                device.sync()
        scene.server.close()

    def trial(self, fault):
        visited = []
        for owner in self._owners:
            with owner.device() as device:
                visited.append(owner.visit(device, owner.new_places(2)))
        with Registry(self._city) as registry:
            port = registry.address.port
            if self._rounds:
                Epochs(registry, SCHEDULE).begin_early()
        with ExitStack() as stack:
            for owner in self._owners:
                stack.enter_context(closing(Child(self._stay_online, owner)))
            pieces = PIECES
            while not self._is_over():
                self._one_life(fault, port, pieces)
                pieces = PIECES // 3  # fewer are left
        taken("tally")
        self._rounds += 1
        for owner, places in zip(self._owners, visited, strict=True):
            assert owner.sent_places("tally").keys() >= set(places), "a place has not reached the server"
            with owner.device() as device:
                assert len(messages.rounds(opened(device).store)) == self._rounds, "an input was wasted"
                owner.check(device)
        with Registry(self._city) as registry:
            assert read_status(registry).tallies == self._rounds
            assert registry.store.query("PRAGMA integrity_check") == [("ok",)]

    def _is_over(self):
        return len(heard("tally")) == len(self._owners)

    def _one_life(self, fault, port, pieces):
        fault.aim(spare=int(self._rng.integers(pieces)))
        with closing(Child(self._serve, fault, port)) as server:
            until(lambda: server.has_ended() or self._is_over(), "a kill or the tally")
        fault.settle()

    def _serve(self, fault, port):
        expose_collector(fault, "Server")
        with serve(self._city, port=port, mdns=False, schedule=SCHEDULE):
            threading.Event().wait()

    def _stay_online(self, owner):
        """In a child process. It rests after one more round."""
        rounds = self._rounds
        deckg.circles.server.rest_left = lambda store, *_: HOUR * (len(messages.rounds(store)) > rounds)
        logging.getLogger("deckg").addFilter(_is_not_about_a_lost_server)

        async def stay(device):
            async with device.online(quick(schedule=SCHEDULE, refine_interval=HOUR, server_interval=0.3)):
                while not has_tally(device, rounds):  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                tell("tally")
                await asyncio.Event().wait()

        asyncio.run(stay(owner.device()))


def _is_not_about_a_lost_server(record):
    return not any(isinstance(one, NetworkError) and not isinstance(one, RefusedError) for one in record.args)
