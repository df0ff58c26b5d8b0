"""Machines that run containers, and so are on many networks besides the LAN."""

import shutil

import pytest

from deckg.protocol.link import Link
from harness.lan.hosts import SUBNET, Lan, needs_namespaces

pytestmark = needs_namespaces


def add_bridges(host, names):
    """Every machine gives its own the same addresses, all of which sort before the LAN's."""
    for number, name in enumerate(names, 17):
        host.ip(f"link add {name} up type bridge", f"address add 172.{number}.0.1/16 dev {name}")


def serving(lan, city, bridges):
    server = lan.host("server")
    add_bridges(server, bridges)
    shutil.copytree(city.folder, server.folder)
    return server


def invite(lan, server):
    server.serve("deckg-server", "serve", server.folder, "--host", "0.0.0.0")
    lan.until("the server started", lambda: "serving" in server.log.read_text())
    return server.run("deckg-server", "invite", server.folder, "--uses", 2).strip()


@pytest.mark.parametrize("bridge", ["docker0", "guests"])
def test_a_link_names_the_address_on_the_lan(city, tmp_path, bridge):
    with Lan(tmp_path) as lan:
        server = serving(lan, city, [bridge])
        if bridge == "guests":  # the name says nothing, so the route must
            server.ip(f"route add default via {SUBNET}.254")
        assert Link.parse(invite(lan, server)).address.host == server.address


def test_peers_find_each_other_beside_twenty_bridges(city, tmp_path):
    with Lan(tmp_path) as lan:
        link = invite(lan, serving(lan, city, []))
        docker, other = lan.host("docker"), lan.host("other")
        add_bridges(docker, [f"br-{number:012x}" for number in range(20)])
        add_bridges(other, [f"guests{number}" for number in range(20)])
        for host in (docker, other):
            host.deckg("join", link)
            host.serve("deckg", "run")
        lan.until("they met", lambda: all("found" in host.log.read_text() for host in (docker, other)))
        assert "leaves out 172.36.0.1/16" in other.log.read_text()
        assert "leaves out" not in docker.log.read_text()
