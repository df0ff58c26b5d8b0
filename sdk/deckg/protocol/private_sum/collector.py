"""The collector's side of a private sum."""

from collections.abc import Container, Iterator, MutableMapping
from functools import cached_property
from typing import Literal, Self

import numpy as np
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from msgspec import Struct

from deckg import wire
from deckg.arrays import Ints
from deckg.errors import ProtocolError, StoreError
from deckg.protocol.private_sum import masks, shamir
from deckg.protocol.private_sum.messages import (
    MAX_MEMBERS,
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


class _Head(Struct, frozen=True):
    version: Literal[1]
    context: Context
    step: Step


class Collector:
    """Gathers each step's answers, closes the step when told to, and in the end removes the masks.

    All state lives in `records`, a few entries of which change with each answer. Hand in a mapping that
    is backed by a database to make it durable piece by piece, or store `to_bytes()` whole.
    Masked inputs are added up as they arrive, so memory holds one vector, whatever the circle's size.
    """

    def __init__(self, context: Context, records: MutableMapping[str, bytes] | None = None) -> None:
        self.context = context
        self._records = {} if records is None else records
        if "head" not in self._records:
            self._enter(Step.ADVERTISE)
        elif _read_head(self._records).context != context:
            raise StoreError("the stored round is a different sum")

    def to_bytes(self) -> bytes:
        return wire.encode(dict(self._records))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        try:
            records = wire.decode(data, dict[str, bytes])
        except ProtocolError as error:
            raise StoreError(f"cannot read a collector's stored round: {error}") from error
        return cls(_read_head(records).context, records)

    @property
    def step(self) -> Step:
        """The step that is open."""
        return _read_head(self._records).step

    def answered(self, step: Step) -> list[bytes]:
        """The members whose answer to `step` was taken, in roster order."""
        prefix = _name("signature", step, b"")
        return sorted(bytes.fromhex(name[len(prefix) :]) for name in self._records if name.startswith(prefix))

    def waiting_for(self) -> list[bytes]:
        """Who may still answer the open step; anyone may advertise, so that step lists nobody."""
        step = self.step
        if step in (Step.ADVERTISE, Step.DONE):
            return []
        return sorted(set(self.answered(step.entry)) - set(self.answered(step)))

    @property
    def ready(self) -> bool:
        """Whether waiting longer gains nothing: all have answered or, after the mask step, a threshold."""
        step = self.step
        if step in (Step.CONFIRM, Step.UNMASK):
            return len(self.answered(step)) >= self._circle.threshold
        return step in (Step.SHARE, Step.MASK) and not self.waiting_for()

    def question(self, member: bytes) -> bytes:
        """What `member` needs in order to answer the open step."""
        step = self.step
        if step in (Step.ADVERTISE, Step.DONE):
            return b""
        self._check_turn(step, member)
        if step is Step.SHARE:
            return self._records["roster"]
        if step is Step.MASK:
            start, senders = self._circle.indices[member] * SEALED_BYTES, self.answered(Step.SHARE)
            sealed = (self._get("body", Step.SHARE, other)[start : start + SEALED_BYTES] for other in senders)
            return wire.encode(Delivery(tuple(senders), b"".join(sealed)))
        return wire.encode(self._survivors if step is Step.CONFIRM else self.proof())

    def receive(self, data: bytes, trusted: Container[bytes] | None = None) -> None:
        """Take one answer, from one of `trusted` if given. Repeats and refusals change nothing."""
        answer = wire.decode(data, Answer)
        step, member = answer.step, answer.member
        if trusted is not None and member not in trusted:
            raise ProtocolError("the answer is from a member that we do not trust")
        if earlier := self._records.get(_name("signature", step, member)):
            if earlier != answer.signature:
                raise ProtocolError(f"a second, different answer to the {step.name.lower()} step")
            return
        if step is not self.step or step is Step.DONE:
            raise ProtocolError(f"the {step.name.lower()} step is not open")
        if step is Step.ADVERTISE:
            self._check_advert(answer)
        else:
            self._check_turn(step, member)
            self._check_body(answer)
            answer.verify(self._circle.scope)
        if step is Step.MASK:
            total = np.frombuffer(answer.body, self.context.dtype)
            if so_far := self._records.get("masked"):
                total = total + np.frombuffer(so_far, self.context.dtype)
            self._records["masked"] = total.astype(self.context.dtype, copy=False).tobytes()
        elif step is not Step.CONFIRM:
            self._records[_name("body", step, member)] = answer.body
        self._records[_name("signature", step, member)] = answer.signature

    def advance(self) -> None:
        """Close the open step; whoever has not answered has dropped out. With too few, nothing changes."""
        step = self.step
        if step is Step.DONE:
            raise ProtocolError("the sum is finished")
        members = self.answered(step)
        needed = MIN_MEMBERS if step is Step.ADVERTISE else self._circle.threshold
        require(members, needed, f"answered the {step.name.lower()} step")
        if step is Step.ADVERTISE:
            adverts = (
                Answer(step, member, self._get("body", step, member), self._get("signature", step, member))
                for member in members
            )
            self._records["roster"] = wire.encode(Roster(tuple(adverts)))
        elif step is Step.UNMASK:
            self._records["total"] = self._unmask(members[:needed]).tobytes()
            del self._records["masked"]
        if step is not Step.SHARE:  # the shares are handed out during the mask step
            for name in [name for name in self._records if name.startswith("body/")]:
                del self._records[name]
        self._enter(Step(step + 1))

    def proof(self) -> Proof:
        """The survivor list with a threshold of signatures."""
        if self.step < Step.UNMASK:
            raise ProtocolError("the survivor list is not confirmed yet")
        signers = self.answered(Step.CONFIRM)[: self._circle.threshold]
        return Proof(self._survivors, {key: self._get("signature", Step.CONFIRM, key) for key in signers})

    def total(self) -> Ints:
        """The survivors' sum (length,), as signed integers of the context's width. Read-only."""
        if self.step is not Step.DONE:
            raise ProtocolError("the sum is not finished")
        return np.frombuffer(self._records["total"], f"<i{self.context.bits // 8}")

    def _check_turn(self, step: Step, member: bytes) -> None:
        if _name("signature", step.entry, member) not in self._records:
            raise ProtocolError("this member is not in the round, or has dropped out of it")

    def _check_advert(self, answer: Answer) -> None:
        if len(self.answered(Step.ADVERTISE)) >= MAX_MEMBERS:
            raise ProtocolError(f"the circle is full at {MAX_MEMBERS} members")
        check_advert(self.context, answer)

    def _check_body(self, answer: Answer) -> None:
        if answer.step is Step.CONFIRM:
            if answer.body != digest(self._survivors):
                raise ProtocolError("the member confirmed a different survivor list")
            return
        if answer.step is Step.SHARE:
            expected = self._circle.size * SEALED_BYTES
        elif answer.step is Step.MASK:
            expected = self.context.vector_bytes
        else:
            expected = len(self.answered(Step.SHARE)) * shamir.SHARE_BYTES
        if len(answer.body) != expected:
            raise ProtocolError(f"the answer holds {len(answer.body)} bytes, not {expected}")

    def _unmask(self, holders: list[bytes]) -> Ints:
        circle, survivors = self._circle, self._survivors
        shares = np.stack([np.frombuffer(self._get("body", Step.UNMASK, h), shamir.ELEMENT) for h in holders])
        rows = shamir.combine([circle.indices[h] for h in holders], shares).reshape(-1, shamir.ELEMENTS)
        secrets = {
            key: row.tobytes() for key, row in zip(survivors.members + survivors.dropped, rows, strict=True)
        }
        if any(
            masks.commitment(secrets[key]) != circle.adverts[key].commitment for key in survivors.members
        ) or any(masks.public_half(secrets[key]) != circle.adverts[key].mask for key in survivors.dropped):
            raise ProtocolError("a member dealt or revealed a false share")
        total = np.frombuffer(self._records["masked"], self.context.dtype).copy()
        masks.apply_masks(
            total, (masks.self_mask(secrets[key], circle.scope, add=False) for key in survivors.members)
        )
        for key in survivors.dropped:
            masks.apply_masks(total, self._missing_masks(key, masks.exchange_key(secrets[key])))
        return total

    def _missing_masks(self, dropped: bytes, own: X25519PrivateKey) -> Iterator[masks.Mask]:
        """The masks that a drop-out would have sent to cancel the survivors'."""
        circle = self._circle
        for other in self._survivors.members:
            yield masks.pair_mask(own, circle.adverts[other].mask, circle.scope, first=dropped < other)

    def _enter(self, step: Step) -> None:
        self._records["head"] = wire.encode(_Head(1, self.context, step))

    def _get(self, part: str, step: Step, member: bytes) -> bytes:
        return self._records[_name(part, step, member)]

    @cached_property
    def _circle(self) -> Circle:
        return Circle(self.context, wire.decode(self._records["roster"], Roster))

    @cached_property
    def _survivors(self) -> Survivors:
        return self._circle.survivors(self.answered(Step.SHARE), self.answered(Step.MASK))


def check_advert(context: Context, answer: Answer) -> None:
    """Refuse an advert that would make the other members refuse the roster."""
    advert = wire.decode(answer.body, Advert)
    answer.verify(digest(context))
    for key in (advert.channel, advert.mask):
        masks.agree(X25519PrivateKey.generate(), key)


def _name(part: str, step: Step, member: bytes) -> str:
    return f"{part}/{step.value}/{member.hex()}"


def _read_head(records: MutableMapping[str, bytes]) -> _Head:
    try:
        return wire.decode(records.get("head", b""), _Head)
    except ProtocolError as error:
        raise StoreError(f"cannot read a collector's stored round: {error}") from error
