"""Distances on the ground."""

import math

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.errors import InputError

Position = tuple[float, float]  # latitude and longitude

EARTH_RADIUS = 6_371_000.0
METRES_A_DEGREE = EARTH_RADIUS * math.pi / 180
IN_TOWN = 50_000.0  # metres from a place of the catalogue
OUT_OF_TOWN = 500_000.0
_BLOCK = 16_384  # distances that are worked on at once, so that they stay in the processor's cache


def check_position(lat: float, lon: float) -> None:
    if 90 < abs(lat) <= 180 and abs(lon) <= 90:
        raise InputError(f"{lat},{lon} is not a position: latitude and longitude look swapped")
    if not (-90 <= lat <= 90 and -180 <= lon <= 180):
        raise InputError(f"{lat},{lon} is not a position: give latitude (-90 to 90), then longitude")


def points(lat: Floats | float, lon: Floats | float) -> Floats:
    """(..., 3) metres from the Earth's centre. Straight lines between them serve as distances in a city."""
    angles = np.radians(np.array([lat, lon], np.float64))
    cos, sin = np.cos(angles), np.sin(angles)
    return np.multiply([cos[0] * cos[1], cos[0] * sin[1], sin[0]], EARTH_RADIUS).T


def metres_between(first: Floats, second: Floats) -> Floats:
    """(n, 3) and (m, 3) points to (n, m) metres, good to a few decimetres; NaN where one is unknown."""
    squares = (first * -2) @ second.T
    squares += 2 * EARTH_RADIUS**2
    return np.sqrt(np.abs(squares.astype(np.float32)))


def squared_distances(first: Floats, second: Floats) -> Floats:
    """(n, 3) and (m, 3) points to (n, m) square metres; infinite where a position is unknown."""
    squares = np.square(first).sum(axis=1)[:, None] - 2 * first @ second.T + np.square(second).sum(axis=1)
    return np.asarray(np.fmin(np.maximum(squares, 0), np.inf), np.float32)


def kernel_sums(at: Floats, anchors: Floats, widths: Floats) -> Floats:
    """(W, n) for (n, 3) points, the sum of exp(-distance / width) over (m, 3) anchors; 0 at a NaN point."""
    sums, rates = np.zeros((len(widths), len(at)), np.float32), -1 / widths[:, None, None]
    ones, block = np.ones(len(anchors), np.float32), max(64, _BLOCK // max(len(anchors), 1))
    for start in range(0, len(at), block):
        terms = rates * metres_between(anchors, at[start : start + block])
        np.maximum(terms, -60, out=terms)  # numbers that are almost too small for a float are very slow
        sums[:, start : start + block] = ones @ np.exp(terms, out=terms)
    return np.fmax(sums, 0)


def metres_from(
    lat: Floats | float, lon: Floats | float, lats: Floats | float, lons: Floats | float
) -> Floats:
    """Good over a few kilometres. NaN where a position is unknown."""
    north, east = np.subtract(lats, lat, dtype=np.float64), np.subtract(lons, lon, dtype=np.float64)
    east = (east - 360 * np.rint(east / 360)) * np.cos(np.radians(lat, dtype=np.float64))
    return np.asarray(METRES_A_DEGREE * np.sqrt(north * north + east * east))


def middle(lat: Floats, lon: Floats) -> Position | None:
    """The position of a place in the middle of the others."""
    step = 1 + np.count_nonzero(located := ~np.isnan(lat)) // 16_384  # a sample serves in a large city
    lat, lon = lat[located][::step], lon[located][::step]
    if not len(lat):
        return None
    row = metres_from(float(np.median(lat)), float(np.median(lon)), lat, lon).argmin()
    return float(lat[row]), float(lon[row])


def looks_swapped(lat: float, lon: float, lats: Floats, lons: Floats) -> bool:
    """Whether a position is far from all of some places, and would be among them the other way round."""
    if len(lats) and abs(lat - lats.item(0)) + abs(lon - lons.item(0)) < OUT_OF_TOWN / METRES_A_DEGREE:
        return False
    return not (metres_from(lat, lon, lats, lons) < OUT_OF_TOWN).any() and bool(
        (metres_from(lon, lat, lats, lons) < IN_TOWN).any()
    )


class Nearby:
    """Positions sorted by latitude, so that a search measures one thin band of the city."""

    def __init__(self, lat: Floats, lon: Floats) -> None:
        self._rows = np.argsort(lat)[: np.count_nonzero(~np.isnan(lat))]
        self._lat, self._lon = lat[self._rows].astype(np.float64), lon[self._rows]

    def __len__(self) -> int:
        return len(self._rows)

    def within(self, lat: float, lon: float, metres: float) -> tuple[Ints, Floats]:
        """Rows, and how far off each is."""
        band = slice(
            *self._lat.searchsorted([lat - metres / METRES_A_DEGREE, lat + metres / METRES_A_DEGREE])
        )
        away = metres_from(lat, lon, self._lat[band], self._lon[band])
        return self._rows[band][away <= metres], away[away <= metres]
