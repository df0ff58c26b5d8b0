"""The fleet's epochs, and what its next round is waiting for."""

import math
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, Literal

from deckg.circles.collector import read_progress
from deckg.errors import InputError
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, Epoch, Schedule, is_believable
from deckg_server.service.registry import Registry

Stage = Literal["too few", "gathering", "summing", "resting"]


class Epochs:
    """The first begins when the first device has joined. It owns the table `seen`."""

    def __init__(self, registry: Registry, schedule: Schedule) -> None:
        self._registry, self._store, self._schedule = registry, registry.store, schedule
        self._callers: dict[str, int | None] = {}  # that are not written yet, with their packs

    def current(self) -> Epoch | None:
        """None before the first, and from a jump of the clock until the next `advance`."""
        number, began = self._stored()
        return Epoch(number, now - began) if number and is_believable(began, now := time.time()) else None

    def advance(self, summing: bool) -> Epoch | None:
        """Begin the next epoch if it is due. One that another clock stamped begins again."""
        with self._store.transaction():
            self.write_calls()
            epoch = self.current()
            if epoch is None and self._registry.size():
                self._begin(self._stored()[0] or 1)
            elif epoch and not self._schedule.epoch_left(epoch, summing):
                self._begin(epoch.number + 1)
        return self.current()

    def begin_early(self) -> int:
        """Gives its number. Devices rest after each input whatever a server says, so sooner is no use."""
        with self._store.transaction():
            if (epoch := self.current()) is None:
                raise InputError("no epoch is running; the first begins when a device joins the served city")
            if (left := self._schedule.rest - epoch.age) > 0:
                raise InputError(
                    f"devices rest for {self._schedule.rest / DAY:g} days between rounds, "
                    f"so the next epoch can begin in {math.ceil(left / 3600)} hours at the earliest"
                )
            self._begin(epoch.number + 1)
            return epoch.number + 1

    def note_call(self, name: str, pack: int | None) -> None:
        self._callers[name] = pack

    def write_calls(self) -> None:
        if self._callers:
            with self._store.transaction() as db:
                db.executemany(_NOTE_CALLER, [self._callers.popitem() for _ in range(len(self._callers))])

    def recently_seen(self) -> int:
        """How many devices have called within the time for which a sign-up lasts."""
        return int(self._seen_lately("SELECT count(*) FROM lately")[0][0])

    def packs_held(self) -> dict[int | None, int]:
        """How many of those hold each version, the commonest first."""
        return dict(self._seen_lately("SELECT pack, count(*) FROM lately GROUP BY 1 ORDER BY 2 DESC, 1 DESC"))

    def _seen_lately(self, query: str) -> list[Any]:
        lately = "WITH lately AS (SELECT * FROM seen WHERE day >= date('now', ?) AND name NOT IN revoked)"
        return self._store.query(f"{lately} {query}", [f"-{self._schedule.server.lease} seconds"])

    def _stored(self) -> tuple[int, float]:
        return self._store.get("epoch", tuple[int, float]) or (0, 0.0)

    def _begin(self, number: int) -> None:
        self._store.set("epoch", (number, time.time()))


_NOTE_CALLER = """
    INSERT INTO seen (name, day, pack) VALUES (?, CURRENT_DATE, ?)
    ON CONFLICT DO UPDATE SET day = excluded.day, pack = excluded.pack
    WHERE day != excluded.day OR pack IS NOT excluded.pack"""


@dataclass(frozen=True)
class NextRound:
    epoch: int  # 0 before the first
    stage: Stage
    waiting_for: str  # in words
    due: datetime | None  # when that wait ends at the latest; None if no clock will end it
    signed_up: int  # and in no circle yet
    recently_seen: int


def next_round(registry: Registry, schedule: Schedule | None = None) -> NextRound:
    """From the server's files, whether or not it is running."""
    schedule = schedule or Schedule()
    epochs, pace, now = Epochs(registry, schedule), schedule.server, time.time()
    epoch, seen = epochs.current() or Epoch(0, 0), epochs.recently_seen()
    gathered, sign_ups, rounds = read_progress(registry.city.folder)
    needed = min((sign_up.minimum for sign_up in sign_ups), default=MIN_CIRCLE)

    def found(stage: Stage, what: str, at: float | None) -> NextRound:
        due = None if at is None else datetime.fromtimestamp(max(at, now), UTC).astimezone()
        return NextRound(epoch.number, stage, what, due, len(sign_ups), seen)

    if rounds:
        slowest = min(rounds, key=lambda one: (one.step, -one.missing))
        step = Step(slowest.step)
        what = f"{slowest.missing} of a circle of {slowest.size} to answer the {step.name.lower()} step"
        return found(
            "summing", what, slowest.opened + pace.longest_wait(step, slowest.size, slowest.answered)
        )
    if gathered == epoch.number:
        return found("resting", "the next epoch", now + schedule.epoch_left(epoch, summing=False))
    if len(sign_ups) < needed:
        return found(
            "too few", f"{needed} devices to sign up; {len(sign_ups)} have, of {seen} seen lately", None
        )
    enough_since = max(sorted(sign_up.joined for sign_up in sign_ups)[needed - 1], now - epoch.age)
    most = max(math.ceil(pace.most * seen), needed)
    what = f"{most} of the {seen} devices seen lately to sign up; {len(sign_ups)} have"
    return found("gathering", what, enough_since + pace.gather)
