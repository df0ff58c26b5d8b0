"""Where every device of the town stands, and how well they foresee the visits that were held back."""

import threading
import time
from dataclasses import dataclass
from datetime import UTC, datetime

from deckg_demo.residents import Resident
from deckg_server.evaluation.metrics import score

PICKS = 20  # that are scored
SHOWN = 6


@dataclass(frozen=True)
class Guess:
    """One of a resident's picks among the places that are new to them."""

    id: str
    name: str
    reason: str
    right: bool  # they go there later


@dataclass(frozen=True)
class Standing:
    name: str
    online: bool
    paired: bool
    contributed: bool  # its masked input went into a circle
    has_tally: bool
    alone: list[Guess]  # before any exchange
    now: list[Guess]


@dataclass(frozen=True)
class Survey:
    residents: list[Standing]
    alone: float | None = None  # the town's mean Recall@20 before any exchange
    now: float | None = None


class Surveyor:
    def __init__(self, residents: list[Resident]) -> None:
        self._residents = residents
        self._lock = threading.Lock()
        self._latest, self._taken = Survey([]), 0.0
        self._alone: dict[str, list[Guess]] = {}
        self._scoring = False
        self._moment = datetime.now(UTC)  # one for all surveys, so that only learning changes the picks

    def start_scoring(self) -> None:
        """Once everyone has moved in, so that every mean is over the same people."""
        self._scoring = True

    def survey(self, max_age: float = 2) -> Survey:
        with self._lock:
            if time.monotonic() - self._taken >= max_age:
                self._latest, self._taken = self._take(), time.monotonic()
            return self._latest

    def _take(self) -> Survey:
        scoring, residents = self._scoring, [*self._residents]
        for resident in residents:
            if resident.name not in self._alone:
                self._alone[resident.name] = self._guesses(resident)
        now = {resident.name: self._guesses(resident) for resident in residents} if scoring else self._alone
        standings = [self._standing(resident, now[resident.name]) for resident in residents]
        return (
            Survey(standings, self._recall(self._alone), self._recall(now)) if scoring else Survey(standings)
        )

    def _guesses(self, resident: Resident) -> list[Guess]:
        picks = resident.device.recommend(PICKS, new_only=True, at=self._moment)
        return [
            Guess(
                pick.place.id,
                pick.place.name or pick.place.id,
                pick.reason,
                pick.place.id in resident.held_back,
            )
            for pick in picks
        ]

    def _recall(self, guesses: dict[str, list[Guess]]) -> float | None:
        """A place that someone checks in at on the page is no longer held back for them."""
        wanted = {
            resident.name: unseen
            for resident in self._residents
            if (unseen := resident.held_back - {visit.place_id for visit in resident.device.history()})
        }
        rankings = {name: [guess.id for guess in guesses[name]] for name in wanted}
        return float(score(rankings, wanted)[f"recall@{PICKS}"].mean()) if wanted else None

    def _standing(self, resident: Resident, now: list[Guess]) -> Standing:
        status, contributed = resident.device.status(), resident.device.circles().rounds > 0
        alone = self._alone[resident.name]
        return Standing(
            resident.name,
            status.online,
            status.paired > 0,
            contributed,
            status.tallies > 0,
            alone[:SHOWN],
            now[:SHOWN],
        )
