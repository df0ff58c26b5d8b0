import sys
from ipaddress import IPv4Address, IPv4Interface

import pytest
from click.testing import CliRunner

from deckg.cli import main
from deckg.errors import InputError
from deckg.net import networks

GATEWAY = f"{int.from_bytes(IPv4Address('192.168.1.1').packed, sys.byteorder):08X}"


@pytest.fixture
def plug_into(tmp_path, monkeypatch):
    monkeypatch.setattr(networks, "_TABLES", tmp_path)
    monkeypatch.setattr(networks, "interfaces", lambda host: [IPv4Interface("192.168.1.7/24")])

    def plug_into(router, flags="0x2"):
        (tmp_path / "route").write_text(f"Iface Destination Gateway\nwlan0 00000000 {GATEWAY} 0003\n")
        (tmp_path / "arp").write_text(f"IP address\n192.168.1.1 0x1 {flags} {router} * wlan0\n")

    return plug_into


def test_the_same_subnet_behind_another_router_is_another_network(device, plug_into):
    plug_into("02:00:00:00:00:01")
    home = device.approve_network()
    assert home == "192.168.1.0/24 with router 02:00:00:00:00:01"
    assert list(networks.attached("0.0.0.0")) == [home]
    plug_into("02:00:00:00:00:02")
    assert home not in networks.attached("0.0.0.0")


def test_a_network_whose_router_is_unknown_cannot_be_approved(device, plug_into):
    plug_into("00:00:00:00:00:00", flags="0x0")
    with pytest.raises(InputError, match="there is none"):
        device.approve_network()


def test_the_commands(device, plug_into):
    def run(*words):
        return CliRunner().invoke(main, ["--home", str(device.home), "circles", *words])

    plug_into("02:00:00:00:00:01")
    assert "Smallest circle: 32" in run().output
    assert "up to 3 members" in run("minimum", "12").output
    assert "from 3 to 128" in run("minimum", "2").output
    assert "not a subnet" in run("approve", "kitchen").output
    assert "name one network" in run("approve", "10.0.0.0/8").output
    assert run("approve").exit_code == run("approve", "127.0.0.1").exit_code == 0
    assert "not approved" in run("withdraw", "10.0.0.0/8").output
    run("withdraw", "192.168.1.0/24")
    assert '"minimum":12,"networks":["127.0.0.0/8"]' in run("--json").output
    assert "none" in run("withdraw").output
