"""Streets, water and parks from OpenStreetMap extracts."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import osmium
import shapely
from osmium.filter import TagFilter
from shapely.geometry.base import BaseGeometry

from deckg.pack.street_map import Layer, StreetMap
from deckg.text import tidy
from deckg_server.catalogue import Places
from deckg_server.catalogue.osm import WithoutWayZero, is_extract, open_extract
from deckg_server.mapping.sea import find_sea
from deckg_server.mapping.tiles import AREAS, Feature, cut_map

CREDIT = "© OpenStreetMap contributors"
REACH = 0.3  # degrees around the places, beyond which nothing is kept

_COASTLINE = ("natural", "coastline")
_PEDESTRIAN = ("highway", "pedestrian")  # a street, or as an area a square
_TAGS: dict[Layer, dict[str, str]] = {
    "highway": {"highway": "motorway trunk motorway_link trunk_link"},
    "road": {"highway": "primary secondary tertiary primary_link secondary_link tertiary_link"},
    "street": {"highway": "residential unclassified living_street pedestrian"},
    "path": {"highway": "footway path cycleway steps track service"},
    "rail": {"railway": "rail light_rail narrow_gauge"},
    "river": {"waterway": "river canal stream"},
    "water": {"natural": "water", "waterway": "riverbank dock", "landuse": "reservoir basin"},
    "park": {
        "leisure": "park garden golf_course pitch",
        "landuse": "forest grass meadow recreation_ground village_green cemetery",
        "natural": "wood",
    },
}
_LAYERS = {
    (key, value): layer for layer, tags in _TAGS.items() for key in tags for value in tags[key].split()
}
# What would only clutter: the pavements beside streets, ways under the ground, and the lanes of car parks.
_CLUTTER = {"footway": "sidewalk crossing", "tunnel": "yes culvert", "service": "driveway parking_aisle"}


def read_map(
    sources: Iterable[Path], places: Places, report: Callable[[str], object] = lambda line: None
) -> StreetMap | None:
    """The map around `places`, from those of their sources that are OpenStreetMap extracts."""
    extracts = list(filter(is_extract, sources))
    if not extracts or np.isnan(places.lat).all():
        return None
    corners = np.array([[edge(places.lon), edge(places.lat)] for edge in (np.nanmin, np.nanmax)])
    around = shapely.box(*corners[0] - REACH, *corners[1] + REACH)
    shapely.prepare(around)
    features, coastlines = [], []
    for path in extracts:
        for layer, name, geometry in _read(path):
            if not around.intersects(geometry):
                continue
            if layer:
                features.append(Feature(layer, name, geometry))
            else:
                coastlines.append(geometry)
    if coastlines:
        covered = shapely.box(*shapely.total_bounds([*coastlines, *(f.geometry for f in features)]))
        if (frame := covered & around).area:
            features += [Feature("water", "", sea) for sea in find_sea(coastlines, frame)]
    return cut_map(features, places.lat, places.lon, CREDIT, report)


def _read(path: Path) -> Iterator[tuple[Layer | None, str, BaseGeometry]]:
    """A coastline has no layer."""
    areas = TagFilter(*(tag for tag, layer in _LAYERS.items() if layer in AREAS), _PEDESTRIAN)
    items = osmium.FileProcessor(open_extract(path)).with_areas(areas, WithoutWayZero())
    item: Any
    for item in items.with_filter(TagFilter(*_LAYERS, _COASTLINE)):
        if not (item.is_way() or (item.is_area() and not item.from_way())):
            continue
        tags = dict(item.tags)
        layer = next((_LAYERS[tag] for tag in tags.items() if tag in _LAYERS), None)
        if _PEDESTRIAN in tags.items() and (item.is_area() or tags.get("area") == "yes"):
            layer = "square"
        name = tidy(tags.get("name", ""))
        if item.is_way() and _COASTLINE in tags.items():
            yield from ((None, "", line) for line in _lines(item.nodes))
        if layer in AREAS:
            yield from ((layer, name, area) for area in _areas(item))
        elif layer and item.is_way() and not _is_clutter(tags):
            yield from ((layer, name, line) for line in _lines(item.nodes))


def _is_clutter(tags: dict[str, str]) -> bool:
    return tags.get("area") == "yes" or any(tags.get(key) in _CLUTTER[key].split() for key in _CLUTTER)


def _lines(nodes: Any) -> Iterator[BaseGeometry]:
    """A way falls into several where it leaves the extract and comes back."""
    for _, run in groupby(nodes, lambda node: node.location.valid()):
        if len(points := _points(run)) > 1:
            yield shapely.LineString(points)


def _areas(item: Any) -> Iterator[BaseGeometry]:
    """A closed way is read as a way, so that one that the extract's edge cuts keeps what is left of it."""
    if item.is_area():
        for ring in item.outer_rings():
            yield shapely.Polygon(_points(ring), [_points(hole) for hole in item.inner_rings(ring)])
    elif len(points := _points(item.nodes)) > 2 and item.is_closed():
        yield shapely.Polygon(points)


def _points(nodes: Any) -> list[tuple[float, float]]:
    return [(node.lon, node.lat) for node in nodes if node.location.valid()]
