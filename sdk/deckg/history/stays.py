"""Where a track stood still. One detector serves trackers and imported files, in one pass with no I/O."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np

from deckg.geography import METRES_A_DEGREE
from deckg.history.formats import Point, Visit

# Seconds.
STEP = 30  # one fix is used from each such period
SHORTEST_STAY = 300
EXCURSION = 180  # fixes that stray for less, and come back, were wild
SILENCE = 120  # between two fixes, after which the phone may have gone indoors
LONGEST_SILENCE = 16 * 3600

# Metres.
RADIUS = 50.0
USUAL_ACCURACY = 15.0
WORST_ACCURACY = 150.0  # a vaguer fix comes from a mast, and says nothing about a place
DOORSTEP = 250.0  # within which a phone that has come out of a building finds itself again

WALKING = 1.2  # metres a second
STEADY = 0.9  # the share of their scatter that one pace explains, above which fixes are on the move
DRIFT_FIXES = 60  # a spot with as many is a stay, however its fixes moved


@dataclass(frozen=True)
class Fix:
    """Where a tracker placed its owner at one moment."""

    at: datetime
    lat: float
    lon: float
    accuracy: float | None = None  # metres


def find_stays(track: Iterable[Point]) -> Iterator[Visit]:
    """The stays of a track that is in order of time. A point at NaN is somewhere else than its neighbours."""
    for spot in _spots(_thinned(track)):
        if (seconds := spot.end - spot.start) >= SHORTEST_STAY and not spot.is_drift():
            yield Visit(datetime.fromtimestamp(spot.start, UTC), spot.lat, spot.lon, minutes=seconds / 60)


def _thinned(track: Iterable[Point]) -> Iterator[Point]:
    latest = -math.inf
    for point in track:
        if (step := point[0] // STEP) > latest and not point[3] > WORST_ACCURACY:
            latest = step
            yield point


class _Spot:
    """Consecutive fixes around one centre: their mean, weighted by the time that each stands for."""

    __slots__ = ("_east", "_fixes", "_last", "_weight", "end", "lat", "lon", "start")

    def __init__(self, first: Point) -> None:
        self.start, self.lat, self.lon, _ = self._last = first
        self.end, self._weight, self._east = self.start, 0.0, math.cos(math.radians(self.lat))
        self._fixes = [first]  # up to DRIFT_FIXES

    def metres_to(self, point: Point) -> float:
        east = math.remainder(point[2] - self.lon, 360) * self._east
        return METRES_A_DEGREE * math.hypot(point[1] - self.lat, east)

    def holds(self, point: Point) -> bool:
        vagueness = point[3] - USUAL_ACCURACY if point[3] > USUAL_ACCURACY else 0
        return self.metres_to(point) <= RADIUS + vagueness and point[0] - self.end <= LONGEST_SILENCE

    def add(self, point: Point) -> None:
        for _, lat, lon, accuracy in (self._last, point):
            weight = (point[0] - self.end) / (accuracy if accuracy > USUAL_ACCURACY else USUAL_ACCURACY) ** 2
            self._weight += weight
            self.lat += (lat - self.lat) * weight / self._weight
            self.lon += math.remainder(lon - self.lon, 360) * weight / self._weight
        self.lon, self.end, self._last = math.remainder(self.lon, 360), point[0], point
        if len(self._fixes) < DRIFT_FIXES:
            self._fixes.append(point)

    def leave_for(self, point: Point) -> None:
        """A phone that falls silent, and is next heard from round the corner, was indoors meanwhile."""
        metres = self.metres_to(point)
        if SILENCE <= point[0] - self.end <= LONGEST_SILENCE and metres <= DOORSTEP:
            self.end = max(self.end, point[0] - metres / WALKING)

    def is_drift(self) -> bool:
        """Whether the fixes crossed the spot at a steady pace, as in a queue or a traffic jam."""
        if len(self._fixes) == DRIFT_FIXES or self.end > self._last[0]:
            return False
        fixes = np.array(self._fixes)
        seconds = fixes[:, 0] - fixes[:, 0].mean()
        if np.diff(seconds).max() >= SILENCE:
            return False
        metres = (fixes[:, 1:3] - fixes[:, 1:3].mean(axis=0)) * [
            METRES_A_DEGREE,
            METRES_A_DEGREE * self._east,
        ]
        steady = np.outer(seconds, seconds @ metres / (seconds @ seconds))
        crossed = math.dist(steady[0], steady[-1])
        return crossed > RADIUS and bool(np.square(steady).sum() > STEADY * np.square(metres).sum())


def _spots(track: Iterator[Point]) -> Iterator[_Spot]:
    again: deque[Point] = deque()  # strays that turned out to be a departure, and may begin the next spot

    def take() -> Point | None:
        return again.popleft() if again else next(track, None)

    while first := take():
        if math.isnan(first[1]):
            continue
        spot, strays = _Spot(first), list[Point]()
        while point := take():
            if spot.holds(point):
                spot.add(point)
                strays.clear()
                continue
            strays.append(point)
            if len(strays) > 1 and point[0] - strays[0][0] >= min(EXCURSION, spot.end - spot.start):
                break
        if strays:
            spot.leave_for(strays[0])
            again.extendleft(reversed(strays))
        yield spot
