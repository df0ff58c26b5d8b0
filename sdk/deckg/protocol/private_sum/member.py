"""One member's side of a private sum."""

import secrets
from collections.abc import Container
from functools import cached_property
from typing import Literal, Self

import numpy as np
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from msgspec import Struct

from deckg import wire
from deckg.arrays import Ints
from deckg.errors import InputError, PrivacyError, ProtocolError, StoreError
from deckg.protocol.private_sum import masks, shamir
from deckg.protocol.private_sum.messages import (
    MIN_MEMBERS,
    SEALED_BYTES,
    Advert,
    Answer,
    Circle,
    Context,
    Delivery,
    Proof,
    Roster,
    Step,
    Survivors,
    digest,
    require,
)
from deckg.protocol.private_sum.shamir import SHARE_BYTES

_NONCE = bytes(12)  # each key seals one message


class _State(Struct):
    version: Literal[1]
    context: Context
    minimum: int
    secret: bytes
    roster: Roster | None = None
    held: dict[bytes, bytes] = {}
    """For each member that shared: our share of its mask key, then our share of its seed."""
    masked: bytes | None = None
    """The signature on our masked input."""
    survivors: Survivors | None = None


class Member:
    """Answers a collector's five questions, and refuses any that could expose its input.

    Store `to_bytes()` durably after each step and before sending the answer. Asked the same again, a
    member gives the same answer; asked something else at a step that it has answered, it refuses.
    A refusal changes nothing.
    """

    def __init__(self, context: Context, identity: Ed25519PrivateKey, *, minimum: int = MIN_MEMBERS) -> None:
        self._identity = identity
        self._state = _State(1, context, max(minimum, MIN_MEMBERS), secrets.token_bytes(32))
        self.key = identity.public_key().public_bytes_raw()

    def to_bytes(self) -> bytes:
        """The whole state, but for the identity. It is as secret as the input."""
        return wire.encode(self._state)

    @classmethod
    def from_bytes(cls, data: bytes, identity: Ed25519PrivateKey) -> Self:
        try:
            state = wire.decode(data, _State)
        except ProtocolError as error:
            raise StoreError(f"cannot read a member's stored round: {error}") from error
        member = cls(state.context, identity)
        member._state = state
        return member

    @property
    def context(self) -> Context:
        return self._state.context

    @property
    def size(self) -> int:
        """How many are on the roster; known from the share step on."""
        return self._circle.size

    @property
    def scope(self) -> bytes:
        """Names the round: a digest of the context and the roster. Known from the share step on."""
        return self._circle.scope

    def answer(
        self, step: Step, question: bytes, trusted: Container[bytes], vector: Ints | None = None
    ) -> bytes:
        """Any step by name. Only the share step reads `trusted`, and only the mask step `vector`."""
        match step:
            case Step.ADVERTISE:
                return self.advertise()
            case Step.SHARE:
                return self.share(question, trusted)
            case Step.MASK if vector is not None:
                return self.mask(question, vector)
            case Step.CONFIRM:
                return self.confirm(question)
            case Step.UNMASK:
                return self.unmask(question)
        raise ProtocolError(f"there is nothing to send at the {step.name.lower()} step")

    def advertise(self) -> bytes:
        """Fresh public keys for this round."""
        return wire.encode(self._advert())

    def share(self, question: bytes, trusted: Container[bytes]) -> bytes:
        """Accept a roster of `trusted` members, and seal a share of both secrets for each of them."""
        circle = Circle(self.context, wire.decode(question, Roster))
        if self._state.roster not in (None, circle.roster):
            raise ProtocolError("the collector sent a second, different roster")
        self._check_roster(circle, trusted)
        shares = shamir.split(self._polynomials(circle.threshold), circle.size)
        sealed = b"".join(
            self._channel(circle, self.key, other).encrypt(_NONCE, shares[index].tobytes(), None)
            for other, index in circle.indices.items()
        )
        self._state.roster = circle.roster
        return wire.encode(Answer.signed(self._identity, circle.scope, Step.SHARE, sealed))

    def mask(self, question: bytes, vector: Ints) -> bytes:
        """`vector` (length,), modulo 2 ** bits, under a self mask and a mask for each member that shared.

        A repeat must bring the same vector, so store the answer if the vector holds fresh noise.
        """
        circle, context = self._circle, self.context
        if vector.shape != (context.length,) or vector.dtype.kind not in "biu":
            raise InputError(f"the sum takes {context.length} integers, not {vector.shape} of {vector.dtype}")
        held = self._open(wire.decode(question, Delivery))
        if self._state.held not in ({}, held):
            raise ProtocolError("the collector sent a second, different set of shares")
        mask_secret, seed = self._secrets
        own = masks.exchange_key(mask_secret)
        pairs = [
            masks.pair_mask(own, circle.adverts[other].mask, circle.scope, first=self.key < other)
            for other in held
            if other != self.key
        ]
        masked = vector.astype(context.dtype)
        masks.apply_masks(masked, [masks.self_mask(seed, circle.scope, add=True), *pairs])
        answer = Answer.signed(self._identity, circle.scope, Step.MASK, masked.tobytes())
        if self._state.masked not in (None, answer.signature):
            raise PrivacyError(
                "a second input under the same masks would expose its difference from the first"
            )
        self._state.held, self._state.masked = held, answer.signature
        return wire.encode(answer)

    def confirm(self, question: bytes) -> bytes:
        """Sign the list of members whose inputs arrived. A member signs one list a round."""
        survivors = wire.decode(question, Survivors)
        self._accept(survivors)
        return wire.encode(Answer.signed(self._identity, survivors.scope, Step.CONFIRM, digest(survivors)))

    def unmask(self, question: bytes) -> bytes:
        """Reveal our share of each survivor's seed and of each drop-out's mask key, never both for one.

        A member that missed the confirm step can still answer, as no two lists can both be proved.
        """
        proof = wire.decode(question, Proof)
        proof.verify()
        survivors, held = proof.survivors, self._state.held
        self._accept(survivors)
        seeds = [held[member][SHARE_BYTES:] for member in survivors.members]
        keys = [held[member][:SHARE_BYTES] for member in survivors.dropped]
        return wire.encode(
            Answer.signed(self._identity, survivors.scope, Step.UNMASK, b"".join(seeds + keys))
        )

    def _check_roster(self, circle: Circle, trusted: Container[bytes]) -> None:
        adverts = circle.roster.adverts
        members = [advert.member for advert in adverts]
        if members != sorted(set(members)):
            raise ProtocolError("the roster repeats a member or is out of order")
        if circle.size < self._state.minimum:
            raise ProtocolError(f"a circle of {circle.size} is below our minimum of {self._state.minimum}")
        if self._advert() not in adverts:
            raise ProtocolError("the roster lacks our own keys")
        if any(member not in trusted for member in members if member != self.key):
            raise ProtocolError("the roster names a member that we do not trust")
        scope = digest(self.context)
        for advert in adverts:
            advert.verify(scope)

    def _open(self, delivery: Delivery) -> dict[bytes, bytes]:
        circle, senders = self._circle, delivery.senders
        if list(senders) != sorted(circle.indices.keys() & senders) or self.key not in senders:
            raise ProtocolError("the shares must come from distinct members of the roster, us among them")
        require(senders, circle.threshold, "shared their keys")
        held = {}
        for index, sender in enumerate(senders):
            sealed = delivery.sealed[index * SEALED_BYTES : (index + 1) * SEALED_BYTES]
            try:
                held[sender] = self._channel(circle, sender, self.key).decrypt(_NONCE, sealed, None)
            except InvalidTag as error:
                raise ProtocolError("a share was altered, or sealed for another member or roster") from error
        return held

    def _accept(self, survivors: Survivors) -> None:
        if self._state.masked is None:
            raise ProtocolError("a survivor list came before our masked input was sent")
        if self._state.survivors not in (None, survivors):
            raise ProtocolError("the collector sent a second, different survivor list")
        if survivors != self._circle.survivors(list(self._state.held), survivors.members):
            raise ProtocolError("the survivor list does not match the members that shared with us")
        if self.key not in survivors.members:
            raise ProtocolError("the survivor list calls us a drop-out")
        require(survivors.members, self._circle.threshold, "sent an input")
        self._state.survivors = survivors

    @cached_property
    def _circle(self) -> Circle:
        if self._state.roster is None:
            raise ProtocolError("the collector has not sent the roster yet")
        return Circle(self.context, self._state.roster)

    def _polynomials(self, terms: int) -> Ints:
        """Coefficients (terms, 2, 16) that share the mask key and the seed, which are the first row."""
        stream = masks.stream(masks.derive(self._state.secret, "polynomials"))
        words = np.frombuffer(stream.update(bytes(terms * 2 * shamir.ELEMENTS * 8)), "<u8")
        return np.asarray(words % shamir.PRIME, shamir.ELEMENT).reshape(terms, 2, shamir.ELEMENTS)

    @property
    def _secrets(self) -> tuple[bytes, bytes]:
        mask_secret, seed = self._polynomials(1)[0]
        return mask_secret.tobytes(), seed.tobytes()

    @cached_property
    def _channel_key(self) -> X25519PrivateKey:
        return masks.exchange_key(self._state.secret)

    def _channel(self, circle: Circle, sender: bytes, recipient: bytes) -> ChaCha20Poly1305:
        other = recipient if sender == self.key else sender
        shared = masks.agree(self._channel_key, circle.adverts[other].channel)
        return ChaCha20Poly1305(masks.derive(shared, "channel", circle.scope + sender + recipient))

    def _advert(self) -> Answer:
        mask_secret, seed = self._secrets
        advert = Advert(
            masks.public_half(self._state.secret), masks.public_half(mask_secret), masks.commitment(seed)
        )
        return Answer.signed(self._identity, digest(self.context), Step.ADVERTISE, wire.encode(advert))
