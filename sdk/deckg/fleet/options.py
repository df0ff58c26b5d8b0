"""How a device goes online."""

import ipaddress
import math
from dataclasses import dataclass, field, fields

from deckg.errors import InputError
from deckg.protocol.link import Address
from deckg.protocol.schedule import Schedule


@dataclass(frozen=True)
class Options:
    """Each field but `schedule` is a flag of `deckg run`. Intervals are in seconds."""

    host: str = "0.0.0.0"
    """The IPv4 address to listen on. With 127.0.0.1, mDNS stays on loopback too."""
    port: int = 0
    """0 takes a free port, which differs from run to run and from network to network."""
    peers: tuple[str, ...] = ()
    """HOST:PORT of devices that mDNS does not find."""
    mdns: bool = True
    peer_interval: float = 20
    """Between looks at peers and at the network interfaces."""
    exchange_interval: float = 60
    """Between requests for paired devices' gradients."""
    refine_interval: float = 10
    """Between checks for something new from outside. Every 60th refines in any case."""
    server_interval: float = 900
    """Between questions to the server about packs and revocations."""
    sync_interval: float = 3600
    """From joining to the first automatic sync. Later ones come ever more slowly."""
    schedule: Schedule = field(default_factory=Schedule)
    """When circles form and their steps close."""

    def __post_init__(self) -> None:
        check_listening(self.host, self.port)
        if isinstance(self.peers, str):
            raise InputError(f"peers must be a list of addresses, such as [{self.peers!r}]")
        for peer in self.peers:
            Address.parse(peer)
        for name in (option.name for option in fields(self) if option.name.endswith("_interval")):
            if not isinstance(seconds := getattr(self, name), int | float) or not 0 < seconds < math.inf:
                raise InputError(f"the {name.replace('_', ' ')} must be a number of seconds above 0")


def check_listening(host: str, port: int) -> None:
    try:
        ipaddress.IPv4Address(host)
    except ValueError:
        raise InputError(f"the host must be an IPv4 address such as 0.0.0.0, not {host!r}") from None
    if not isinstance(port, int) or not 0 <= port <= 65535:
        raise InputError(f"the port must be a number from 0 to 65535, not {port!r}")
