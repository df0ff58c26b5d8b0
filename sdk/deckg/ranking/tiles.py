"""The city cut into small boxes, so that a distance is measured once for all the places in a box."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import METRES_A_DEGREE, points

SMALL, LARGE = 8, 48  # the most places in a tile: small tiles are more exact, and large ones fewer
MANY = 4096  # tiles, from which on they are large


@dataclass(frozen=True, eq=False)
class Tiles:
    """B boxes with equally many of the P places in each."""

    rows: Ints  # (B, n); the spare room is filled with P
    of: Ints  # (P,) each place's tile
    middles: Floats  # (2, B) latitude and longitude; NaN if no place of the tile has a position
    reaches: Floats  # (2, B) degrees from the middle to the sides

    @classmethod
    def around(cls, lat: Floats, lon: Floats) -> "Tiles":
        """Each box is halved along its longer side until it is small enough."""
        count = 2 ** math.ceil(math.log2(max(min(len(lat) / SMALL, MANY), len(lat) / LARGE, 1)))
        rows = np.arange(count * max(math.ceil(len(lat) / count), 1), dtype=np.int32)[None]
        where = np.full((2, rows.size), np.nan, np.float32)
        where[:, : len(lat)] = lat, lon
        while True:
            inside = where.take(rows, axis=1)
            low, high = np.fmin.reduce(inside, axis=2), np.fmax.reduce(inside, axis=2)
            if len(rows) == count:
                break
            is_wide = (high[1] - low[1]) * np.cos(np.radians(low[0])) > high[0] - low[0]
            order = np.where(is_wide[:, None], inside[1], inside[0]).argsort(kind="stable")
            rows = np.take_along_axis(rows, order, axis=1).reshape(2 * len(rows), -1)
        of = np.empty(rows.size, np.min_scalar_type(count))
        of[rows] = np.arange(count)[:, None]
        return cls(np.minimum(rows, len(lat)), of[: len(lat)], (low + high) / 2, (high - low) / 2)

    @cached_property
    def points(self) -> Floats:
        """(B, 3) the middles."""
        return points(*self.middles)

    def metres_from(self, lat: float, lon: float) -> Floats:
        """(B,) to the nearest side of each tile; NaN for one without a position."""
        apart = np.abs(self.middles - np.array([[lat], [lon]], np.float32))
        np.minimum(apart[1], 360 - apart[1], out=apart[1])  # a city may straddle the date line
        north, east = np.maximum(apart - self.reaches, 0)
        east *= math.cos(math.radians(lat))
        return np.asarray(METRES_A_DEGREE * np.sqrt(north * north + east * east))
