"""Where a catalogue is: the box that it is cut to, and positions that cannot be meant."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from deckg.arrays import Floats, Mask
from deckg.errors import InputError
from deckg.reading.values import parse_degrees, zone_at


class Box(NamedTuple):
    """In GeoJSON's order. West is above east in a box that crosses the 180th meridian."""

    west: float
    south: float
    east: float
    north: float

    @classmethod
    def parse(cls, bbox: str | Sequence[float]) -> "Box":
        try:
            box = cls(*(map(parse_degrees, bbox.split(",")) if isinstance(bbox, str) else map(float, bbox)))
        except (TypeError, ValueError):
            box = None
        if not (box and -90 <= box.south < box.north <= 90 and abs(box.west) <= 180 and abs(box.east) <= 180):
            raise InputError(f"the box {bbox!r} should be WEST,SOUTH,EAST,NORTH, such as 24.8,60.1,25.1,60.3")
        if box.west > box.east and box.west - box.east < 180:
            raise InputError(f"the box {bbox!r} has its west and east swapped")
        return box

    def holds(self, lat: Floats, lon: Floats) -> Mask:
        return (
            (self.south <= lat)
            & (lat <= self.north)
            & ((lon - self.west) % 360 <= (self.east - self.west) % 360)
        )


def swapped(lat: Floats, lon: Floats) -> Mask:
    """Places far from the rest that would be among them with latitude and longitude exchanged.

    A catalogue that is swapped throughout shows only if that puts it at sea (Helsinki) or in Antarctica
    (New York).
    """
    known = ~np.isnan(lat)
    if not known.any():
        return known
    sample = np.flatnonzero(known)[:: 1 + known.sum() // 20]
    if len(sample) >= 3 and all(
        _inhabited(lon[row], lat[row]) > _inhabited(lat[row], lon[row]) for row in sample
    ):
        return known
    middle_lat, middle_lon = (np.quantile(axis[known], 0.5, method="lower") for axis in (lat, lon))
    as_given = np.hypot(lat - middle_lat, lon - middle_lon)
    exchanged = np.hypot(lon - middle_lat, lat - middle_lon)
    return (as_given > 2) & (exchanged < 0.3)


def _inhabited(lat: float, lon: float) -> bool:
    return -60 < lat < 80 and not zone_at(lat, lon).key.startswith("Etc/")  # the zones of the open sea


def centre(outline: Sequence[Sequence[float]]) -> tuple[float, float]:
    """Latitude and longitude of the middle of some (longitude, latitude) points' extent."""
    lons, lats = [point[0] for point in outline], [point[1] for point in outline]
    if max(lons) - min(lons) > 180:  # across the 180th meridian, where any of its points is nearer
        return lats[0], lons[0]
    return (min(lats) + max(lats)) / 2, (min(lons) + max(lons)) / 2
