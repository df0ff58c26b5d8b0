"""A device's part in one round: what it keeps between steps, and how it answers its collector."""

import time
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from deckg import wire
from deckg.arrays import Ints, Keys, positions
from deckg.errors import PrivacyError, ProtocolError
from deckg.fleet import membership
from deckg.fleet.membership import choices, has_one_district, start_of_wait
from deckg.home import HomeFolder
from deckg.protocol import certificates, circle
from deckg.protocol.circle import CircleRequest, Surplus, Turn
from deckg.protocol.disclosures import MAX_CIRCLE
from deckg.protocol.noise import Jumps
from deckg.protocol.private_sum import Member, Proof, Step
from deckg.protocol.schedule import Pace
from deckg.store import Store, messages, rounds

Kind = Literal["lan", "server"]


class Participation(Struct, frozen=True):
    collector: str  # a device's name, or "the server"
    pack_version: int
    minimum: int
    lineage: bytes  # the ledger's, when this began
    state: bytes  # the private sum's, and secret
    step: Step  # the last that was answered
    since: float  # when that was
    members: int = 0  # on the roster, or signed up so far
    longest: float = 0  # that it has waited for a step
    noise: bytes | None = None  # the Jumps in its input, and secret
    surplus: bytes | None = None  # what it gives up of them, once the survivors are proved

    @property
    def in_circle(self) -> bool:
        return self.step > Step.ADVERTISE


def stored_participation(store: Store, kind: Kind) -> Participation | None:
    return wire.decode(body, Participation) if (body := rounds.participation(store, kind)) else None


class Participant:
    """A device's part in LAN rounds, or in the server's. Use it from one thread at a time."""

    def __init__(self, home: HomeFolder, kind: Kind) -> None:
        self._home, self._store, self._kind = home, home.store, kind
        self._membership = membership.joined(home)

    def current(self) -> Participation | None:
        part = stored_participation(self._store, self._kind)
        if part and part.lineage != self._home.ledger.lineage():
            self.leave()  # another copy of this device may have answered from the same state
            return None
        return part

    def fresh(self, collector: str, key: bytes, now: float) -> Participation:
        """With new secrets. It need not be stored until a collector has taken its advert."""
        pack, minimum = self._home.pack(), choices(self._store).minimum
        context = circle.circle_context(key, pack.version, len(pack.catalogue), has_one_district(self._store))
        state = Member(context, self._membership.key, minimum=minimum).to_bytes()
        return Participation(
            collector, pack.version, minimum, self._home.ledger.lineage(), state, Step.ADVERTISE, now
        )

    def is_outdated(self, part: Participation) -> bool:
        terms = part.pack_version, part.minimum, circle.has_one_district(self._member(part).context)
        return terms != (
            self._home.pack().version,
            choices(self._store).minimum,
            has_one_district(self._store),
        )

    def is_overdue(self, part: Participation, pace: Pace) -> bool:
        return pace.is_overdue(part.step, self._waited(part, time.time()))

    def pause(self, part: Participation, pace: Pace) -> float:
        return pace.pause(self._waited(part, time.time()), part.longest)

    def request(self, part: Participation, *, sign_up: bool, answer: bytes | None = None) -> CircleRequest:
        member, signs_up = self._member(part), sign_up and not part.in_circle
        one_district, surplus = circle.has_one_district(member.context), part.surplus if answer else None
        return CircleRequest(
            part.pack_version, part.minimum, member.advertise(), signs_up, answer, one_district, surplus
        )

    def keep(self, part: Participation) -> None:
        with self._store.transaction():
            if part == stored_participation(self._store, self._kind):
                return
            rounds.keep_participation(self._store, self._kind, part.pack_version, wire.encode(part))
            if (pack := self._home.pack()).version == part.pack_version:
                rounds.keep_places(self._store, pack)

    def leave(self) -> None:
        """Erase the round's secrets and its masked input. What was spent stays spent."""
        if part := stored_participation(self._store, self._kind):
            with self._store.transaction():
                rounds.drop_participation(self._store, self._kind)
                if part.step >= Step.MASK:
                    messages.close_round(self._store, self._member(part).scope)

    def answer(self, turn: Turn, now: float) -> bytes:
        """The answer to a question. All that it commits us to is on disk when this returns."""
        part = self.current()
        if part is None or turn.question is None:
            raise PrivacyError("this device has left the round")
        member, question = self._member(part), turn.question

        def moved_on(**changes: bytes | None) -> None:
            if member.size > MAX_CIRCLE:
                raise ProtocolError(f"a circle has at most {MAX_CIRCLE} members, not {member.size}")
            if turn.step > part.step:
                moved = replace(part, state=member.to_bytes(), step=turn.step, members=member.size, **changes)
                self.keep(replace(moved, since=now, longest=max(part.longest, self._waited(part, now))))

        def mask(ones: Ints, epsilon: float, rng: np.random.Generator) -> bytes:
            if member.size < choices(self._store).minimum:
                raise PrivacyError(f"the owner no longer accepts a circle of {member.size}")
            rows = positions(self._places(part), pack.catalogue.keys[np.flatnonzero(ones)])
            noise = circle.noise(member.context.length, member.size, epsilon, rng)
            noisy = noise.total(member.context.length)
            noisy[rows[rows >= 0]] += 1
            masked = member.mask(question, noisy)
            moved_on(noise=wire.encode(noise))
            return masked

        if turn.step is Step.MASK:
            pack, one_district = self._home.pack(), circle.has_one_district(member.context)
            return self._home.ledger.release_tally(pack, member.scope, part.collector, mask, one_district)
        answer = member.answer(turn.step, question, self._trusted(turn.certificates))
        if turn.step is Step.UNMASK and part.noise:  # the member has checked the proof, and there is no other
            survivors, noise = wire.decode(question, Proof).survivors.members, wire.decode(part.noise, Jumps)
            surplus = Surplus.of(noise, member.context.length, member.size, len(survivors))
            moved_on(noise=None, surplus=wire.encode(surplus))
        else:
            moved_on()
        return answer

    def _waited(self, part: Participation, now: float) -> float:
        return now - start_of_wait(self._store, f"{self._kind} round", part.since, now)

    def _trusted(self, roster: tuple[bytes, ...]) -> set[bytes]:
        revoked = set(membership.revocations(self._home).names)
        devices = (certificates.identify(certificate, self._membership.city_key) for certificate in roster)
        return {device.key for device in devices if device.name not in revoked}

    def _places(self, part: Participation) -> Keys:
        places = rounds.kept_places(self._store, part.pack_version)
        if not len(places):
            raise PrivacyError("the pack was replaced while this device was signing up")
        return places

    def _member(self, part: Participation) -> Member:
        return Member.from_bytes(part.state, self._membership.key)


