"""Places that are scored together."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.geography import points
from deckg.pack.catalogue import Catalogue


class PlaceBatch:
    """n places. What several signals read of them is looked up once."""

    def __init__(self, catalogue: Catalogue, rows: Ints) -> None:
        self._catalogue, self.rows = catalogue, rows
        self.edges = catalogue.edges.take(rows, axis=1).astype(np.intp)  # (F, n) their attributes
        self.prominence = catalogue.prominence.take(rows)

    def __len__(self) -> int:
        return len(self.rows)

    def __iter__(self) -> Iterator[int]:
        yield from self.rows.tolist()

    @cached_property
    def points(self) -> Floats:
        """(n, 3)"""
        return points(self._catalogue.lat.take(self.rows), self._catalogue.lon.take(self.rows))

    @cached_property
    def tags(self) -> tuple[Ints, Ints]:
        """For each tag of each place: the place's position in the batch, and the tag."""
        return self._catalogue.tags.of(self.rows)
