"""A device's part in one round: what it keeps between steps, and how it answers each."""

import time
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from deckg.arrays import Ints, Keys, positions
from deckg.errors import PrivacyError, ProtocolError
from deckg.home import Home
from deckg.peers import membership
from deckg.peers.circles.choices import choices
from deckg.peers.circles.places import keep_places, kept_places
from deckg.peers.clock import start_of_wait
from deckg.protocol import certificates, circle, wire
from deckg.protocol.circle import CircleRequest, Turn
from deckg.protocol.counts import MAX_CIRCLE
from deckg.protocol.private_sum import Member, Step
from deckg.protocol.schedule import Pace
from deckg.store import Store

Kind = Literal["lan", "server"]


class Seat(Struct, frozen=True):
    collector: str  # a device's name, or "the server"
    pack_version: int
    minimum: int
    lineage: bytes  # the ledger's, when the seat was made
    state: bytes  # the private sum's, and secret
    step: Step  # the last that was answered
    since: float  # when that was
    members: int = 0  # on the roster, or signed up so far
    longest: float = 0  # that it has waited for a step

    @property
    def in_circle(self) -> bool:
        return self.step > Step.ADVERTISE


def stored_seat(store: Store, kind: Kind) -> Seat | None:
    rows = store.query("SELECT body FROM seats WHERE kind = ?", [kind])
    return wire.decode(rows[0][0], Seat) if rows else None


class Seating:
    """Keeps a device's one seat of a kind. Only the online process uses it, from one thread at a time."""

    def __init__(self, home: Home, kind: Kind) -> None:
        self._home, self._store, self._kind = home, home.store, kind
        self._membership = membership.joined(home)

    def current(self) -> Seat | None:
        seat = stored_seat(self._store, self._kind)
        if seat and seat.lineage != self._home.ledger.lineage():
            self.leave()  # another copy of this device may have answered from the same state
            return None
        return seat

    def fresh(self, collector: str, key: bytes, now: float) -> Seat:
        """With new secrets. It need not be stored until a collector has taken its advert."""
        pack, minimum = self._home.pack(), choices(self._store).minimum
        context = circle.circle_context(key, pack.version, len(pack.catalogue))
        state = Member(context, self._membership.key, minimum=minimum).to_bytes()
        return Seat(collector, pack.version, minimum, self._home.ledger.lineage(), state, Step.ADVERTISE, now)

    def is_outdated(self, seat: Seat) -> bool:
        return (seat.pack_version, seat.minimum) != (self._home.pack().version, choices(self._store).minimum)

    def is_overdue(self, seat: Seat, pace: Pace) -> bool:
        return pace.is_overdue(seat.step, self._waited(seat, time.time()))

    def pause(self, seat: Seat, pace: Pace) -> float:
        return pace.pause(self._waited(seat, time.time()), seat.longest)

    def request(self, seat: Seat, *, sign_up: bool, answer: bytes | None = None) -> CircleRequest:
        advert = self._member(seat).advertise()
        return CircleRequest(seat.pack_version, seat.minimum, advert, sign_up and not seat.in_circle, answer)

    def keep(self, seat: Seat) -> None:
        with self._store.transaction() as db:
            if seat == stored_seat(self._store, self._kind):
                return
            db.execute(
                "REPLACE INTO seats VALUES (?, ?, ?)", [self._kind, seat.pack_version, wire.encode(seat)]
            )
            if (pack := self._home.pack()).version == seat.pack_version:
                keep_places(db, "seat_places", pack)
            db.execute("DELETE FROM seat_places WHERE pack_version NOT IN (SELECT pack_version FROM seats)")

    def leave(self) -> None:
        """Erase the seat's secrets and its masked input. What was spent stays spent."""
        if seat := stored_seat(self._store, self._kind):
            with self._store.transaction() as db:
                db.execute("DELETE FROM seats WHERE kind = ?", [self._kind])
                if seat.step >= Step.MASK:
                    self._home.ledger.close_round(self._member(seat).scope)

    def answer(self, turn: Turn, now: float) -> bytes:
        """The stored seat's answer to a question. All that it commits us to is on disk when this returns."""
        seat = self.current()
        if seat is None or turn.question is None:
            raise PrivacyError("this device has left the round")
        member, question = self._member(seat), turn.question

        def moved_on() -> None:
            if member.size > MAX_CIRCLE:
                raise ProtocolError(f"a circle has at most {MAX_CIRCLE} members, not {member.size}")
            if turn.step > seat.step:
                moved = replace(seat, state=member.to_bytes(), step=turn.step, members=member.size)
                self.keep(replace(moved, since=now, longest=max(seat.longest, self._waited(seat, now))))

        def mask(ones: Ints, rng: np.random.Generator) -> bytes:
            if member.size < choices(self._store).minimum:
                raise PrivacyError(f"the owner no longer accepts a circle of {member.size}")
            rows = positions(self._places(seat), pack.catalogue.keys[np.flatnonzero(ones)])
            noisy = circle.noise(member.context.length, member.size, rng)
            noisy[rows[rows >= 0]] += 1
            masked = member.mask(question, noisy)
            moved_on()
            return masked

        if turn.step is Step.MASK:
            pack = self._home.pack()
            return self._home.ledger.release_tally(pack, member.scope, seat.collector, mask)
        answer = member.answer(turn.step, question, self._trusted(turn.certificates))
        moved_on()
        return answer

    def _waited(self, seat: Seat, now: float) -> float:
        return now - start_of_wait(self._store, f"{self._kind} seat", seat.since, now)

    def _trusted(self, roster: tuple[bytes, ...]) -> set[bytes]:
        revoked = set(membership.revocations(self._home).names)
        devices = (certificates.identify(certificate, self._membership.city_key) for certificate in roster)
        return {device.key for device in devices if device.name not in revoked}

    def _places(self, seat: Seat) -> Keys:
        places = kept_places(self._store, "seat_places", seat.pack_version)
        if not len(places):
            raise PrivacyError("the pack was replaced while this device was signing up")
        return places

    def _member(self, seat: Seat) -> Member:
        return Member.from_bytes(seat.state, self._membership.key)
