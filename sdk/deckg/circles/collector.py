"""Collect for circles: take sign-ups, form circles, and see their rounds through.

A device on a LAN and the server both run this. It keeps a database of its own, so a round survives a
restart and never holds up a check-in or a sync. Use it from one thread at a time.
"""

import logging
import math
from collections.abc import Sequence, Set
from contextlib import closing
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from deckg import wire
from deckg.errors import ProtocolError
from deckg.pack.format import Pack
from deckg.protocol.certificates import Identity
from deckg.protocol.circle import CIRCLE, CircleRequest, Surplus, Turn, circle_context, counts_of
from deckg.protocol.disclosures import Counts
from deckg.protocol.private_sum import Answer, Collector, Context, Proof, Step, check_advert
from deckg.protocol.schedule import DAY, Decision, Epoch, Pace, SignUp, is_believable
from deckg.protocol.tally import Attestation
from deckg.store import COLLECTOR_SCHEMA, Store
from deckg.store.rounds import Records, drop_places, keep_places, kept_places, place_counts

DATABASE = "rounds.db"

_GATHERED = "gathered"  # the setting that holds the epoch whose circles have formed
_SURPLUS = "surplus/"  # begins the name of a record that holds a member's surplus noise
_NOT_PAST_ROSTER = """
    SELECT name, round FROM sign_ups WHERE round IS NULL OR round IN (SELECT id FROM rounds WHERE step = ?)"""
_VERSIONS_IN_USE = """
    SELECT max(pack_version) FROM places
    UNION SELECT pack_version FROM sign_ups UNION SELECT pack_version FROM rounds"""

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


class OpenRound(NamedTuple):
    id: int
    pack_version: int
    size: int
    step: int
    opened: float
    answered: int
    missing: int
    one_district: bool


