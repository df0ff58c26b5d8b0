"""The devices that the operator has shut out. The list is signed, so anyone may pass it on."""

from collections.abc import Iterable
from typing import Annotated, Self

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta, Struct

from deckg.protocol import wire

MAX_REVOKED = 100_000
MAX_LIST_BYTES = 16 * MAX_REVOKED

_PURPOSE = "revocation list"


class Revocations(Struct, frozen=True):
    """Version 0 is the empty list that everyone starts with."""

    version: int = 0
    names: Annotated[tuple[str, ...], Meta(max_length=MAX_REVOKED)] = ()
    signature: bytes = b""

    @classmethod
    def signed(cls, city: Ed25519PrivateKey, version: int, names: Iterable[str]) -> Self:
        ordered = tuple(sorted(names))
        return cls(version, ordered, wire.sign(city, _PURPOSE, wire.encode((version, ordered))))

    def verify(self, city_key: bytes) -> None:
        if self != Revocations():
            wire.verify(city_key, _PURPOSE, wire.encode((self.version, self.names)), self.signature)
