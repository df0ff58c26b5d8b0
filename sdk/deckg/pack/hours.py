"""The city's clock, and opening hours in OpenStreetMap's syntax."""

from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import Any

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import middle
from deckg.pack.catalogue import Catalogue

_WEEK = 7 * 86_400  # no zone changes its clocks and changes them back within one


def zone_of(lat: Floats, lon: Floats) -> str:
    """The time zone in the middle of some places, or "" if none has a position."""
    from deckg.reading.values import zone_at

    return zone_at(*found).key if (found := middle(lat, lon)) else ""


def offsets_at(times: Floats, clock: tzinfo | None) -> Ints:
    """(n,) seconds east of UTC at each of `times`; 0 where the time is NaN."""

    def exactly(seconds: Floats) -> Ints:
        moments = (datetime.fromtimestamp(second, UTC).astimezone(clock) for second in seconds.tolist())
        return np.array([(moment.utcoffset() or timedelta()).total_seconds() for moment in moments], np.int64)

    timed = np.flatnonzero(~np.isnan(times))
    weeks, week = np.unique(times[timed] // _WEEK * _WEEK, return_inverse=True)
    offsets, at_start = np.zeros(len(times), np.int64), exactly(weeks)
    offsets[timed] = at_start[week]
    changing = timed[(at_start != exactly(weeks + _WEEK))[week]]
    offsets[changing] = exactly(times[changing])
    return offsets


def open_at(catalogue: Catalogue, row: int, at: datetime) -> bool | None:
    """Whether a place is open at `at`, a time on the city's clock. None if its hours do not say."""
    if (hours := _parsed(catalogue.opening_hours[row])) is None:
        return None
    local = at.replace(tzinfo=None)
    return None if hours.is_unknown(local) else bool(hours.is_open(local))


@lru_cache(maxsize=4_096)
def _parsed(opening_hours: str) -> Any:
    """None for hours that are missing or unreadable."""
    if not opening_hours:
        return None
    from opening_hours import OpeningHours, ParserError  # type: ignore[attr-defined]  # not in its stubs

    try:
        return OpeningHours(opening_hours, max_interval_days=366)
    except ParserError:
        return None


def is_open(opening_hours: str, at: datetime) -> bool:
    """At the wall-clock time of `at`. Hours that are unknown or unreadable count as open."""
    return (hours := _parsed(opening_hours)) is None or not hours.is_closed(at.replace(tzinfo=None))
