"""The places around a position."""

import math

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import EARTH_RADIUS

METRES_A_DEGREE = EARTH_RADIUS * math.pi / 180


def metres_from(lat: float, lon: float, lats: Floats | float, lons: Floats | float) -> Floats:
    """Good over a few kilometres. NaN where a position is unknown."""
    east = ((np.asarray(lons, np.float64) - lon + 180) % 360 - 180) * math.cos(math.radians(lat))
    return np.asarray(METRES_A_DEGREE * np.hypot(np.asarray(lats, np.float64) - lat, east))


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
