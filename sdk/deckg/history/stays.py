"""Where a track stood still. One detector serves trackers and imported files, in one pass with no I/O."""

import math
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain

import numpy as np

from deckg.geography import METRES_A_DEGREE, metres_from
from deckg.history.formats import Point, Visit

# Seconds.
STEP = 30  # one fix is used from each such period
SHORTEST_STAY = 300
EXCURSION = 180  # fixes that stray for less, and come back, were wild
SILENCE = 120  # between two fixes, after which the phone may have gone indoors
LONGEST_SILENCE = 16 * 3600
_YEAR = 366 * 24 * 3600
_CLOCK_IS_SET = datetime(2026, 1, 1, tzinfo=UTC).timestamp()  # no release of DecKG is older

# Metres.
RADIUS = 50.0
USUAL_ACCURACY = 15.0
WORST_ACCURACY = 150.0  # a vaguer fix comes from a mast, and says nothing about a place
DOORSTEP = 250.0  # within which a phone that has come out of a building finds itself again
NEIGHBOURHOOD = 1_000.0  # the same, where several fixes show that it had stopped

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


def latest_credible() -> float:
    """The time after which a fix shows that its tracker's clock is wrong.

    A Pi has no clock at boot, and may fall behind by as long as it was off. So the margin is a year, and
    a device whose own clock is plainly unset believes its tracker.
    """
    now = time.time()
    return now + _YEAR if now > _CLOCK_IS_SET else math.inf


def find_stays(track: Iterable[Point]) -> Iterator[Visit]:
    """The stays of a track that is in order of time. A point at NaN is somewhere else than its neighbours."""
    rest = _thinned(track)
    again: deque[Point] = deque()  # strays that turned out to be a departure, and may begin the next spot
    while first := again.popleft() if again else next(rest, None):
        if math.isnan(first[1]):
            continue
        spot = _Spot(first)
        strays = spot.gather(chain((again.popleft() for _ in range(len(again))), rest) if again else rest)
        again.extendleft(reversed(strays))
        seconds = spot.left_at(strays[0] if strays else None) - first[0]
        if seconds >= SHORTEST_STAY and not spot.is_drift():
            yield Visit(datetime.fromtimestamp(first[0], UTC), *spot.centre, minutes=seconds / 60)


def _thinned(track: Iterable[Point]) -> Iterator[Point]:
    due = -math.inf
    for point in track:
        if point[0] >= due and not point[3] > WORST_ACCURACY:
            due = point[0] - point[0] % STEP + STEP
            yield point


class _Spot:
    """Consecutive fixes around one centre: their mean, weighted by accuracy and the time between them."""

    def __init__(self, first: Point) -> None:
        self.centre, self._last = first[1:3], first[0]
        self._east = METRES_A_DEGREE * math.cos(math.radians(first[1]))  # metres a degree
        self._fixes = [first]  # up to DRIFT_FIXES

    def gather(self, track: Iterator[Point]) -> list[Point]:
        """Take fixes until they leave for good, and give those that left. This is the hot loop."""
        fixes, east, total = self._fixes, self._east, 0.0
        start, lat, lon, _ = previous = fixes[0]
        strays: list[Point] = []
        for point in track:
            at, accuracy = point[0], point[3] if point[3] > USUAL_ACCURACY else USUAL_ACCURACY
            north, across = point[1] - lat, (point[2] - lon + 180) % 360 - 180
            metres, seconds = math.hypot(north * METRES_A_DEGREE, across * east), at - previous[0]
            if metres <= RADIUS + accuracy - USUAL_ACCURACY and seconds <= LONGEST_SILENCE:
                # Across a silence, the fix before it says as much as the one after.
                if seconds >= SILENCE or not total:
                    north = (north + previous[1] - lat) / 2
                    across = (across + math.remainder(previous[2] - lon, 360)) / 2
                weight = seconds / (accuracy * accuracy)
                total += weight
                lat, lon, previous = lat + north * weight / total, lon + across * weight / total, point
                if len(fixes) < DRIFT_FIXES:
                    fixes.append(point)
                if strays:
                    strays = []
            else:
                strays.append(point)
                if len(strays) > 1 and at - strays[0][0] >= min(EXCURSION, previous[0] - start):
                    break
        self.centre, self._last = (lat, math.remainder(lon, 360)), previous[0]
        return strays

    def left_at(self, following: Point | None) -> float:
        """A phone that falls silent, and is next heard from nearby, was indoors meanwhile."""
        if following is None or not SILENCE <= following[0] - self._last <= LONGEST_SILENCE:
            return self._last
        metres = float(metres_from(*self.centre, following[1], following[2]))
        is_near = metres <= (NEIGHBOURHOOD if len(self._fixes) > 1 else DOORSTEP)
        return max(self._last, following[0] - metres / WALKING) if is_near else self._last

    def is_drift(self) -> bool:
        """Whether the fixes crossed the spot at a steady pace, as in a queue or a traffic jam."""
        if len(self._fixes) == DRIFT_FIXES or self._last - self._fixes[0][0] < SHORTEST_STAY:
            return False
        fixes = np.array(self._fixes)[:, :3]
        fixes -= fixes.mean(axis=0)
        seconds, metres = fixes[:, 0], fixes[:, 1:] * [METRES_A_DEGREE, self._east]
        steady = np.outer(seconds, seconds @ metres / (seconds @ seconds))
        return bool(
            np.diff(seconds).max() < SILENCE
            and math.dist(steady[0], steady[-1]) > RADIUS
            and np.square(steady).sum() > STEADY * np.square(metres).sum()
        )
