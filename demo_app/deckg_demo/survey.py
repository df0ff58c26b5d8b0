"""Where every device of the town stands, and how well they foresee the visits that were held back."""

import threading
import time
from dataclasses import dataclass

from deckg import Status
from deckg_demo.residents import Resident
from deckg_server.evaluation.metrics import score

PICKS = 20
KEPT = 500  # measurements


@dataclass(frozen=True)
class ResidentScore:
    name: str
    device_name: str
    online: bool
    paired: bool
    contributed: bool  # its masked input went into a circle
    has_tally: bool


@dataclass(frozen=True)
class Survey:
    residents: list[ResidentScore]
    recall: list[float]  # the town's mean Recall@20, each time that it was found changed


class Surveyor:
    def __init__(self, residents: list[Resident]) -> None:
        self._residents = residents
        self._lock = threading.Lock()
        self._latest, self._taken = Survey([], []), 0.0
        self._scoring = False

    def start_scoring(self) -> None:
        """Once everyone has moved in, so that every mean is over the same people."""
        self._scoring = True

    def survey(self, max_age: float = 1) -> Survey:
        with self._lock:
            if time.monotonic() - self._taken >= max_age:
                recall = self._latest.recall
                if self._scoring and (now := self._recall()) is not None and recall[-1:] != [now]:
                    recall = [*recall[:1], *recall[1:][-KEPT:], now]
                standings = [_standing(resident, resident.device.status()) for resident in [*self._residents]]
                self._latest, self._taken = Survey(standings, recall), time.monotonic()
            return self._latest

    def _recall(self) -> float | None:
        """A place that someone checks in at on the page is no longer held back for them."""
        rankings, wanted = {}, {}
        for resident in self._residents:
            if unseen := resident.held_back - {visit.place_id for visit in resident.device.history()}:
                picks = resident.device.recommend(PICKS, new_only=True)
                rankings[resident.name], wanted[resident.name] = [pick.place.id for pick in picks], unseen
        return float(score(rankings, wanted)[f"recall@{PICKS}"].mean()) if wanted else None


def _standing(resident: Resident, status: Status) -> ResidentScore:
    contributed = resident.device.circles().rounds > 0
    return ResidentScore(
        resident.name, resident.device_name, status.online, status.paired > 0, contributed, status.tallies > 0
    )
