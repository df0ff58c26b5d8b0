import asyncio
import socket
import ssl
import threading
from contextlib import suppress
from ipaddress import IPv4Interface

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from zeroconf import DNSQuestionType, Zeroconf
from zeroconf.asyncio import AsyncServiceInfo

from deckg.errors import InputError, NetworkError, NotReadyError, ProtocolError
from deckg.fleet import membership, presence
from deckg.fleet.options import Options
from deckg.fleet.presence import listening
from deckg.net import mdns, networks, tls
from deckg.net.background import running
from deckg.net.dialler import RefusedError
from deckg.peers.finder import PeerFinder
from deckg.protocol import calls, certificates
from deckg.protocol.calls import Empty
from deckg.protocol.certificates import Revocations
from deckg_server.city import City
from harness.folders import opened
from harness.networking import Fleet, call_peer, live, name, quick, rebuild, until


async def test_devices_find_each_other_by_mdns_and_notice_a_departure(fleet):
    a, b = fleet.device(), fleet.device()
    async with a.online(quick(mdns=True)):
        async with b.online(quick(mdns=True)):
            await until(lambda: live(a) == {name(b)} and live(b) == {name(a)})
        await until(lambda: not live(a))


async def test_one_static_address_serves_both_sides_and_survives_a_restart(fleet):
    a, b = fleet.device(), fleet.device()
    first = a.online(quick())
    address = await first.__aenter__()
    async with b.online(quick(address)):
        await until(lambda: live(a) and live(b))
        await first.__aexit__(None, None, None)
        await until(lambda: not live(b))
        async with a.online(quick(port=address.port)):
            await until(lambda: live(a) and live(b))


async def test_mdns_announces_nothing_stable(fleet):
    device, announced = fleet.device(), []
    async with mdns.open_mdns([networks.LOOPBACK]) as network:
        heard = {}
        browsing = network.browse(
            mdns.DEVICES, lambda service, at, _: heard.update(dict.fromkeys(at, service))
        )
        async with running([browsing]):
            for _ in range(2):
                async with device.online(quick(mdns=True)) as address:
                    service = AsyncServiceInfo(mdns.DEVICES, await until(lambda at=address: heard.get(at)))
                    assert await service.async_request(network._zeroconf.zeroconf, 9000, DNSQuestionType.QM)
                    announced.append(service)
    first, second = announced
    assert first.name != second.name
    assert first.server == first.name.split(".")[0] + ".local."
    assert not first.properties
    assert name(device) not in first.name


async def test_a_new_network_sees_a_new_port_and_certificate(fleet, monkeypatch):
    a, b = fleet.device(), fleet.device()
    network, looks = "127.0.0.1/8", []

    def interfaces(host):
        looks.append(IPv4Interface(network))
        return looks[-1:]

    monkeypatch.setattr(networks, "interfaces", interfaces)
    async with a.online(quick()) as address:
        before = listening(a.home).pin
        await until(lambda: looks)
        network = "127.0.0.1/9"
        await until(lambda: listening(a.home).pin != before)
        moved = listening(a.home).address
        assert moved.port != address.port
        assert (await call_peer(b, a, calls.INTRODUCE, Empty())).pin != before
        async with fleet.device().online(quick(moved)):
            await until(lambda: live(a))


async def test_devices_that_missed_each_others_announcements_meet(fleet, monkeypatch):
    a, b, send, link = fleet.device(), fleet.device(), Zeroconf.async_send, threading.Event()
    monkeypatch.setattr(Zeroconf, "async_send", lambda *args, **kw: link.is_set() and send(*args, **kw))
    monkeypatch.setattr("zeroconf._services.browser.STARTUP_QUERIES", 1)  # the others take 14 seconds
    async with a.online(quick(mdns=True)), b.online(quick(mdns=True)):
        await asyncio.sleep(1.5)
        assert not live(a)
        link.set()
        await until(lambda: live(a) == {name(b)} and live(b) == {name(a)})


async def test_a_new_network_is_not_told_the_last_ones_addresses(fleet, monkeypatch):
    a, b, network = fleet.device(), fleet.device(), ["127.0.0.1/8"]
    monkeypatch.setattr(networks, "interfaces", lambda host: [IPv4Interface(network[0])])
    async with a.online(quick()) as address, b.online(quick(address, peer_interval=1e6)):
        await until(lambda: live(a))
        network[0] = "127.0.1.1/24"  # b would still answer, if it were called
        await until(lambda: listening(a.home).address != address)
        await until(lambda: not live(a))
        await asyncio.sleep(1)
        assert not live(a)


async def test_a_stranger_who_connects_learns_no_identity(fleet):
    device = fleet.device()
    member = membership.joined(opened(device))
    async with device.online(quick()) as address:
        with (
            socket.create_connection((address.host, address.port), 30) as plain,
            tls.for_first_contact().wrap_socket(plain) as secure,
        ):
            shown, answer = secure.getpeercert(binary_form=True), b""
            with suppress(OSError):
                secure.sendall(b"POST /v1/introduce HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\n\r\n\x80")
                answer = secure.recv(4096)
    assert answer == b""
    assert x509.load_der_x509_certificate(shown).subject.rfc4514_string() == "CN=peer.deckg.invalid"
    assert x509.load_der_x509_certificate(shown).public_key() != member.key.public_key()


