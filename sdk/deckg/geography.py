"""Distances on the ground."""

import numpy as np

from deckg.arrays import Floats
from deckg.errors import InputError

EARTH_RADIUS = 6_371_000.0


def check_position(lat: float, lon: float) -> None:
    if not (-90 <= lat <= 90 and -180 <= lon <= 180):
        raise InputError(f"{lat},{lon} is not a position: give latitude (-90 to 90), then longitude")


def points(lat: Floats | float, lon: Floats | float) -> Floats:
    """(..., 3) metres from the Earth's centre. Straight lines between them serve as distances in a city."""
    north, east = np.radians(lat, dtype=np.float64), np.radians(lon, dtype=np.float64)
    across = np.cos(north)
    return EARTH_RADIUS * np.stack([across * np.cos(east), across * np.sin(east), np.sin(north)], axis=-1)


def squared_distances(first: Floats, second: Floats) -> Floats:
    """(n, 3) and (m, 3) points to (n, m) square metres; infinite where a position is unknown."""
    squares = np.square(first).sum(axis=1)[:, None] - 2 * first @ second.T + np.square(second).sum(axis=1)
    return np.fmin(np.maximum(squares, 0), np.inf).astype(np.float32)
