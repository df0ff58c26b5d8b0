"""How members and their coordinator introduce themselves to each other."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from deckg.errors import InputError
from deckg.protocol.private_sum.messages import Key
from deckg_server.federation.inputs.plan import Plan


class Card(Struct, frozen=True):
    """A member's name and public keys."""

    format: Literal[1]
    name: Annotated[str, Meta(min_length=1, max_length=100)]
    key: Key  # signs its part in each private sum
    node_key: str  # authenticates its SuperNode; PEM


class Invitation(Struct, frozen=True):
    """The plan, and how to reach its coordinator."""

    plan: Plan
    address: str
    certificate: str  # PEM
    node_keys: dict[str, str]


def host_and_port(address: str) -> tuple[str, int]:
    try:
        parts = urlsplit(f"//{address}")
        if parts.hostname and parts.port and parts.netloc == address and address.isascii():
            return parts.hostname, parts.port
    except ValueError:
        pass
    raise InputError(f"{address!r} is not an address such as federation.example.org:9092")
