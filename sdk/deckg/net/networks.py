"""The local networks that this machine is on, and how to tell one from another."""

import re
import sys
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Interface, IPv4Network
from pathlib import Path

import ifaddr

from deckg.errors import InputError

LOOPBACK = IPv4Interface("127.0.0.1/8")

_TABLES = Path("/proc/net")
_COMPLETE = 0x2  # the flag of an ARP entry whose hardware address is known
# What container engines and hypervisors call the networks that they make inside a machine.
_INNER = re.compile(
    r"docker|br-[0-9a-f]{12}|veth|podman|cni|flannel|cali|kube|lx[cd]br|incusbr|virbr|vmnet|vboxnet"
)


def interfaces(host: str) -> list[IPv4Interface]:
    """Where a listener on `host` can be reached, the likeliest way for other machines first.

    Tunnels are left out, since their addresses are stable. So are containers' networks, unless alone.
    """
    wanted = IPv4Address(host)
    if wanted.is_loopback:
        return [IPv4Interface(f"{host}/8")]
    names = {
        IPv4Interface(f"{ip.ip}/{ip.network_prefix}"): adapter.name
        for adapter in ifaddr.get_adapters()
        for ip in adapter.ips
        if ip.is_IPv4
    }
    if not wanted.is_unspecified:
        return [interface for interface in names if interface.ip == wanted]
    ways_out = _default_routes()

    def unlikeliness(interface: IPv4Interface) -> tuple[object, ...]:
        name = names[interface].partition(":")[0]
        route = ways_out.index(name) if name in ways_out else len(ways_out)
        made_here = interface.ip == interface.network[1]  # whoever makes a network takes its first address
        return route, interface.is_link_local, made_here, interface

    local = sorted((i for i in names if not i.is_loopback and i.network.prefixlen < 32), key=unlikeliness)
    outer = [i for i in local if names[i] in ways_out or not _INNER.match(names[i])]
    return outer or local or [LOOPBACK]


def nearest(hosts: Iterable[str], on: list[IPv4Interface]) -> list[str]:
    """Those of `hosts` that are on these interfaces' networks, in the interfaces' order."""
    hosts = list(hosts)
    return list(dict.fromkeys(host for one in on for host in hosts if IPv4Address(host) in one.network))


def attached(host: str) -> dict[str, IPv4Network]:
    """The networks that a listener on `host` is on, by name. One that cannot be identified is left out."""
    names = ((_name(interface.network), interface.network) for interface in interfaces(host))
    return {name: network for name, network in names if name}


def holds(networks: Iterable[IPv4Network], host: str) -> bool:
    try:
        return any(IPv4Address(host) in network for network in networks)
    except ValueError:  # a static peer that is given by name could be anywhere
        return False


def choose(subnet: str | None) -> str:
    """The name of the attached network that is or contains `subnet`, or else of the only one."""
    found = attached("0.0.0.0")
    if subnet is not None:
        try:
            wanted = IPv4Network(subnet.partition(" ")[0], strict=False)
        except ValueError:
            raise InputError(f"{subnet!r} is not a subnet such as 192.168.1.0/24") from None
        every = found | {str(LOOPBACK.network): LOOPBACK.network}
        matches = [name for name, network in every.items() if wanted.subnet_of(network)]
    else:
        matches = list(found)
    if len(matches) != 1:
        raise InputError(
            f"name one network that this device is on and can identify: {', '.join(found) or 'there is none'}"
        )
    return matches[0]


def _default_routes() -> list[str]:
    """The adapters through which the rest of the world is reached. Linux lists the preferred one first."""
    try:
        return [row[0] for row in _table("route") if row[1] == row[7] == "00000000"]
    except OSError:  # not Linux
        return []


def _name(network: IPv4Network) -> str | None:
    """Half the world's networks are 192.168.1.0/24, so the router counts too."""
    if network.is_loopback:
        return str(network)
    try:
        gateways = [IPv4Address(int(row[2], 16).to_bytes(4, sys.byteorder)) for row in _table("route")]
        hardware = {IPv4Address(row[0]): row[3] for row in _table("arp") if int(row[2], 16) & _COMPLETE}
    except OSError:  # not Linux
        return None
    router = min((gateway for gateway in gateways if gateway in network), default=None)
    if router is None:
        return f"{network} with no router"
    return f"{network} with router {hardware[router]}" if router in hardware else None


def _table(name: str) -> list[list[str]]:
    return [line.split() for line in (_TABLES / name).read_text().splitlines()[1:]]
