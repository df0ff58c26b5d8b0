"""Tell one local network from another. Half the world's are 192.168.1.0/24, so the router counts too."""

import sys
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path

from deckg.errors import InputError
from deckg.net.mdns import LOOPBACK, interfaces

_TABLES = Path("/proc/net")
_COMPLETE = 0x2  # the flag of an ARP entry whose hardware address is known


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


def _name(network: IPv4Network) -> str | None:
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
