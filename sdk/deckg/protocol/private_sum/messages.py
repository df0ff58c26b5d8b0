"""What members and the collector say to each other, and the checks that both sides make."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Annotated, Literal, Self

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec import Meta, Struct

from deckg import wire
from deckg.errors import InputError, ProtocolError
from deckg.protocol.private_sum.shamir import SHARE_BYTES

MIN_MEMBERS = 3
MAX_MEMBERS = 512
MAX_VECTOR_BYTES = 1 << 31
SEALED_BYTES = 2 * SHARE_BYTES + 16  # a share of the mask key, one of the seed, and Poly1305's tag

Key = Annotated[bytes, Meta(min_length=32, max_length=32)]
Members = Annotated[tuple[Key, ...], Meta(max_length=MAX_MEMBERS)]


def threshold(size: int) -> int:
    """How many of a circle must stay to the end: two thirds, rounded up."""
    return -(-2 * size // 3)


def colluders(size: int) -> int:
    """How many of a circle may side with a lying collector: fewer than a third."""
    return -(-size // 3) - 1


def digest(*parts: object) -> bytes:
    return hashlib.sha256(wire.encode(parts)).digest()


class Step(IntEnum):
    ADVERTISE = 0
    SHARE = 1
    MASK = 2
    CONFIRM = 3
    UNMASK = 4
    DONE = 5

    @property
    def entry(self) -> "Step":
        """The step that a member must have answered in order to answer this one."""
        return Step(min(self - 1, Step.MASK))


class Context(Struct, frozen=True, array_like=True):
    """What is being summed. Every signature and key of a round is bound to it."""

    round_id: Annotated[bytes, Meta(max_length=128)]
    purpose: Annotated[str, Meta(max_length=256)]
    length: int
    bits: Literal[8, 16, 32, 64] = 32
    """The modulus is 2 ** bits."""
    everyone: bool = False
    """Whether the threshold is the whole roster, and not two thirds of it."""

    def __post_init__(self) -> None:
        if self.bits not in (8, 16, 32, 64):
            raise InputError(f"a sum's entries have 8, 16, 32 or 64 bits, not {self.bits}")
        if not 0 < self.vector_bytes <= MAX_VECTOR_BYTES:
            raise InputError(f"a sum's vector takes from one entry to 2 GiB, not {self.length} entries")

    @property
    def dtype(self) -> np.dtype[np.unsignedinteger]:
        return np.dtype(f"<u{self.bits // 8}")

    @property
    def vector_bytes(self) -> int:
        return self.length * self.bits // 8

    def threshold(self, size: int) -> int:
        return size if self.everyone else threshold(size)


class Answer(Struct, frozen=True, array_like=True):
    """A member's signed message at one step."""

    step: Step
    member: Key
    body: bytes
    signature: bytes

    @classmethod
    def signed(cls, identity: Ed25519PrivateKey, scope: bytes, step: Step, body: bytes) -> Self:
        signature = wire.sign(identity, *_signed_part(scope, step, body))
        return cls(step, identity.public_key().public_bytes_raw(), body, signature)

    def verify(self, scope: bytes) -> None:
        wire.verify(self.member, *_signed_part(scope, self.step, self.body), self.signature)


def _signed_part(scope: bytes, step: Step, body: bytes) -> tuple[str, bytes]:
    return f"{step.name.lower()} step of the sum", scope + hashlib.sha256(body).digest()


class Advert(Struct, frozen=True, array_like=True):
    """A member's public keys for one round, and a commitment to the seed of its self mask."""

    channel: Key
    mask: Key
    commitment: Key


class Roster(Struct, frozen=True, array_like=True):
    """The share step's question: the members' signed adverts, ordered by member."""

    adverts: Annotated[tuple[Answer, ...], Meta(max_length=MAX_MEMBERS)]


class Delivery(Struct, frozen=True, array_like=True):
    """The mask step's question: who shared, and what each of them sealed for this member."""

    senders: Members
    sealed: bytes


class Survivors(Struct, frozen=True, array_like=True):
    """The confirm step's question: whose inputs are in the total, and who shared but sent none."""

    context: Context
    scope: Key
    size: int
    members: Members
    dropped: Members


class Proof(Struct, frozen=True, array_like=True):
    """The unmask step's question. It also shows anyone else that the circle took place."""

    survivors: Survivors
    signatures: Annotated[dict[Key, bytes], Meta(max_length=MAX_MEMBERS)]

    def verify(self) -> None:
        """Check that a threshold of the survivors signed this very list. The caller vouches for the keys."""
        listed = self.survivors
        if not MIN_MEMBERS <= listed.size <= MAX_MEMBERS:
            raise ProtocolError(f"a circle of {listed.size} is not possible")
        if not self.signatures.keys() <= set(listed.members):
            raise ProtocolError("the survivor list is signed by someone who is not on it")
        require(self.signatures, listed.context.threshold(listed.size), "signed the survivor list")
        body = digest(listed)
        for member, signature in self.signatures.items():
            Answer(Step.CONFIRM, member, body, signature).verify(listed.scope)


@dataclass(frozen=True)
class Circle:
    """A context and its roster: what members must agree on before they share anything."""

    context: Context
    roster: Roster

    @cached_property
    def adverts(self) -> dict[bytes, Advert]:
        return {answer.member: wire.decode(answer.body, Advert) for answer in self.roster.adverts}

    @cached_property
    def indices(self) -> dict[bytes, int]:
        return {answer.member: index for index, answer in enumerate(self.roster.adverts)}

    @cached_property
    def scope(self) -> bytes:
        return digest(self.context, self.threshold, self.roster)

    @property
    def size(self) -> int:
        return len(self.roster.adverts)

    @property
    def threshold(self) -> int:
        return self.context.threshold(self.size)

    def survivors(self, sharers: Sequence[bytes], members: Sequence[bytes]) -> Survivors:
        dropped = sorted(set(sharers) - set(members))
        return Survivors(
            self.context, self.scope, self.size, tuple(sorted(set(sharers) & set(members))), tuple(dropped)
        )


def require(members: Sequence[bytes] | dict[bytes, bytes], needed: int, deed: str) -> None:
    if len(members) < needed:
        raise ProtocolError(f"only {len(members)} members {deed}, and the sum needs {needed}")