async def test_a_stranger_who_listens_never_sees_the_certificate(fleet):
    device = fleet.device()
    member = membership.joined(opened(device))
    own = certificates.throwaway(Ed25519PrivateKey.generate(), certificates.PEER_NAME)
    context = tls.for_listening(member.authority, own)  # which would accept the device's certificate
    with socket.create_server(("127.0.0.1", 0)) as door:
        door.settimeout(60)
        async with device.online(quick(f"127.0.0.1:{door.getsockname()[1]}")):
            with door.accept()[0] as plain, pytest.raises((ssl.SSLError, ConnectionError)):
                context.wrap_socket(plain, server_side=True)


async def test_calls_reach_only_the_pinned_member_of_the_same_city(fleet, built, tmp_path):
    City(tmp_path / "other").save(built)
    a, b = fleet.device(), fleet.device()
    with Fleet(City(tmp_path / "other"), tmp_path / "others") as other:
        async with a.online(quick()):
            with pytest.raises(NetworkError, match="does not belong to this city"):
                await call_peer(other.device(), a, calls.INTRODUCE, Empty())
            with pytest.raises(NetworkError, match="another listener"):
                await call_peer(b, a, calls.INTRODUCE, Empty(), pin="a" * 52)
            with pytest.raises(RefusedError, match="only the device's owner"):
                await call_peer(b, a, presence.OFFER, Empty())


async def test_packs_and_revocations_spread_without_the_server(fleet, built):
    a, b, outcast = fleet.device(), fleet.device("p1"), fleet.device()
    rebuild(fleet.city, built, 2)
    fleet.server.registry.revoke([name(outcast)])
    await until(lambda: a.sync() and a.status().pack_version == 2)
    fleet.stop()
    async with b.online(quick()) as address, outcast.online(quick(address)):
        await until(lambda: live(b) == {name(outcast)})
        async with a.online(quick(address)):
            await until(lambda: b.status().pack_version == 2 and live(b) == {name(a)})
        with pytest.raises(RefusedError, match="revoked"):
            await call_peer(outcast, b, calls.PACK, Empty())
    assert b.status().check_ins == 1


async def test_forged_and_older_revocations_change_nothing(fleet):
    a, b = fleet.device(), fleet.device()
    newer = Revocations.signed(fleet.city.key(), 2, ["bapot-zinuk"])
    async with a.online(quick(server_interval=1e6)):
        with pytest.raises(RefusedError, match="signature"):
            await call_peer(
                b, a, calls.REVOCATIONS, Revocations.signed(Ed25519PrivateKey.generate(), 9, ["x"])
            )
        fleet.stop()
        await call_peer(b, a, calls.REVOCATIONS, newer)
        kept = await call_peer(b, a, calls.REVOCATIONS, Revocations.signed(fleet.city.key(), 1, []))
    assert kept.names == newer.names
    with pytest.raises(ProtocolError):
        membership.take_revocations(opened(a), Revocations(2**60, ()))


async def test_a_peer_that_offers_a_bad_pack_is_asked_once(fleet, monkeypatch, caplog):
    honest, liar, asked = fleet.device(), fleet.device(), []
    versions = membership.versions
    monkeypatch.setattr(
        membership,
        "versions",
        lambda home: calls.Versions(99, 0) if home.folder == liar.home else versions(home),
    )

    async def damaged(self, caller, request):
        asked.append(caller.name)
        return opened(liar).pack_bytes()[:-1]

    monkeypatch.setattr(PeerFinder, "_pack", damaged)
    async with liar.online(quick()) as address, honest.online(quick(address, peer_interval=0.05)):
        await until(lambda: "took no update" in caplog.text)
        await asyncio.sleep(0.4)
    assert asked == [name(honest)]
    assert honest.status().pack_version == 1


async def test_an_idle_device_writes_nothing(fleet):
    a, b = fleet.device("p1"), fleet.device("p2")

    def files():
        return {p.name: p.stat().st_mtime_ns for p in a.home.iterdir() if p.suffix != ".db-shm"}

    async with a.online(quick(server_interval=0.1)) as address, b.online(quick(address)):
        await until(lambda: live(a) and live(b))
        offer = a.offer_pairing()
        b.pair(offer.name, offer.code)
        await until(lambda: all(d.peers()[0].exchanged and d.status().refined for d in (a, b)))
        before = files()
        await asyncio.sleep(1)
        assert files() == before


async def test_cancelling_leaves_no_thread_and_frees_the_home(fleet):
    device = fleet.device()
    threads = set(threading.enumerate())

    async def stay():
        async with device.online(quick(mdns=True)):
            await asyncio.Event().wait()

    for delay in (0, 0.3):
        task = asyncio.create_task(stay())
        await asyncio.sleep(delay)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert not device.status().online
    await until(
        lambda: not [t for t in set(threading.enumerate()) - threads if t.name in ("deckg", "deckg_0")]
    )


async def test_a_home_or_port_in_use_is_named(fleet):
    a, b = fleet.device(), fleet.device()
    async with a.online(quick()) as address:
        with pytest.raises(NotReadyError, match="online already"):
            await a.online(quick()).__aenter__()
        with pytest.raises(NetworkError, match="already in use"):
            await b.online(quick(port=address.port)).__aenter__()


@pytest.mark.parametrize("bad", [{"host": "pi"}, {"port": 70000}, {"peers": ("pi",)}, {"peer_interval": 0}])
def test_bad_options_are_refused(bad):
    with pytest.raises(InputError):
        Options(**bad)
