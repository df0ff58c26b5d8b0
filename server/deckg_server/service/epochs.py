"""The fleet's epochs, and which of its devices have called lately."""

import math
import time
from typing import Any

from deckg.errors import InputError
from deckg.protocol.schedule import DAY, Epoch, Schedule, is_believable
from deckg_server.service.registry import Registry

_NOTE_CALLER = """
    INSERT INTO seen (name, day, pack) VALUES (?, CURRENT_DATE, ?)
    ON CONFLICT DO UPDATE SET day = excluded.day, pack = excluded.pack
    WHERE day != excluded.day OR pack IS NOT excluded.pack"""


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
