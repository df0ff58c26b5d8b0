"""What the owner asks of the online process: calls made with the device's own certificate."""

from dataclasses import dataclass

from deckg.protocol.calls import Call, Empty


@dataclass(frozen=True)
class Peer:
    name: str
    address: str | None  # None if it cannot be reached now
    paired: bool
    exchanged: bool  # this device holds its gradient
    neighbour: bool  # assigned by the server at the latest sync


@dataclass(frozen=True)
class PairingOffer:
    """What the other device's owner gives to `pair`."""

    name: str
    code: str


@dataclass(frozen=True)
class OfferState:
    open: bool
    taken_by: str | None


@dataclass(frozen=True)
class Addresses:
    by_name: dict[str, str]


LIVE_PEERS = Call("owner/peers", Empty, Addresses, reply_limit=1 << 20)
OFFER = Call("owner/offer", Empty, PairingOffer)
OFFER_STATE = Call("owner/offer-state", Empty, OfferState)
WITHDRAW = Call("owner/withdraw", Empty, Empty)
ACCEPT = Call("owner/accept", PairingOffer, Empty)
