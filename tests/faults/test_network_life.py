"""All that a device sends in its life, as the firewall of its own namespace sees it."""

import json
import sys

import pytest

from deckg.fleet import presence
from deckg.protocol.link import SERVER_PORT
from harness.circles import held, ordinary_places
from harness.lan.fleet import LanFleet
from harness.lan.hosts import Lan, needs_namespaces

pytestmark = needs_namespaces

MDNS = {("224.0.0.251", "udp", 5353), ("224.0.0.22", "igmp")}  # and joining its group

# TCP is noted by who was dialled, and by who was sent anything. The kernel's own IPv6 chatter is left out.
RECORDER = """
table inet recorder {
    set dialled4 { typeof ip daddr . meta l4proto . th dport; flags dynamic; }
    set dialled6 { typeof ip6 daddr . meta l4proto . th dport; flags dynamic; }
    set other4 { typeof ip daddr . meta l4proto; flags dynamic; }
    set other6 { typeof ip6 daddr . meta l4proto; flags dynamic; }
    chain dialled {
        add @dialled4 { ip daddr . meta l4proto . th dport }
        add @dialled6 { ip6 daddr . meta l4proto . th dport }
    }
    chain out {
        type filter hook output priority 0
        icmpv6 type { nd-router-solicit, nd-neighbor-solicit, nd-neighbor-advert } accept
        icmpv6 type mld2-listener-report accept
        meta l4proto udp goto dialled
        tcp flags & (syn | ack) == syn goto dialled
        add @other4 { ip daddr . meta l4proto }
        add @other6 { ip6 daddr . meta l4proto }
    }
}"""


def record(host, router):
    """Give `host` a way out, or an attempt would fail without a packet. The router passes nothing on."""
    router.ip("address add fd00::1/64 dev eth0 nodad")
    router.nft("table inet wall { chain through { type filter hook forward priority 0; policy drop; }; }")
    host.nft(RECORDER)
    host.ip(
        "address add fd00::2/64 dev eth0 nodad",
        f"route add default via {router.address}",
        "route add ::/0 via fd00::1",
        f"neighbour add {router.address} lladdr 02:00:00:00:00:01 dev eth0",  # as DHCP would have taught it
    )


def recorded(host):
    sets = [
        one["set"] for one in json.loads(host.run("nft", "-j", "list", "sets"))["nftables"] if "set" in one
    ]
    return {tuple(element["concat"]) for one in sets for element in one.get("elem", ())}


def listener(address, port):
    return {(address, "tcp", port), (address, "tcp")}


@pytest.fixture
def lan(tmp_path):
    with Lan(tmp_path) as lan:
        yield lan


def test_a_device_talks_only_to_its_server_its_peers_and_mdns(lan, city, pack, tmp_path):
    fleet, places = LanFleet(lan, city), ordinary_places(pack)[:4]
    host = lan.host("watched")
    record(host, lan.host("router"))
    assert "CI" not in host.environment
    peers = [fleet.add(places), fleet.add(places)]
    fleet.add(places, host)

    visited = pack.catalogue.place(pack.catalogue.row(ordinary_places(pack)[9]))
    history = tmp_path / "visits.csv"
    history.write_text(f"time,name,lat,lon\n2024-05-01 12:00,{visited.name},{visited.lat},{visited.lon}\n")
    host.deckg("import", history)
    host.deckg("check-in", places[0])
    assert len(host.deckg("history", "--json")) == len(places) + 2
    assert host.deckg("search", visited.name, "--json")
    assert host.deckg("recommend", "--open", "--near", f"{visited.lat},{visited.lon}", "--json")
    host.deckg("refine")
    host.deckg("sync")
    host.deckg("circles", "approve")  # this one has a router, so it knows the network by another name
    fleet.approve(minimum=3)
    for each in fleet.devices:
        fleet.run(each, peer=1, exchange=1, refine=1)
    fleet.until_all("each holds the circle's tally", held)
    fleet.pair(host, peers[0])
    host.deckg("privacy")
    assert visited.id in host.deckg("export")
    host.deckg("forget", places[0])
    host.deckg("forget", "--everything", "--yes")

    expected = MDNS | listener(fleet.server.address, SERVER_PORT)
    expected |= listener(
        "127.0.0.1", presence.listening(host.folder).address.port
    )  # commands ask `deckg run`
    for peer in peers:
        expected |= listener(peer.address, presence.listening(peer.folder).address.port)
    own_announcement = listener(host.address, presence.listening(host.folder).address.port)
    host.service.terminate()
    assert host.service.wait() == 0
    assert recorded(host) - own_announcement == expected


def test_a_stray_connection_or_datagram_is_seen(lan):
    host, router = lan.host("watched"), lan.host("router")
    record(host, router)
    assert not recorded(host)
    strays = f"""
import socket
for family, address in ((socket.AF_INET, "{router.address}"), (socket.AF_INET6, "fd00::1")):
    socket.socket(family, socket.SOCK_DGRAM).sendto(b"stray", (address, 9))
    connection = socket.socket(family)
    connection.setblocking(False)
    connection.connect_ex((address, 443))
"""
    host.run(sys.executable, "-c", strays)
    assert recorded(host) >= {
        (address, *what) for address in (router.address, "fd00::1") for what in (("udp", 9), ("tcp", 443))
    }
