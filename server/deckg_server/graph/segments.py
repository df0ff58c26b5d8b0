"""Segments, and which of them touch, from coordinates."""

import h3
import numpy as np
from scipy import sparse

from deckg.arrays import Ints
from deckg_server.catalogue.tables import Places

RESOLUTION = 8  # H3 cells about a kilometre across


def cells_of(places: Places) -> list[str]:
    """Each place's H3 cell, or ""."""
    positions = zip(places.lat.tolist(), places.lon.tolist(), np.isnan(places.lat).tolist(), strict=True)
    return ["" if unknown else h3.latlng_to_cell(lat, lon, RESOLUTION) for lat, lon, unknown in positions]


def adjacency(cells: list[str], segments: Ints, count: int) -> tuple[Ints, Ints]:
    """(2, n) pairs of segments with places at most one cell apart, and pairs that are two apart."""
    pairs = {(cell, segment) for cell, segment in zip(cells, segments.tolist(), strict=True) if cell}
    number = {cell: i for i, cell in enumerate(sorted({cell for cell, _ in pairs}))}
    holds = _matrix([(number[cell], segment) for cell, segment in pairs], (len(number), count))

    def within(steps: int) -> sparse.csr_array:
        close = [
            (i, number[n]) for cell, i in number.items() for n in h3.grid_disk(cell, steps) if n in number
        ]
        return holds.T @ _matrix(close, (len(number), len(number))) @ holds

    borders = within(1)
    return np.array(borders.nonzero()), np.array((within(2) > borders).nonzero())


def _matrix(pairs: list[tuple[int, int]], shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns = np.array(pairs, np.int32).reshape(-1, 2).T
    return sparse.csr_array((np.ones(len(pairs), bool), (rows, columns)), shape=shape)
