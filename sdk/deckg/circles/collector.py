"""Collect for circles: take sign-ups, form circles, and see their rounds through.

A device on a LAN and the server both run this. It keeps a database of its own, so a round survives a
restart and never holds up a check-in or a sync. Use it from one thread at a time.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Sequence, Set
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from deckg import wire
from deckg.errors import ProtocolError
from deckg.net.background import repeat
from deckg.pack.format import Pack
from deckg.protocol.certificates import Identity
from deckg.protocol.circle import CIRCLE, CircleRequest, Turn, circle_context, counts_of
from deckg.protocol.disclosures import Counts
from deckg.protocol.private_sum import Answer, Collector, Context, Proof, Step, check_advert
from deckg.protocol.schedule import DAY, Decision, Pace, SignUp, is_believable
from deckg.protocol.tally import Attestation
from deckg.store import COLLECTOR_SCHEMA, Store
from deckg.store.rounds import Records, drop_places, keep_places, kept_places, place_counts

T = TypeVar("T")

DATABASE = "rounds.db"

log = logging.getLogger("deckg")


class Result(NamedTuple):
    proof: Proof
    counts: Counts
    pack_version: int
    roster: dict[bytes, bytes]  # certificates by key

    def attestation(self, collector: bytes) -> Attestation:
        """For the tally of a device, given its certificate."""
        signers = tuple(self.roster[key] for key in self.proof.signatures)
        return Attestation(collector, self.pack_version, self.proof, signers)


class Host(Protocol):
    """What differs between a device and the server."""

    def pack(self) -> Pack: ...

    def revoked(self) -> Set[str]: ...

    def devices(self) -> int:
        """How many could sign up at most."""

    def welcomes(self, device: Identity) -> bool:
        """Whether it may sign up now."""

    def group(self, devices: Sequence[Identity], smallest: int) -> list[list[Identity]]: ...

    def publish(self, result: Result) -> None:
        """Keep the tally durably. After a crash, the same result may come again."""


class _Round(NamedTuple):
    id: int
    pack_version: int
    size: int
    step: int
    opened: float
    answered: int
    missing: int


class Rounds:
    def __init__(self, folder: Path, key: bytes, pace: Pace, host: Host) -> None:
        self._store = Store(folder / DATABASE, COLLECTOR_SCHEMA)
        self._key, self._pace, self._host = key, pace, host
        self._seen: dict[str, float] = {}  # exact, where the stored time spares an SD card
        self._most_places = max(place_counts(self._store).values(), default=0)

    def close(self) -> None:
        self._store.close()

    def request_limit(self) -> int:
        return CIRCLE.request_limit + 2 * int(self._most_places)

    def resume(self, now: float) -> None:
        """Call this first, and never turn `now` back. Waits that another clock stamped begin again."""
        with self._store.transaction() as db:
            db.create_function("is_believable", 2, is_believable)
            for table, stamp in (("rounds", "opened"), ("sign_ups", "joined"), ("sign_ups", "seen")):
                db.execute(f"UPDATE {table} SET {stamp} = ?1 WHERE NOT is_believable({stamp}, ?1)", [now])

    def answer(self, device: Identity, request: CircleRequest, now: float) -> Turn:
        with self._store.transaction() as db:
            same = "SELECT round FROM sign_ups WHERE name = ? AND advert = ?"
            known = self._store.query(same, [device.name, request.advert])
            if known and known[0][0] is not None:
                turn = self._take_turn(self._round(known[0][0]), device.key, request.answer, now)
            elif request.sign_up and self._host.welcomes(device):
                turn = self._wait(device, request, now) if known else self._sign_up(device, request, now)
            else:
                turn = Turn(Step.DONE)
            if known and turn.step is Step.DONE:
                db.execute("DELETE FROM sign_ups WHERE name = ?", [device.name])
            return turn

    def tick(self, now: float) -> None:
        """Do what is due by the clock."""
        with self._store.transaction():
            self._shut_out(self._host.revoked())
            for (version,) in self._store.query(
                "SELECT DISTINCT pack_version FROM sign_ups WHERE round IS NULL"
            ):
                self._gather(version, now)
            drop_places(self._store, self._store.column(_VERSIONS_IN_USE))
        for row in self._store.query("SELECT * FROM rounds"):
            self._review(_Round(*row), now)

    # Before a circle forms

    def _sign_up(self, device: Identity, request: CircleRequest, now: float) -> Turn:
        pack = self._host.pack()
        if request.pack_version != pack.version:
            return Turn(Step.DONE)
        advert = wire.decode(request.advert, Answer)
        if (advert.step, advert.member) != (Step.ADVERTISE, device.key):
            raise ProtocolError("a device can sign up with its own advert only")
        check_advert(circle_context(self._key, pack.version, len(pack.catalogue)), advert)
        self._most_places = max(self._most_places, len(pack.catalogue))
        with self._store.transaction() as db:
            keep_places(self._store, pack)
            # A device that only renews its advert, for a new pack, does not put off the circle.
            earlier = self._store.query(
                "SELECT joined FROM sign_ups WHERE name = ? AND round IS NULL", [device.name]
            )
            identity = [device.name, device.key, device.certificate]
            terms = [request.advert, pack.version, request.minimum, earlier[0][0] if earlier else now, now]
            db.execute(
                "REPLACE INTO sign_ups (name, key, certificate, advert, pack_version, minimum, joined, seen)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                identity + terms,
            )
        return self._wait(device, request, now)

    def _wait(self, device: Identity, request: CircleRequest, now: float) -> Turn:
        self._seen[device.name] = now
        with self._store.transaction() as db:
            db.execute(
                "UPDATE sign_ups SET seen = ?1 WHERE name = ?2 AND ?1 - seen > ?3",
                [now, device.name, DAY],
            )
        waiting = "SELECT count(*) FROM sign_ups WHERE round IS NULL AND pack_version = ?"
        return Turn(Step.ADVERTISE, self._store.query(waiting, [request.pack_version])[0][0])

    def _shut_out(self, revoked: Set[str]) -> None:
        """Members refuse a roster with a revoked device on it, so such a round starts afresh, at no cost."""
        for name, round_id in self._store.query(_NOT_PAST_ROSTER, [Step.SHARE]) if revoked else ():
            if name in revoked:
                self._delete("sign_ups", "name", name)
                self._delete("rounds", "id", round_id)

    def _gather(self, version: int, now: float) -> None:
        pool = "SELECT name, joined, seen, minimum FROM sign_ups WHERE round IS NULL AND pack_version = ?"
        names, sign_ups = [], []
        for name, joined, stored, minimum in self._store.query(pool, [version]):
            sign_up = SignUp(joined, self._seen.get(name, stored), minimum)
            if self._pace.has_lapsed(sign_up, now):
                self._delete("sign_ups", "name", name)
            else:
                names.append(name)
                sign_ups.append(sign_up)
        busy = self._store.query("SELECT count(round) FROM sign_ups")[0][0]
        if chosen := self._pace.gathered(sign_ups, self._host.devices() - busy, now):
            who = "SELECT name, key, certificate FROM sign_ups WHERE name = ?"
            devices = [Identity(*self._store.query(who, [names[i]])[0]) for i in chosen]
            for circle in self._host.group(devices, max(sign_ups[i].minimum for i in chosen)):
                self._form(version, circle, now)

    def _form(self, version: int, circle: list[Identity], now: float) -> None:
        with self._store.transaction():
            ((round_id,),) = self._store.query(
                "INSERT INTO rounds (pack_version, size, step, opened, answered, missing)"
                " VALUES (?, ?, 0, 0, 0, 0) RETURNING id",
                [version, len(circle)],
            )
            gathering = Collector(self._context(version), records := dict[str, bytes]())
            for device in circle:
                assign = "UPDATE sign_ups SET round = ? WHERE name = ? RETURNING advert"
                gathering.receive(self._store.query(assign, [round_id, device.name])[0][0])
            gathering.advance()
            records["certificates"] = wire.encode({device.key: device.certificate for device in circle})
            Records(self._store, round_id).update(records)
            self._note(round_id, gathering, now)
        log.info("a circle of %d has formed", len(circle))

    # During a round

    def _take_turn(self, round_: _Round, member: bytes, answer: bytes | None, now: float) -> Turn:
        collector = self._collector(round_)
        # An answer that comes after its step has closed is no fault: two thirds were quicker.
        if answer is not None and wire.decode(answer, Answer).step == round_.step:
            collector.receive(answer, {member})
            self._note(round_.id, collector, round_.opened)
            if not self._review(self._round(round_.id), now):
                return Turn(Step.DONE)
        step = collector.step
        if member not in collector.waiting_for():
            return Turn(step, round_.size) if member in collector.answered(step) else Turn(Step.DONE)
        roster = tuple(self._roster(round_).values()) if step is Step.SHARE else ()
        return Turn(step, round_.size, collector.question(member), roster)

    def _review(self, round_: _Round, now: float) -> bool:
        """Close the open step or end the round, if that is due. Says whether the round goes on."""
        step = Step(round_.step)
        verdict = self._pace.verdict(step, round_.size, round_.answered, round_.missing, now - round_.opened)
        if verdict is Decision.WAIT:
            return True
        with self._store.transaction():
            collector = self._collector(round_)
            try:
                collector.advance()  # with too few answers, this says so
            except ProtocolError as error:
                log.warning("a circle of %d has failed: %s", round_.size, error)
            else:
                if collector.step is not Step.DONE:
                    self._note(round_.id, collector, now)
                    return True
                self._publish(round_, collector)
            self._delete("rounds", "id", round_.id)
            return False

    def _publish(self, round_: _Round, collector: Collector) -> None:
        proof = collector.proof()
        members = len(proof.survivors.members)
        keys = kept_places(self._store, round_.pack_version)
        counts = counts_of(keys, collector.total(), round_.size, members)
        self._host.publish(Result(proof, counts, round_.pack_version, self._roster(round_)))
        log.info("a circle of %d has made a tally of %d inputs", round_.size, members)

    def _note(self, round_id: int, collector: Collector, opened: float) -> None:
        """Copy out what deadlines depend on, so that a tick reads one row a round."""
        step = collector.step
        with self._store.transaction() as db:
            db.execute(
                "UPDATE rounds SET step = ?, opened = ?, answered = ?, missing = ? WHERE id = ?",
                [step, opened, len(collector.answered(step)), len(collector.waiting_for()), round_id],
            )

    def _round(self, round_id: int) -> _Round:
        return _Round(*self._store.query("SELECT * FROM rounds WHERE id = ?", [round_id])[0])

    def _context(self, version: int) -> Context:
        return circle_context(self._key, version, place_counts(self._store)[version])

    def _collector(self, round_: _Round) -> Collector:
        return Collector(self._context(round_.pack_version), Records(self._store, round_.id))

    def _roster(self, round_: _Round) -> dict[bytes, bytes]:
        return wire.decode(Records(self._store, round_.id)["certificates"], dict[bytes, bytes])

    def _delete(self, table: str, column: str, value: object) -> None:
        with self._store.transaction() as db:
            db.execute(f"DELETE FROM {table} WHERE {column} = ?", [value])


_NOT_PAST_ROSTER = """
    SELECT name, round FROM sign_ups WHERE round IS NULL OR round IN (SELECT id FROM rounds WHERE step = ?)"""
_VERSIONS_IN_USE = """
    SELECT max(pack_version) FROM places
    UNION SELECT pack_version FROM sign_ups UNION SELECT pack_version FROM rounds"""


class Collecting:
    def __init__(self, folder: Path, key: bytes, pace: Pace, host: Host) -> None:
        self._rounds, self._pace = Rounds(folder, key, pace, host), pace
        self._busy = asyncio.Lock()  # so that a whole circle's calls take up one worker thread
        self.request_limit = self._rounds.request_limit
        self._boot = time.time() - time.monotonic()
        self._rounds.resume(self._now())

    async def answer(self, device: Identity, request: CircleRequest) -> Turn:
        return await self._in_turn(lambda: self._rounds.answer(device, request, self._now()))

    async def keep_time(self) -> None:
        await repeat(lambda: self._in_turn(lambda: self._rounds.tick(self._now())), self._pace.quiet / 2)

    def close(self) -> None:
        self._rounds.close()

    def _now(self) -> float:
        """The wall clock as it was set at the start, so that neither a jump nor a sleep ends a round."""
        return self._boot + time.monotonic()

    async def _in_turn(self, work: Callable[[], T]) -> T:
        async with self._busy:
            return await asyncio.to_thread(work)
