"""What a device keeps about its place in the fleet. Nothing here touches the network."""

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Struct

from deckg.errors import InputError, NotReadyError, PackError
from deckg.home import Home
from deckg.model import Model
from deckg.peers.circles.shelf import Shelf
from deckg.protocol.calls import Versions
from deckg.protocol.link import Address
from deckg.protocol.revocations import Revocations
from deckg.protocol.tally import KEPT

MAX_PAIRINGS = 16


class Membership(Struct, frozen=True):
    name: str
    secret: bytes  # the device's Ed25519 key
    certificate: bytes
    authority: bytes  # the city's root certificate
    city_key: bytes
    fleet_key: bytes
    server: Address  # as the link gave it
    since: float

    @property
    def key(self) -> Ed25519PrivateKey:
        return Ed25519PrivateKey.from_private_bytes(self.secret)


class Synced(Struct, frozen=True):
    """The outcome of the latest sync."""

    count: int = 0
    at: float | None = None
    geographic: tuple[str, ...] = ()  # the names of the neighbours
    semantic: tuple[str, ...] = ()


def membership(home: Home) -> Membership | None:
    return home.store.get("membership", Membership)


def joined(home: Home) -> Membership:
    if (member := membership(home)) is None:
        raise NotReadyError("this device has not joined a city; run `deckg join LINK`")
    return member


def server_address(home: Home, member: Membership) -> Address:
    """Where the server last answered."""
    return home.store.get("server", Address) or member.server


def synced(home: Home) -> Synced:
    return home.store.get("synced", Synced) or Synced()


def revocations(home: Home) -> Revocations:
    return home.store.get("revocations", Revocations) or Revocations()


def is_revoked(home: Home) -> bool:
    """Whether the server has said so. The list of revocations does not reach those who are on it."""
    return bool(home.store.get("revoked", bool))


def versions(home: Home) -> Versions:
    """A missing or damaged pack is version 0, so that the next server or peer replaces it."""
    try:
        pack = home.pack().version
    except (NotReadyError, PackError):
        pack = 0
    return Versions(pack, revocations(home).version)


def take_revocations(home: Home, model: Model, offered: Revocations) -> Revocations:
    """Keep and return the newer of `offered` and the stored list. The revoked lose pairings and tallies."""
    city_key = joined(home).city_key
    offered.verify(city_key)
    with home.store.transaction():
        if offered.version <= (held := revocations(home)).version:
            return held
        home.store.set("revocations", offered)
        for name in pairings(home).keys() & offered.names:
            end_pairing(home, model, name)
        if Shelf(home.store, city_key, KEPT).purge(offered):
            model.unlearn()
        return offered


def pairings(home: Home) -> dict[str, bytes]:
    """The id of each pairing in force, by the peer's name."""
    return dict(home.store.query("SELECT peer, id FROM pairings WHERE NOT ended ORDER BY peer"))


def check_room(home: Home) -> None:
    if len(pairings(home)) >= MAX_PAIRINGS:
        raise InputError(f"a device pairs with at most {MAX_PAIRINGS} others; unpair one first")


def begin_pairing(home: Home, name: str, pairing: bytes) -> None:
    with home.store.transaction() as db:
        db.execute("REPLACE INTO pairings VALUES (?, ?, 0)", [name, pairing])


def end_pairing(home: Home, model: Model, name: str) -> None:
    """Drop the peer's gradient, and with it all that was learned."""
    with home.store.transaction() as db:
        if name not in (current := pairings(home)):
            raise InputError(f"no paired device is named {name!r}; paired: {', '.join(current) or 'none'}")
        db.execute("UPDATE pairings SET ended = 1 WHERE peer = ?", [name])
        db.execute("DELETE FROM gradients WHERE peer = ?", [name])
        model.unlearn()
