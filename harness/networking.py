"""A server and devices on loopback, for tests."""

import asyncio
import dataclasses
import time
from contextlib import ExitStack, asynccontextmanager

import pytest

from deckg import Device
from deckg.fleet import membership
from deckg.fleet.client import ServerClient
from deckg.fleet.options import Options
from deckg.fleet.presence import listening
from deckg.net import tls
from deckg.net.dialler import Dialler, pinned_name
from deckg_server.service import serve
from harness.folders import opened

QUICK = Options(
    host="127.0.0.1",
    mdns=False,
    peer_interval=0.2,
    exchange_interval=0.2,
    refine_interval=0.2,
    sync_interval=1e6,
)


def quick(*peers, **changes):
    return dataclasses.replace(QUICK, peers=tuple(map(str, peers)), **changes)


async def until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (outcome := await asyncio.to_thread(condition)):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.05)
    return outcome


def live(device):
    return {peer.name for peer in device.peers() if peer.address}


def name(device):
    return membership.joined(opened(device)).name


def rebuild(city, built, version):
    city.save(dataclasses.replace(built, pack=dataclasses.replace(built.pack, version=version)))


class Fleet(ExitStack):
    """A running server, and as many joined devices as a test asks for."""

    def __init__(self, city, folder, **settings):
        super().__init__()
        self.city, self.folder, self.homes = city, folder, 0
        self._serving = self.enter_context(ExitStack())
        self.start(**settings)

    def start(self, port=0, mdns=False, schedule=None):
        self.server = self._serving.enter_context(serve(self.city, port=port, mdns=mdns, schedule=schedule))

    def stop(self):
        self._serving.close()

    def blank(self):
        self.homes += 1
        return self.enter_context(Device(self.folder / f"device {self.homes}"))

    def device(self, *places):
        device = self.blank()
        device.join(self.server.invite())
        for place in places:
            device.check_in(place)
        return device


@asynccontextmanager
async def server_of(device):
    """Make raw calls to the server as `device`."""
    async with Dialler() as dialler:
        yield ServerClient(opened(device), membership.joined(opened(device)), dialler, QUICK)


async def call_peer(caller, callee, call, request, pin=None):
    """Make a raw call as `caller` to the online device `callee`."""
    member = membership.joined(opened(caller))
    where, context = listening(callee.home), tls.for_peers(member.fleet_key, member.credentials)
    async with Dialler() as dialler:
        return await dialler.call(where.address, context, pinned_name(pin or where.pin), call, request)


@pytest.fixture
def fleet(city, tmp_path):
    with Fleet(city, tmp_path) as fleet:
        yield fleet