class Rounds:
    def __init__(self, folder: Path, key: bytes, pace: Pace, host: Host) -> None:
        self._store = Store(folder / DATABASE, COLLECTOR_SCHEMA)
        self._key, self._pace, self._host = key, pace, host
        self._seen: dict[str, float] = {}  # when each device last called, which is stored only daily
        self._heard: dict[int, float] = {}  # when each round last had an answer
        self._asked: dict[int, set[bytes]] = {}  # whose answer each is waiting for
        self._most_places = max(place_counts(self._store).values(), default=0)

    def close(self) -> None:
        self._store.close()

    def request_limit(self) -> int:
        return CIRCLE.request_limit + 2 * int(self._most_places)

    def is_summing(self) -> bool:
        return bool(self._store.value("SELECT 1 FROM rounds LIMIT 1"))

    def has_question_for(self, member: bytes) -> bool:
        """From memory, so any thread may ask."""
        return any(member in asked for asked in list(self._asked.values()))

    def resume(self, now: float) -> None:
        """Call this first, and never turn `now` back. Waits that another clock stamped begin again."""
        with self._store.transaction() as db:
            db.create_function("is_believable", 2, is_believable)
            for table, stamp in (("rounds", "opened"), ("sign_ups", "joined"), ("sign_ups", "seen")):
                db.execute(f"UPDATE {table} SET {stamp} = ?1 WHERE NOT is_believable({stamp}, ?1)", [now])
        for round_ in _open_rounds(self._store):
            self._heard[round_.id], self._asked[round_.id] = now, set(self._collector(round_).waiting_for())

    def answer(self, device: Identity, request: CircleRequest, now: float) -> Turn:
        with self._store.transaction() as db:
            same = "SELECT round FROM sign_ups WHERE name = ? AND advert = ?"
            known = self._store.query(same, [device.name, request.advert])
            if known and known[0][0] is not None:
                turn = self._take_turn(self._round(known[0][0]), device.key, request, now)
            elif request.sign_up and self._host.welcomes(device):
                turn = self._wait(device, request, now) if known else self._sign_up(device, request, now)
            else:
                turn = Turn(Step.DONE)
            if known and turn.step is Step.DONE:
                db.execute("DELETE FROM sign_ups WHERE name = ?", [device.name])
            return turn

    def tick(self, now: float, epoch: Epoch | None = None) -> None:
        """Do what is due by the clock. Circles form once in an `epoch`, unless one fails."""
        with self._store.transaction():
            self._shut_out(self._host.revoked())
            pools = "SELECT DISTINCT pack_version, one_district FROM sign_ups WHERE round IS NULL"
            if epoch is None or epoch.number != self._store.get(_GATHERED, int):
                for version, one_district in self._store.query(pools):
                    self._gather(version, one_district, now, epoch)
            drop_places(self._store, self._store.column(_VERSIONS_IN_USE))
        for round_ in _open_rounds(self._store):
            self._review(round_, now)

    # Before a circle forms

    def _sign_up(self, device: Identity, request: CircleRequest, now: float) -> Turn:
        pack = self._host.pack()
        if request.pack_version != pack.version:
            return Turn(Step.DONE)
        advert = wire.decode(request.advert, Answer)
        if (advert.step, advert.member) != (Step.ADVERTISE, device.key):
            raise ProtocolError("a device can sign up with its own advert only")
        check_advert(
            circle_context(self._key, pack.version, len(pack.catalogue), request.one_district), advert
        )
        self._most_places = max(self._most_places, len(pack.catalogue))
        with self._store.transaction() as db:
            keep_places(self._store, pack)
            # A device that only renews its advert, for a new pack, does not put off the circle.
            earlier = self._store.query(
                "SELECT joined FROM sign_ups WHERE name = ? AND round IS NULL", [device.name]
            )
            identity = [device.name, device.key, device.certificate]
            terms = [request.advert, pack.version, request.one_district, request.minimum]
            db.execute(
                "REPLACE INTO sign_ups"
                " (name, key, certificate, advert, pack_version, one_district, minimum, joined, seen)"
                " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                [*identity, *terms, earlier[0][0] if earlier else now, now],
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
                if round_id is not None:
                    self._end(round_id, failed=True)

    def _gather(self, version: int, one_district: bool, now: float, epoch: Epoch | None) -> None:
        pool = """
            SELECT name, joined, seen, minimum FROM sign_ups
            WHERE round IS NULL AND pack_version = ? AND one_district = ?"""
        names, sign_ups = [], []
        for name, joined, stored, minimum in self._store.query(pool, [version, one_district]):
            sign_up = SignUp(joined, self._seen.get(name, stored), minimum)
            if self._pace.has_lapsed(sign_up, now):
                self._delete("sign_ups", "name", name)
            else:
                names.append(name)
                sign_ups.append(sign_up)
        busy = self._store.query("SELECT count(round) FROM sign_ups")[0][0]
        began = now - epoch.age if epoch else -math.inf
        if chosen := self._pace.gathered(sign_ups, self._host.devices() - busy, now, began):
            who = "SELECT name, key, certificate FROM sign_ups WHERE name = ?"
            devices = [Identity(*self._store.query(who, [names[i]])[0]) for i in chosen]
            for circle in self._host.group(devices, max(sign_ups[i].minimum for i in chosen)):
                self._form(version, one_district, circle, now)
            # A few devices on terms of their own must not use up the fleet's turn.
            left = self._store.value("SELECT count(*) FROM sign_ups WHERE round IS NULL")
            if epoch and len(chosen) >= left:
                self._store.set(_GATHERED, epoch.number)

    def _form(self, version: int, one_district: bool, circle: list[Identity], now: float) -> None:
        with self._store.transaction():
            ((round_id,),) = self._store.query(
                "INSERT INTO rounds (pack_version, one_district, size, step, opened, answered, missing)"
                " VALUES (?, ?, ?, 0, 0, 0, 0) RETURNING id",
                [version, one_district, len(circle)],
            )
            gathering = Collector(self._context(version, one_district), records := dict[str, bytes]())
            for device in circle:
                assign = "UPDATE sign_ups SET round = ? WHERE name = ? RETURNING advert"
                gathering.receive(self._store.query(assign, [round_id, device.name])[0][0])
            gathering.advance()
            records["certificates"] = wire.encode({device.key: device.certificate for device in circle})
            Records(self._store, round_id).update(records)
            self._note(round_id, gathering, now, now)
        log.info("a circle of %d has formed", len(circle))

    # During a round

    def _take_turn(self, round_: OpenRound, member: bytes, request: CircleRequest, now: float) -> Turn:
        collector, answer = self._collector(round_), request.answer
        # An answer that comes after its step has closed is no fault: two thirds were quicker.
        if answer is not None and wire.decode(answer, Answer).step == round_.step:
            if round_.step == Step.UNMASK and request.surplus is not None:
                Surplus.read(request.surplus, collector.context.length)
                Records(self._store, round_.id)[_SURPLUS + member.hex()] = request.surplus
            is_new = member in collector.waiting_for()
            collector.receive(answer, {member})
            self._note(
                round_.id, collector, round_.opened, now if is_new else self._heard.get(round_.id, now)
            )
            if not self._review(self._round(round_.id), now):
                return Turn(Step.DONE)
        step = collector.step
        if member not in collector.waiting_for():
            return Turn(step, round_.size) if member in collector.answered(step) else Turn(Step.DONE)
        roster = tuple(self._roster(round_).values()) if step is Step.SHARE else ()
        return Turn(step, round_.size, collector.question(member), roster)

    def _review(self, round_: OpenRound, now: float) -> bool:
        """Close the open step or end the round, if that is due. Says whether the round goes on."""
        waits = now - round_.opened, now - self._heard.setdefault(round_.id, now)
        verdict = self._pace.verdict(Step(round_.step), round_.size, round_.answered, round_.missing, *waits)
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
                    self._note(round_.id, collector, now, now)
                    return True
                self._publish(round_, collector)
            self._end(round_.id, failed=collector.step is not Step.DONE)
            return False

    def _end(self, round_id: int, *, failed: bool) -> None:
        self._delete("rounds", "id", round_id)
        self._heard.pop(round_id, None)
        self._asked.pop(round_id, None)
        if failed:
            self._store.set(_GATHERED, None)

    def _publish(self, round_: OpenRound, collector: Collector) -> None:
        proof = collector.proof()
        members = len(proof.survivors.members)
        keys = kept_places(self._store, round_.pack_version)
        total, records = collector.total().astype(np.int32), Records(self._store, round_.id)
        trimmed = [name for name in records if name.startswith(_SURPLUS)]
        for name in trimmed:
            Surplus.read(records[name], len(keys)).take_from(total)
        counts = counts_of(keys, total, round_.size, members, len(trimmed), bool(round_.one_district))
        self._host.publish(Result(proof, counts, round_.pack_version, self._roster(round_)))
        log.info("a circle of %d has made a tally of %d inputs", round_.size, members)

    def _note(self, round_id: int, collector: Collector, opened: float, heard: float) -> None:
        """Copy out what deadlines depend on, so that a tick reads one row a round."""
        step, asked = collector.step, set(collector.waiting_for())
        self._heard[round_id], self._asked[round_id] = heard, asked
        with self._store.transaction() as db:
            db.execute(
                "UPDATE rounds SET step = ?, opened = ?, answered = ?, missing = ? WHERE id = ?",
                [step, opened, len(collector.answered(step)), len(asked), round_id],
            )

    def _round(self, round_id: int) -> OpenRound:
        return OpenRound(*self._store.query("SELECT * FROM rounds WHERE id = ?", [round_id])[0])

    def _context(self, version: int, one_district: bool) -> Context:
        return circle_context(self._key, version, place_counts(self._store)[version], bool(one_district))

    def _collector(self, round_: OpenRound) -> Collector:
        return Collector(
            self._context(round_.pack_version, round_.one_district), Records(self._store, round_.id)
        )

    def _roster(self, round_: OpenRound) -> dict[bytes, bytes]:
        return wire.decode(Records(self._store, round_.id)["certificates"], dict[bytes, bytes])

    def _delete(self, table: str, column: str, value: object) -> None:
        with self._store.transaction() as db:
            db.execute(f"DELETE FROM {table} WHERE {column} = ?", [value])


def _open_rounds(store: Store) -> list[OpenRound]:
    return [OpenRound(*row) for row in store.query("SELECT * FROM rounds")]


class RoundProgress(NamedTuple):
    """Where a collector stands."""

    gathered: int | None  # the epoch whose circles have formed
    sign_ups: list[SignUp]  # that are in no circle yet
    rounds: list[OpenRound]


def read_progress(folder: Path) -> RoundProgress:
    """For another thread or process than the collector's."""
    if not (folder / DATABASE).exists():
        return RoundProgress(None, [], [])
    with closing(Store(folder / DATABASE, COLLECTOR_SCHEMA)) as store:
        waiting = store.query("SELECT joined, seen, minimum FROM sign_ups WHERE round IS NULL")
        return RoundProgress(
            store.get(_GATHERED, int), [SignUp(*row) for row in waiting], _open_rounds(store)
        )
