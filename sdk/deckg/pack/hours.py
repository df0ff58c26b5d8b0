"""The city's clock and country, and whether its places are open."""

import math
import re
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from importlib.resources import files
from typing import TYPE_CHECKING

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import middle
from deckg.pack.catalogue import Catalogue

if TYPE_CHECKING:
    from deckg.pack.timetable import Sun, Timetable

_DEGREES_UP = {"dawn": -6, "sunrise": -0.83, "sunset": -0.83, "dusk": -6}  # the sun's height at each
_SUN = re.compile("|".join(_DEGREES_UP), re.IGNORECASE | re.ASCII)
HOUR = 3600.0
DAY = 24 * HOUR
WEEK_HOURS = 7 * 24
_WEEK = 7 * 86_400  # no zone changes its clocks and changes them back within one


def zone_of(lat: Floats, lon: Floats) -> str:
    """The time zone in the middle of some places, or "" if none has a position."""
    from deckg.reading.values import zone_at

    return zone_at(*found).key if (found := middle(lat, lon)) else ""


def countries() -> dict[str, str]:
    """The code of each time zone's country: FI for Europe/Helsinki."""
    lines = (files("tzdata") / "zoneinfo" / "zone.tab").read_text("utf-8").splitlines()
    return {row[2]: row[0] for row in map(str.split, lines) if row and not row[0].startswith("#")}


def offsets_at(times: Floats, clock: tzinfo | None) -> Ints:
    """(n,) seconds east of UTC at each of `times`; 0 where the time is NaN."""

    def exactly(seconds: Floats) -> Ints:
        moments = (datetime.fromtimestamp(second, UTC).astimezone(clock) for second in seconds.tolist())
        return np.array([(moment.utcoffset() or timedelta()).total_seconds() for moment in moments], np.int64)

    if len(times) == 1 and not math.isnan(times.item()):  # a check-in
        return exactly(times)
    timed = np.flatnonzero(~np.isnan(times))
    weeks, week = np.unique(times[timed] // _WEEK * _WEEK, return_inverse=True)
    offsets, at_start = np.zeros(len(times), np.int64), exactly(weeks)
    offsets[timed] = at_start[week]
    changing = timed[(at_start != exactly(weeks + _WEEK))[week]]
    offsets[changing] = exactly(times[changing])
    return offsets


def hour_of_week(local: Floats | float) -> Floats:
    """From seconds since 1970 on the wall clock. A week starts on Monday, at four in the morning."""
    return np.asarray((local / HOUR - 4 + 3 * 24) % WEEK_HOURS)


class OpenAt:
    """Whether places are open at one time, which is on the city's clock if it has no zone."""

    def __init__(self, catalogue: Catalogue, at: datetime) -> None:
        self._catalogue, self._clock = catalogue, catalogue.clock
        self._local = (at.astimezone(self._clock) if at.tzinfo and self._clock else at).replace(tzinfo=None)
        self._by_hours: dict[int, bool | None] = {0: None}

    def __call__(self, row: int) -> bool | None:
        """None if the place's hours do not say."""
        if (hours := self._catalogue.hours_numbers.item(row)) in self._by_hours:
            return self._by_hours[hours]
        if not (events := _SUN.findall(text := self._catalogue.opening_hours[row])):
            return self._by_hours.setdefault(hours, self._is_open(text, None))
        lat, lon = self._catalogue.lat.item(row), self._catalogue.lon.item(row)
        if self._clock is None or not all(_happens(event.lower(), lat, self._local) for event in events):
            return None
        return self._is_open(text, (self._clock, (round(lat, 1), round(lon, 1))))

    def _is_open(self, text: str, sun: "Sun | None") -> bool | None:
        timetable = _timetable(text, self._catalogue.country, sun)
        return timetable.is_open(self._local) if timetable else None


def open_at(catalogue: Catalogue, row: int, at: datetime) -> bool | None:
    return OpenAt(catalogue, at)(row)


@lru_cache(maxsize=4_096)
def _timetable(text: str, country: str, sun: "Sun | None") -> "Timetable | None":
    from deckg.pack.timetable import read_timetable  # a city with no hours need not load the library

    return read_timetable(text, country, sun)


def _happens(event: str, lat: float, day: datetime) -> bool:
    """Near the poles the sun may not rise or set, and the library then makes up a time."""
    declination = -23.44 * math.cos(2 * math.pi * (day.timetuple().tm_yday + 10) / 365)
    lowest, highest = abs(lat + declination) - 90, 90 - abs(lat - declination)
    return lowest < _DEGREES_UP[event] < highest
