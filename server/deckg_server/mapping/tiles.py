"""Cut streets, water and parks into the tiles around a catalogue's places, within the pack's limits."""

from collections.abc import Callable, Sequence
from itertools import product
from typing import NamedTuple, get_args

import msgspec
import numpy as np
import shapely
from shapely.geometry.base import BaseGeometry

from deckg.arrays import Array, Floats
from deckg.pack.street_map import (
    EXTENT,
    MAX_LABEL,
    MAX_MAP_BYTES,
    MAX_TILE_BYTES,
    ZOOMS,
    Layer,
    Shape,
    StreetMap,
    Tile,
)

AREAS = ("park", "water", "square")
MARGIN = 32  # units that a tile reaches into its neighbours, so that wide lines join up
TOLERANCE = 1.5  # units by which a simplified line may stray
SMALLEST_AREA = 150  # square units
MERCATOR_LIMIT = 85.05  # degrees of latitude

# The zoom from which each layer is drawn. A map that is too large loses layers in this order.
_FIRST_ZOOM: dict[Layer, int] = {
    "path": 14, "square": 14, "street": 12, "rail": 12, "river": 12,
    "park": 9, "road": 9, "highway": 9, "water": 9,
}  # fmt: skip


class Feature(NamedTuple):
    layer: Layer
    name: str
    geometry: BaseGeometry  # in longitude and latitude


def cut_map(
    features: Sequence[Feature],
    lat: Floats,
    lon: Floats,
    credit: str,
    report: Callable[[str], object] = lambda line: None,
    limit: int = MAX_MAP_BYTES,
) -> StreetMap | None:
    """The map around the places at `lat` and `lon`, or None if there is nothing to draw there."""
    places = _projected(np.column_stack([lon, lat])[~np.isnan(lat)])
    geometries = shapely.transform(np.array([f.geometry for f in features], object), _projected)
    geometries = shapely.make_valid(geometries, method="structure", keep_collapsed=False)
    index, tiles = shapely.STRtree(geometries), dict[Tile, list[Shape]]()
    for zoom in ZOOMS:
        for x, y in _tiles_around(places, zoom):
            corner, scale = np.array([x, y]) * EXTENT, EXTENT << zoom
            frame = shapely.box(*(corner - MARGIN) / scale, *(corner + EXTENT + MARGIN) / scale)
            rows = [row for row in sorted(index.query(frame)) if _FIRST_ZOOM[features[row].layer] <= zoom]
            inside = shapely.intersection(geometries[rows], frame)
            local = shapely.transform(inside, lambda points: points * scale - corner)  # noqa: B023
            tiles[zoom, x, y] = _shapes([features[row] for row in rows], local)
    kept, lost = _within_limit({tile: _within_tile_limit(shapes) for tile, shapes in tiles.items()}, limit)
    if lost:
        report(f"The map has no room for these layers in its {limit / 2**20:g} MiB: {', '.join(lost)}.")
    if not kept:
        return None
    street_map = StreetMap.of(credit, kept)
    report(f"Map: {len(kept):,} tiles, {len(street_map.data) / 1e6:.2f} MB.")
    return street_map


def _projected(points: Floats) -> Floats:
    """(n, 2) longitudes and latitudes in Web Mercator, from 0 to 1, eastwards and southwards."""
    north = np.radians(np.clip(points[:, 1], -MERCATOR_LIMIT, MERCATOR_LIMIT), dtype=np.float64)
    return np.column_stack([points[:, 0] / 360 + 0.5, 0.5 - np.arcsinh(np.tan(north)) / (2 * np.pi)])


def _tiles_around(places: Floats, zoom: int) -> list[tuple[int, int]]:
    """Those that hold a place, and their neighbours."""
    held = set(zip(*(places * (1 << zoom)).astype(int).T.tolist(), strict=True))
    around = {tile for x, y in held for tile in product((x - 1, x, x + 1), (y - 1, y, y + 1))}
    return sorted(tile for tile in around if min(tile) >= 0 and max(tile) < 1 << zoom)


def _shapes(features: list[Feature], geometries: Array) -> list[Shape]:
    """Bottom first. A street comes in many pieces, which are joined so that its name fits along it."""
    pieces: dict[tuple[Layer, str], list[BaseGeometry]] = {}
    for feature, geometry in zip(features, geometries, strict=True):
        pieces.setdefault((feature.layer, feature.name[:MAX_LABEL]), []).append(geometry)
    shapes = []
    for layer, name in sorted(pieces, key=lambda key: get_args(Layer).index(key[0])):
        parts = shapely.get_parts(pieces[layer, name])
        if layer in AREAS:
            parts = shapely.simplify(parts[shapely.area(parts) >= SMALLEST_AREA], TOLERANCE)
            lines = shapely.get_rings(shapely.orient_polygons(parts))  # so that a hole winds the other way
        else:
            joined = shapely.line_merge(shapely.multilinestrings(parts[shapely.length(parts) > 0]))
            lines = shapely.simplify(shapely.get_parts(joined), TOLERANCE)
        if steps := [line for line in map(_steps, lines) if len(line) > 2]:
            shapes.append(Shape(layer, name, steps))
    return shapes


def _steps(line: BaseGeometry) -> list[int]:
    steps = np.diff(np.rint(shapely.get_coordinates(line)).astype(int), axis=0, prepend=0)
    return list(steps[steps.any(axis=1) | (np.arange(len(steps)) == 0)].ravel().tolist())


def _size(shapes: list[Shape]) -> int:
    return len(msgspec.msgpack.encode(shapes))


def _within_tile_limit(shapes: list[Shape]) -> list[Shape]:
    for layer in _FIRST_ZOOM:
        if _size(shapes) <= MAX_TILE_BYTES:
            break
        shapes = [shape for shape in shapes if shape.layer != layer]
    return shapes


def _within_limit(tiles: dict[Tile, list[Shape]], limit: int) -> tuple[dict[Tile, list[Shape]], list[Layer]]:
    """The tiles that have something left in them, and the layers that had to go."""
    lost: list[Layer] = []
    for layer in _FIRST_ZOOM:
        if sum(map(_size, filter(None, tiles.values()))) <= limit:
            break
        lost.append(layer)
        tiles = {tile: [shape for shape in shapes if shape.layer != layer] for tile, shapes in tiles.items()}
    return {tile: shapes for tile, shapes in tiles.items() if shapes}, lost