@dataclass(frozen=True)
class CollectorLink:
    """A way to reach one collector."""

    name: str
    key: bytes
    ask: Callable[[CircleRequest], Awaitable[Turn]]


async def sign_up(participant: Participant, link: CollectorLink) -> bool:
    """Ask for a part in a new round. If the collector agrees, it replaces the one that the device had."""
    part = await to_thread(participant.fresh, link.name, link.key, time.time())
    turn = await link.ask(participant.request(part, sign_up=True))
    if turn.step is Step.ADVERTISE:
        await to_thread(participant.keep, replace(part, members=turn.members))
    return turn.step is Step.ADVERTISE


async def take_turns(
    participant: Participant, part: Participation, link: CollectorLink, *, willing: bool
) -> Participation | None:
    """Answer what the collector asks now. Gives its part as it is afterwards, or None once it is over.

    A device that is not `willing` gives up a sign-up, but does not let down a circle that has formed.
    """
    answer = None
    for _ in Step:  # an honest collector asks no more than this
        turn = await link.ask(participant.request(part, sign_up=willing, answer=answer))
        if turn.step is Step.DONE:
            await to_thread(participant.leave)
            return None
        if turn.question is None:
            break
        try:
            answer = await to_thread(participant.answer, turn, time.time())
        except (ProtocolError, PrivacyError) as error:
            await to_thread(participant.leave)
            raise type(error)(f"left the circle of {link.name}: {error}") from error
        stored = await to_thread(participant.current)
        part = stored or part
    if not part.in_circle and turn.step is Step.ADVERTISE:
        await to_thread(participant.keep, replace(part, members=turn.members))
        if willing and await to_thread(participant.is_outdated, part):
            await sign_up(participant, link)
    return await to_thread(participant.current)
