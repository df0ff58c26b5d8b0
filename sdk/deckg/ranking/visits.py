"""A history, as learning sees it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from deckg.arrays import Array, Floats, Ints, Mask
from deckg.pack.catalogue import Catalogue

FIRST_ADDED = -2
SPOT_DEGREES = 0.001  # visits outside the catalogue count once for each square of about 100 m


@dataclass(frozen=True, eq=False)
class Visits:
    """n check-ins, oldest first."""

    places: Ints  # (n,) pack rows; -1 for a visit at no place, and FIRST_ADDED - i at the i-th added place
    times: Floats  # (n,) seconds since 1970, UTC; NaN where unknown
    offsets: Ints  # (n,) seconds east of UTC
    lat: Floats  # (n,) the place's, or else the visit's own; NaN where unknown
    lon: Floats

    @classmethod
    def at_places(
        cls, catalogue: Catalogue, places: Ints, times: Floats | None = None, offsets: Ints | None = None
    ) -> "Visits":
        times = np.full(len(places), np.nan) if times is None else times
        offsets = np.zeros(len(places), np.int64) if offsets is None else offsets
        return cls(places, times, offsets, catalogue.lat[places], catalogue.lon[places])

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, which: Mask | Ints | slice) -> "Visits":
        return Visits(*[column[which] for column in self._columns])

    def __add__(self, later: "Visits") -> "Visits":
        return Visits(*map(np.concatenate, zip(self._columns, later._columns, strict=True)))

    @property
    def _columns(self) -> tuple[Array, ...]:
        return self.places, self.times, self.offsets, self.lat, self.lon

    def with_added(self, listed: int) -> "Visits":
        """The added places as the rows that follow a catalogue's `listed` ones."""
        places = np.where(self.places <= FIRST_ADDED, listed + FIRST_ADDED - self.places, self.places)
        return Visits(places, *self._columns[1:])

    @cached_property
    def own(self) -> Ints:
        """The distinct places, ascending."""
        rows = np.sort(self.places).astype(np.int64)
        return rows.compress(rows > np.maximum(np.concatenate([[-1], rows[:-1]]), -1))

    @cached_property
    def spots(self) -> Floats:
        """(m, 2) the distinct positions of visits outside the catalogue."""
        outside = (self.places < 0) & ~np.isnan(self.lat)
        if not outside.any():
            return np.zeros((0, 2))
        squares = np.rint(np.column_stack([self.lat[outside], self.lon[outside]]) / SPOT_DEGREES)
        return np.asarray(np.unique(squares, axis=0) * SPOT_DEGREES)
