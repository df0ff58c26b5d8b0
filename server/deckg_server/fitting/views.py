"""One data set, seen as the different catalogues that operators bring."""

from collections.abc import Iterator
from dataclasses import replace

import h3
import numpy as np

from deckg.arrays import Mask
from deckg.geography import points, squared_distances
from deckg.pack.catalogue import place_keys
from deckg_server.catalogue import Places, Triples
from deckg_server.evaluation.splits import select
from deckg_server.graph.segments import RESOLUTION, cells_of

CITY_RADIUS = 50_000.0
BARE_SHARE = 0.4


def main_city(places: Places) -> Places:
    """The places around the densest spot, for a data set that spans several cities."""
    where = points(places.lat, places.lon)
    inside = squared_distances(where[:: max(1, len(places) // 200)], where) < CITY_RADIUS**2
    return select(places, inside[inside.sum(axis=1).argmax()])


def views(places: Places) -> Iterator[tuple[str, Places, Triples | None]]:
    yield "as given", places, None
    nowhere = np.full(len(places), np.nan)
    unplaced = replace(places, lat=nowhere, lon=nowhere)
    if any(places.categories):
        yield "no positions", unplaced, None

    # Segments and larger areas in place of positions, and many places that are bare ids.
    bare = place_keys(places.ids) % 1000 < 1000 * BARE_SHARE
    segments = _blank(cells_of(places), bare)
    cells = set(segments) - {""}
    triples = [
        (f"segment:{cell}", relation, f"segment:{other}")
        for cell in sorted(cells)
        for relation, steps in (("borders", 1), ("near", 2))
        for other in h3.grid_ring(cell, steps)
        if other in cells
    ]
    triples += [
        (f"place:{place}", "in_area", f"area:{h3.cell_to_parent(cell, RESOLUTION - 1)}")
        for place, cell in zip(places.ids, segments, strict=True)
        if cell
    ]
    categories, brands = _blank(places.categories, bare), _blank(places.brands, bare)
    sparse = replace(unplaced, segments=segments, categories=categories, brands=brands)
    yield "segments", sparse, Triples(*map(list, zip(*triples, strict=True)))


def _blank(column: list[str], blanked: Mask) -> list[str]:
    return ["" if blank else text for text, blank in zip(column, blanked.tolist(), strict=True)]
