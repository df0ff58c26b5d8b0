import asyncio
import http.client
import json
import logging
import socket
import subprocess
import sys
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg import wire
from deckg.errors import InputError, LinkError, NetworkError, NotReadyError, ProtocolError
from deckg.net import acceptor, limits, tls
from deckg.net.dialler import RefusedError
from deckg.net.limits import BURST, RATE, RateLimit
from deckg.protocol import calls
from deckg.protocol.calls import Application, Empty
from deckg.protocol.link import Link
from deckg_server.service import serve
from deckg_server.service.batching import Batching
from deckg_server.service.status import read_status
from harness.networking import Fleet, name, rebuild, server_of, until


def as_stranger(fleet, method, path, body=None, **headers):
    address = fleet.server.address
    connection = http.client.HTTPSConnection(
        address.host, address.port, timeout=60, context=tls.for_first_contact()
    )
    try:
        connection.request(method, path, body, headers)
        response = connection.getresponse()
        return response.status, response.read()
    finally:
        connection.close()


def test_health_is_public_and_the_rest_is_not(fleet):
    status, body = as_stranger(fleet, "GET", "/health")
    assert (status, json.loads(body)) == (200, {"status": "ok", "pack_version": 1})
    for call in (calls.PACK, calls.NEWS, calls.SYNC, calls.REVOCATIONS):
        assert as_stranger(fleet, "POST", call.path, wire.encode(Empty()))[0] == 403


def test_malformed_and_oversized_requests_are_refused(fleet):
    assert as_stranger(fleet, "POST", calls.ENROL.path, b"\xc1")[0] == 400
    assert as_stranger(fleet, "POST", calls.ENROL.path, bytes(5000))[0] == 413


def test_enrolling_takes_the_private_key(fleet):
    key = Ed25519PrivateKey.generate().public_key().public_bytes_raw()
    with pytest.raises(ProtocolError, match="signature"):
        fleet.server.registry.enrol(Application(Link.parse(fleet.server.invite()).token, key, bytes(64)))


async def test_a_greedy_device_is_slowed_and_others_are_not(fleet, monkeypatch):
    monkeypatch.setattr(limits, "RATE", 0.001)
    greedy = fleet.device()
    async with server_of(greedy) as server:
        with pytest.raises(RefusedError, match="too many requests"):
            for _ in range(BURST // calls.PACK.cost):
                await server.call(calls.PACK, Empty())
    fleet.device().sync()


def test_a_rate_limit_recovers():
    limit = RateLimit()
    assert limit.allows("a", BURST, 0)
    assert not limit.allows("a", RATE, 0.5)
    assert limit.allows("a", RATE, 1)


async def test_an_oversized_reply_is_not_read(fleet):
    async with server_of(fleet.device()) as server:
        with pytest.raises(ProtocolError, match="within 100 bytes"):
            await server.call(replace(calls.PACK, reply_limit=100), Empty())


def test_silent_connections_cannot_keep_devices_out(city, tmp_path, monkeypatch):
    monkeypatch.setattr("deckg_server.service.state.CONNECTIONS", 2)
    monkeypatch.setattr(limits, "GRACE_SECONDS", 1)
    monkeypatch.setattr(acceptor, "HANDSHAKE_SECONDS", 600)
    with Fleet(city, tmp_path) as fleet:
        for _ in range(2):
            fleet.enter_context(socket.create_connection(("127.0.0.1", fleet.server.address.port)))
        assert as_stranger(fleet, "GET", "/health")[0] == 200


async def test_a_rebuilt_pack_is_picked_up_and_a_damaged_one_is_not(fleet, built, caplog):
    early, late = fleet.device("p1"), fleet.device("p2")
    early.sync()
    fleet.city.pack_path.write_bytes(b"half a pack")
    await until(lambda: "not a DecKG pack" in caplog.text)
    assert fleet.device().status().pack_version == 1

    rebuild(fleet.city, built, 2)
    await until(lambda: b'"pack_version": 2' in as_stranger(fleet, "GET", "/health")[1])
    assert late.sync().geographic == (name(early),)
    assert (late.status().pack_version, late.status().check_ins) == (2, 1)


def test_a_revoked_device_is_refused_and_is_nobodys_neighbour(fleet):
    outcast, other, third = fleet.device(), fleet.device(), fleet.device()
    outcast.sync()
    third.sync()
    with pytest.raises(InputError, match="no device is named"):
        fleet.server.registry.revoke([name(outcast), "nobody"])
    assert len(other.sync().geographic) == 2
    fleet.server.registry.revoke([name(outcast)])
    with pytest.raises(NetworkError, match="revoked"):
        outcast.sync()
    assert other.sync().geographic == (name(third),)
    assert (outcast.status().revoked, other.status().revoked) == (True, False)
    assert "revoked" in outcast.status().circle
    status = read_status(fleet.server.registry)
    assert (status.devices, status.synced, status.revoked, status.serving) == (2, 2, 1, True)


def test_a_device_that_is_revoked_while_it_syncs_leaves_no_sync_behind(fleet, monkeypatch):
    outcast, other, record = fleet.device(), fleet.device(), Batching.add
    outcast_name = name(outcast)

    async def revoke_first(batching, item):
        fleet.server.registry.revoke([outcast_name])
        await record(batching, item)

    monkeypatch.setattr(Batching, "add", revoke_first)
    with pytest.raises(NetworkError, match="revoked"):
        outcast.sync()
    assert other.sync().geographic == ()
    assert read_status(fleet.server.registry).synced == 1


def test_an_invite_can_be_withdrawn(fleet):
    link = fleet.server.invite(uses=100)
    fleet.server.registry.withdraw(link)
    with pytest.raises(LinkError, match="unknown"):
        fleet.blank().join(link)


async def test_logs_hold_counts_and_nothing_personal(city, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("deckg_server.service.routes.SUMMARY_SECONDS", 0.1)
    with Fleet(city, tmp_path) as fleet:
        caplog.set_level(logging.INFO)
        device = fleet.device("p1")
        await asyncio.to_thread(device.sync)
        as_stranger(fleet, "NONSENSE", "/")
        await until(lambda: "1 sync" in caplog.text)
        assert name(device) not in caplog.text
        assert "127.0.0.1" not in caplog.text


def test_mistakes_in_starting_are_named(fleet, tmp_path):
    with pytest.raises(NotReadyError, match="deckg-server build"), serve(tmp_path / "nowhere", port=0):
        pass
    with pytest.raises(NotReadyError, match="online already"), serve(fleet.city, port=0, mdns=False):
        pass
    assert not (tmp_path / "nowhere").exists()


def test_links_carry_the_public_address(city):
    with serve(city, port=0, mdns=False, public_url="https://guide.example:9000/") as server:
        assert server.invite().startswith("deckg://guide.example:9000/")


def test_the_service_loads_no_torch_and_the_device_command_no_network_library():
    check = (
        "import sys, deckg.cli; assert not {'aiohttp', 'zeroconf', 'spake2'} & set(sys.modules);"
        "import deckg_server.service; assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", check], check=True)
