"""Generated streets, a river and parks, for the generated town."""

import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from deckg.arrays import Floats
from deckg.geography import METRES_A_DEGREE
from deckg.pack.street_map import Layer, StreetMap
from deckg_server.catalogue import Places
from deckg_server.mapping.tiles import Feature, cut_map

CREDIT = "Generated streets"
BLOCK = 130.0  # metres
_NAMES = "Alder Baker Cable Dock Elm Ferry Granary Hazel Ivy Juniper Kiln Linden Mason Net Oak Pilot Rope"


def generate_map(places: Places) -> StreetMap | None:
    """A bent grid of streets wherever there are places. It draws no random numbers."""
    origin = np.array([places.lon.mean(), places.lat.mean()])
    metres = METRES_A_DEGREE * np.array([np.cos(np.radians(origin[1])), 1])
    spots = shapely.points((np.column_stack([places.lon, places.lat]) - origin) * metres)
    built_up = shapely.union_all(shapely.buffer(spots, 2 * BLOCK, quad_segs=2))
    reach = np.abs(built_up.bounds).max() + 10 * BLOCK
    along = np.arange(-reach, reach, BLOCK / 2)

    course = shapely.LineString(np.column_stack([along, 260 * np.sin(along / 520) + along / 4]))
    river = course.buffer(45) - shapely.union_all(shapely.buffer(spots, 14, quad_segs=2))
    river = river.buffer(-18).buffer(18)
    outdoors = np.flatnonzero([category.endswith("> Park") for category in places.categories])
    drawn: list[tuple[Layer, str, BaseGeometry]] = [("water", "", river)]
    drawn += [
        ("park", "", spots[row].buffer(45 + 9 * (row % 5), cap_style="square").buffer(12)) for row in outdoors
    ]

    streets, names = built_up - course.buffer(60), _NAMES.split()
    for number, offset in enumerate(np.arange(-reach, reach, BLOCK)):
        for direction, noun in ((1, "Street"), (-1, "Lane")):
            line = shapely.LineString(
                _bent(np.column_stack([along, np.full_like(along, offset)])[:, ::direction])
            )
            name = names[number % len(names)]
            if number % 6:
                drawn.append(("street", f"{name} {noun}", line & streets))
            else:
                drawn.append(("road", f"{name} {'Road' if direction > 0 else 'Avenue'}", line))
    features = [
        Feature(layer, name, shapely.transform(geometry, lambda points: points / metres + origin))
        for layer, name, geometry in drawn
    ]
    return cut_map(features, places.lat, places.lon, CREDIT)


def _bent(points: Floats) -> Floats:
    return np.asarray(points + 70 * np.sin(points[:, ::-1] / 600) + 0.18 * points[:, ::-1] * (1, -1))
